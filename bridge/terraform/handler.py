"""A module's life as a Pulumi resource. Every change is planned, checked, and applied as planned."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256

from bridge.changes import HOOK, Change, compare
from bridge.errors import BridgeError, Refused
from bridge.gate import losses, world
from bridge.gate.admission import Admitted
from bridge.gate.writing import Writing
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, PartialFailure, Properties, Stored
from bridge.terraform import (
    bootstrap,
    closure,
    credential_outputs,
    doubts,
    inputs,
    own_values,
    repair,
    sources,
)
from bridge.terraform.configuration import PREFIX, Additions
from bridge.terraform.locks import StateLock
from bridge.terraform.outline import Outline
from bridge.terraform.outputs import module_outputs
from bridge.terraform.plan import Plan
from bridge.terraform.spec import Result, Spec, as_applied, pinned
from bridge.terraform.tofu import TofuError
from bridge.values import UNKNOWN, Secret, is_known, secret_texts, to_json, transform

NOTHING_TO_ADOPT = "it has no state to adopt."
NO_OUTPUTS_YET = "it has never been applied to the end, so nothing that needs it has been."
_NEEDS_KNOWN_VALUES = re.compile(r"cannot be\s+determined\s+until\s+apply|known\s+(only\s+)?after\s+apply")
_LACKS_A_FILE = re.compile(r"no\s+(such\s+)?file|missing\s+(directory|file)")
_APPLY_HOOKS, _DESTROY_HOOKS = ("preApply", "postApply"), ("preDestroy", "postDestroy")
_TEARDOWN = Additions(destroy=True)


class ModuleHandler(Handler):
    def __init__(self) -> None:
        self._claims: dict[str, str] = {}
        """By state key, the resource that has it in the program of this run."""
        self._lock = threading.Lock()

    def check(self, call: Call, olds: Properties, news: Properties) -> Properties:
        declared = Spec.from_inputs(news)
        call.hide(declared.secrets)
        spec = inputs.complete(call, Spec.from_inputs(olds) if olds else None, declared)
        with self._lock:
            claimant = self._claims.setdefault(spec.state_key, call.urn)
        if claimant != call.urn:
            raise Refused(f"{claimant} keeps its state in the same place. Give one of them another name.")
        return spec.to_inputs()

    def differs(self, call: Call, old: Stored, news: Properties) -> bool:
        spec, recorded = Spec.from_inputs(news), Result.from_outputs(old.outputs)
        if recorded.drifted or _planned_by(Spec.from_inputs(old.inputs)) != _planned_by(spec):
            return True
        if call.options.accept_new_world:
            return True
        spec = pinned(spec, old)
        if any(spec.pins[key]["version"] != used["version"] for key, used in recorded.providers.items()):
            return True
        return doubts.may_have_changed(call, spec, old) or not Admitted.is_at_rest(call, spec, old)

    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        spec = pinned(Spec.from_inputs(news), old)
        if call.preview:
            try:
                with Admitted.open(call, spec, old) as looking:
                    planned = (_preview_adoption if call.options.adopt_only else _preview)(looking)
                if not call.options.adopt_only:
                    credential_outputs.note_preview(call, spec, planned.outputs)
                return planned.to_outputs()
            except TofuError as error:
                if not spec.root or is_known(spec.vars):
                    raise
                # Its backend may need those values.
                return _unplanned(call, spec, str(error).partition("\n")[0]).to_outputs()
        doubts.note_applied(call)
        given = own_values.digest(call, spec)  # Before the plan, so that an edit during it is a change.
        with _naming_the_lock(is_new=old is None), Writing.open(call, spec, old) as module:
            result = _adopt(module) if call.options.adopt_only else _apply(module)
        credential_outputs.note_apply(call)
        return replace(result, own_values=given).to_outputs()

    def read(self, call: Call, old: Stored) -> Properties:
        spec = as_applied(old)
        if spec.on_delete == "forget" and spec.allow_kubernetes and call.options.cloud_only:
            return old.outputs
        with Admitted.open(call, spec, old) as module:
            plan = module.plan(Additions(), unread_if_empty=True)
        recorded, state = module.result, module.state
        planned = module_outputs(spec, plan.outputs if plan.document else state.outputs)
        call.hide(secret_texts(planned))
        due = call.drifted([*plan.changes, *_followed_changes(call, spec, recorded.outputs, planned)])
        # With changes, the planned outputs are those after a repair, which ignored drift must not cause.
        stale = state.serial != recorded.serial or (not plan.changes and planned != recorded.outputs)
        doubts.note_refreshed(call, planned, recorded.outputs)
        return {**old.outputs, "drifted": due or stale}

    def delete(self, call: Call, old: Stored) -> None:
        spec = as_applied(old)
        # Under a new parent or type the same module is a new resource, which has adopted this state.
        if self._claims.get(spec.state_key, call.urn) != call.urn:
            return
        if call.preview:
            with Admitted.open(call, spec, old) as looking:
                _propose_removal(looking, forgotten=_is_only_forgotten(looking))
            return
        with _naming_the_lock(is_new=False), Writing.open(call, spec, old) as module:
            forgotten = _is_only_forgotten(module)
            plan = _propose_removal(module, forgotten=forgotten)
            if forgotten:
                module.release()
                return
            module.runner.hook("preDestroy", outputs=module.result.outputs)
            with module.doing("destroy", plan, ["postDestroy"]):
                if plan:
                    module.apply(_TEARDOWN)
                module.runner.hook("postDestroy", outputs=module.result.outputs)
            module.runner.folder.discard()


@dataclass(frozen=True)
class _Proposal:
    plan: Plan
    additions: Additions
    outputs: Properties
    acts: bool
    """Whether there is anything to apply, or any hook to run."""
    has_a_new_key: bool
    prepare: Callable[[], None]


@contextmanager
def _naming_the_lock(*, is_new: bool) -> Iterator[None]:
    try:
        yield
    except TofuError as error:
        if (lock := StateLock.named_in(error)) is None:
            raise
        message = f"its state is locked by {lock}. If that run is dead, `stacks unlock` releases it."
        if is_new:  # Recorded, so that `unlock` can find the module.
            raise PartialFailure(message, Result(drifted=True).to_outputs()) from error
        raise TofuError(message) from error


def _followed_changes(call: Call, spec: Spec, recorded: Properties, live: Properties) -> list[Change]:
    known = [name for name in spec.follows if is_known(live[name])]
    attributes = compare(*({name: outputs.get(name) for name in known} for outputs in (live, recorded)))
    if not attributes:
        return []
    return [Change(module=call.label, address="outputs", action="update", attributes=attributes)]


def _planned_by(spec: Spec) -> Spec:
    """Without the fields whose change alone is no reason to plan."""
    return replace(spec, pins={}, installs={}, location=spec.location if spec.root else None)


def _propose(module: Admitted) -> _Proposal:
    call, spec = module.call, module.spec
    plan = module.plan(additions := Additions())
    spared = [
        e.address for e in plan.changes if e.action == "delete" and e.address.partition("[")[0] in spec.forget
    ]
    if spared:
        plan = module.plan(additions := Additions(forget=spared))
    elif _is_a_repair(module):
        plan, additions = repair.sparing_ignored_drift(module, plan)
    prepare = bootstrap.check_the_way_is_clear(call, spec, plan, is_retry=module.applied is not None)
    outputs = module_outputs(spec, plan.outputs)
    call.hide(secret_texts(outputs))
    settings = module.changed_settings()
    new_hooks = any(each.address.removeprefix(HOOK) in _APPLY_HOOKS for each in settings)
    acts = plan.needs_apply or new_hooks or module.owes_hooks
    due = losses.due_hooks(call.label, spec, _APPLY_HOOKS) if acts and not (plan.changes or new_hooks) else []
    key = module.changed_key()
    module.propose(plan, [*settings, *key, *due])
    return _Proposal(plan, additions, outputs, acts, bool(key), prepare)


def _is_a_repair(module: Admitted) -> bool:
    spec, applied = module.spec, module.applied
    if applied is None or module.owes_hooks:
        return False
    return _planned_by(replace(applied, protect=spec.protect, on_delete=spec.on_delete)) == _planned_by(spec)


def _preview(module: Admitted) -> Result:
    spec = module.spec
    if spec.root and not is_known([spec.vars, spec.providers]):
        return _deferred(module, "A root cannot be planned without them")
    try:
        proposal = _propose(module)
    except TofuError as error:
        if not _is_for_want_of_values(spec, error):
            raise
        return _deferred(module, str(error).partition("\n")[0])
    if module.state.addresses and not is_known(spec.providers):
        # As when its cluster is replaced: the plan could not ask what will still be there.
        _defer(module.call, spec, "What it has made may be gone by then")
    outline = Outline.of_plan(proposal.plan, module.state).model_dump_json()
    return Result(outputs=proposal.outputs, outline=outline)


def _apply(module: Writing) -> Result:
    runner = module.runner
    if not is_known([module.spec.vars, module.spec.providers]):
        raise Refused("some of its values are still unknown, as in a targeted update.")
    proposal = _propose(module)
    if proposal.has_a_new_key and not proposal.plan.needs_apply:
        module.write_with_the_new_key()
    if not proposal.acts:
        module.settle()
        return _result(module)
    proposal.prepare()
    result = module.result
    runner.hook("preApply", outputs=result.outputs)
    try:
        with module.doing("apply", proposal.plan, ["postApply"]):
            if proposal.plan.needs_apply:
                module.apply(proposal.additions)
            result = _result(module)
            runner.hook("postApply", outputs=result.outputs)
    except (BridgeError, OSError) as error:
        left = replace(result, providers=runner.providers_in_use, drifted=True, unfinished=True)
        raise PartialFailure(str(error), left.to_outputs()) from error
    return result


def _preview_adoption(module: Admitted) -> Result:
    """A state is adopted only in order to be destroyed, so that is the plan."""
    unknown = dict.fromkeys(module.spec.interface["outputs"], UNKNOWN)
    if not _has_a_state(module):
        return Result(outputs=unknown)
    _propose_removal(module, forgotten=_is_only_forgotten(module))
    outline = Outline.of_state(module.state).model_dump_json()
    outputs = unknown if _lacks_its_outputs(module) else module_outputs(module.spec, module.state.outputs)
    return Result(outputs=outputs, outline=outline)


def _adopt(module: Writing) -> Result:
    if not _has_a_state(module):
        raise Refused(NOTHING_TO_ADOPT)
    result = replace(_result(module), drifted=True)
    if _lacks_its_outputs(module):  # It is recorded, and the program does not go on with nulls.
        raise PartialFailure(NO_OUTPUTS_YET, result.to_outputs())
    return result


def _lacks_its_outputs(module: Admitted) -> bool:
    """As after a first apply that failed."""
    spec = module.spec
    return not spec.root and bool(spec.interface["outputs"]) and "values" not in module.state.outputs


def _has_a_state(module: Admitted) -> bool:
    """One that only reads has outputs alone, and other modules may need those."""
    return bool(module.state.addresses or module.state.outputs)


def _is_only_forgotten(module: Admitted) -> bool:
    if module.spec.root or module.safeguards.on_delete == "forget":
        return True
    return module.call.options.skip_unreachable and world.is_all_in_a_silent_cluster(
        module.call, module.spec, module.state
    )


def _propose_removal(module: Admitted, *, forgotten: bool) -> Plan | None:
    call, spec, addresses = module.call, module.spec, sorted(module.state.addresses)
    if spec.root:  # It goes back to those who had it, so `protect` has nothing to refuse.
        call.propose([Change(module=call.label, address="root", action="forget")] if addresses else [])
        return None
    if forgotten:
        changes = [
            Change(module=call.label, address=e.removeprefix(PREFIX), action="forget") for e in addresses
        ]
        module.propose(None, changes, removing=True)
        return None
    plan = _plan_the_teardown(module) if addresses else None
    more = [] if plan else losses.due_hooks(call.label, spec, _DESTROY_HOOKS)
    if module.is_lost:
        more.append(Change(module=call.label, address="state", action="forget"))
    module.propose(plan, more, removing=True)
    return plan


def _plan_the_teardown(module: Admitted) -> Plan:
    """A file that the module reads outside its own folders is not kept, and may be gone."""
    try:
        return module.plan(_TEARDOWN)
    except TofuError as error:
        runner = module.runner
        folders = [runner.folder.kept / each for each in module.spec.interface.get("folders", ())]
        folders += map(runner.place.found, runner.folder.manifest.folders().values())
        # A data source that asks the cluster, or its machine, fails along with it.
        is_skipped = module.call.options.skip_unreachable
        # In a module of ours, a provisioner may be what deletes the cluster.
        skips_provisioners = is_skipped and not module.spec.is_built_in
        needs_its_files = ["prevent_destroy", *([] if skips_provisioners else [r"\bwhen\b.*destroy"])]
        if not (is_skipped or _LACKS_A_FILE.search(str(error))) or closure.mentions(
            folders, *needs_its_files
        ):
            raise
        report = module.call.warn if is_skipped else module.call.log
        report(f"it is destroyed by its state alone, without provisioners, since its plan failed: {error}")
    return module.plan(replace(_TEARDOWN, bare=True))


def _is_for_want_of_values(spec: Spec, error: TofuError) -> bool:
    if not is_known(spec.providers):
        return True
    return not is_known([spec.vars, spec.imports]) and _NEEDS_KNOWN_VALUES.search(str(error)) is not None


def _defer(call: Call, spec: Spec, reason: str) -> None:
    shown = transform(
        [spec.vars, spec.providers], lambda leaf: None if isinstance(leaf, Secret) else repr(leaf)
    )
    call.defer(
        f"it needs values that are known after apply. {reason}",
        sha256(to_json([shown, spec.source, spec.version, spec.files_digest]).encode()).hexdigest(),
    )


def _deferred(module: Admitted, reason: str) -> Result:
    module.propose(None, [*module.changed_settings(), *module.changed_key()])
    return _unplanned(module.call, module.spec, reason)


def _unplanned(call: Call, spec: Spec, reason: str) -> Result:
    _defer(call, spec, reason)
    outline = Outline(revision="planned", planned={}).model_dump_json()
    return Result(outputs=dict.fromkeys(spec.interface["outputs"], UNKNOWN), outline=outline)


def _written_files(module: Admitted) -> list[str]:
    kept = module.runner.folder.sources.files
    now = kept if module.spec.is_built_in else inputs.local_files(module.call.project_dir, module.spec).files
    return sorted(name for name in kept if now.get(name) != kept[name] and not sources.is_configuration(name))


def _result(module: Writing) -> Result:
    state = module.state
    return Result(
        outputs=module_outputs(module.spec, state.outputs),
        providers=module.runner.providers_in_use,
        lineage=state.lineage,
        serial=state.serial,
        state_digest=None if module.spec.in_store else state.digest,
        resources=len(state.addresses),
        written_files=_written_files(module),
        world=module.world.model_dump_json(),
        outline=Outline.of_state(state).model_dump_json(),
    )
