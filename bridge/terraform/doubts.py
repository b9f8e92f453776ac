"""Decide whether a module with unchanged inputs must still be planned, as when it reads other files."""

from bridge import drift
from bridge.errors import BridgeError
from bridge.gate.admission import Admitted
from bridge.plugin.call import Call
from bridge.plugin.handler import Properties, Stored
from bridge.run import RunFolder
from bridge.terraform import closure, own_values
from bridge.terraform.configuration import Additions
from bridge.terraform.outputs import module_outputs
from bridge.terraform.spec import Result, Spec
from bridge.values import is_known

_REFRESHED = "refreshed"


def reason_to_plan(call: Call, spec: Spec, old: Stored) -> str:
    if reason := spec.always_planned or closure.doubt(spec, call.environ):
        return reason
    is_same = own_values.digest(call, spec) == Result.from_outputs(old.outputs).own_values
    return "" if is_same else "its tfvars, its lock file or TF_VAR_* may have changed"


def may_have_changed(call: Call, spec: Spec, old: Stored) -> bool:
    if not (reason := reason_to_plan(call, spec, old)) or call.urn in call.memo.get(_REFRESHED, ()):
        return False
    call.log(f"planned, because {reason}.")
    sparing = call.options.spare_unreported_drift
    if RunFolder.named_in(call.environ) and not sparing:
        return True  # Pulumi asks one resource at a time, so `stacks` leaves the plan to the update.
    try:
        with Admitted.open(call, spec, old) as module:
            plan = module.plan(Additions(refresh=not sparing), unread_if_empty=True)
    except BridgeError:
        return True  # The update says why.
    if sparing and plan.changes and all(each.never_converges for each in drift.mark_endless(plan.changes)):
        return _differ(module_outputs(spec, plan.outputs), Result.from_outputs(old.outputs).outputs)
    return plan.needs_apply


def note_refreshed(call: Call, planned: Properties, recorded: Properties) -> None:
    """A refresh has planned it on the same files, and has said whether an apply is due."""
    if not _differ(planned, recorded):
        call.memo.setdefault(_REFRESHED, set()).add(call.urn)


def note_applied(call: Call) -> None:
    """Other modules may read its state, or a file that it wrote."""
    call.memo.pop(_REFRESHED, None)


def _differ(planned: Properties, recorded: Properties) -> bool:
    return any(is_known(value) and value != recorded.get(name) for name, value in planned.items())
