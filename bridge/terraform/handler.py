"""A module's life as a Pulumi resource. Every change is planned, checked, and applied as planned."""

import re
import threading
from dataclasses import replace
from hashlib import sha256

from bridge.changes import Change, compare
from bridge.errors import BridgeError, Refused
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, PartialFailure, Properties, Stored
from bridge.terraform import bootstrap, guards, inputs
from bridge.terraform.configuration import PREFIX
from bridge.terraform.locks import StateLock
from bridge.terraform.outline import Outline
from bridge.terraform.outputs import module_outputs
from bridge.terraform.plan import Plan
from bridge.terraform.runner import Runner
from bridge.terraform.spec import Result, Spec
from bridge.terraform.state import State
from bridge.terraform.tofu import TofuError
from bridge.values import UNKNOWN, Secret, is_known, secret_texts, to_json, transform

NOTHING_TO_ADOPT = "it has no state to adopt."
_NEEDS_KNOWN_VALUES = re.compile(r"cannot be\s+determined\s+until\s+apply|known\s+(only\s+)?after\s+apply")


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
        if any(
            spec.pins.get(key, used)["version"] != used["version"] for key, used in recorded.providers.items()
        ):
            return not spec.root
        with Runner.open(call, _pinned(spec, recorded)) as runner:
            state = runner.state()
        return (state.lineage, state.serial) != (recorded.lineage, recorded.serial)

    def apply(self, call: Call, old: Stored | None, news: Properties) -> Properties:
        recorded = _recorded(call, old)
        spec = _pinned(Spec.from_inputs(news), recorded)
        if spec.root and not is_known([spec.vars, spec.providers]):
            return _deferred(call, spec, "A root cannot be planned without them")
        with Runner.open(call, spec) as runner:
            if call.preview and not recorded.lineage:
                runner.leave_an_absent_state_absent()
            state = _trusted_state(runner, old)
            if call.options.adopt_only:
                return _adopted(runner, state)
            try:
                plan = _plan_keeping_the_forgotten(runner)
            except TofuError as error:
                if _is_for_want_of_values(spec, error):
                    return _deferred(call, spec, str(error).partition("\n")[0])
                if old is None and not call.preview and (locked := _explain_lock(error)):
                    # Recorded, so that `unlock` can find the module.
                    raise PartialFailure(locked, recorded.to_outputs()) from error
                raise TofuError(_explain_lock(error) or str(error)) from error
            guards.check_plan(spec, plan)
            prepare = bootstrap.check_the_way_is_clear(call, spec, plan, is_retry=old is not None)
            if old is None and not call.preview:
                guards.check_same_world(spec, plan)
            planned = module_outputs(spec, plan.outputs)
            call.hide(secret_texts(planned))
            call.propose(plan.changes)
            if call.preview:
                if state.addresses and not is_known(spec.providers):
                    # As when its cluster is replaced: the plan could not ask what will still be there.
                    _defer(call, spec, "What it has made may be gone by then")
                outline = Outline.of_plan(plan, state).model_dump_json()
                return Result(outputs=planned, outline=outline).to_outputs()
            prepare()
            return _apply(runner, plan, state, old).to_outputs()

    def read(self, call: Call, old: Stored) -> Properties:
        recorded = _recorded(call, old)
        spec = replace(Spec.from_inputs(old.inputs), pins=recorded.providers)
        if spec.on_delete == "forget" and spec.allow_kubernetes and call.options.cloud_only:
            return old.outputs
        with Runner.open(call, spec) as runner:
            state = _trusted_state(runner, old)
            plan = runner.plan_repair()
        changes = plan.changes if plan else []
        planned = module_outputs(spec, (plan or state).outputs)
        call.hide(secret_texts(planned))
        due = call.drifted([*changes, *_followed_changes(call, spec, recorded.outputs, planned)])
        # With changes, the planned outputs are those after a repair, which ignored drift must not cause.
        stale = state.serial != recorded.serial or (not changes and planned != recorded.outputs)
        return {**old.outputs, "drifted": due or stale}

    def delete(self, call: Call, old: Stored) -> None:
        recorded = _recorded(call, old)
        spec = replace(Spec.from_inputs(old.inputs), pins=recorded.providers)
        # Under a new parent or type the same module is a new resource, which has adopted this state.
        taken_over = self._claims.get(spec.state_key, call.urn) != call.urn
        if spec.root or spec.on_delete == "forget" or taken_over:
            return
        with Runner.open(call, spec) as runner:
            state = _trusted_state(runner, old)
            plan = runner.plan(destroy=True, lock=not call.preview) if state.addresses else None
            if plan:
                guards.check_plan(spec, plan)
            call.propose(plan.changes if plan else [])
            if call.preview:
                return
            runner.hook("preDestroy", outputs=recorded.outputs)
            if plan:
                runner.apply()
            runner.hook("postDestroy", outputs=recorded.outputs)
            runner.folder.discard()


def _recorded(call: Call, old: Stored | None) -> Result:
    recorded = Result.from_outputs(old.outputs) if old else Result()
    call.hide(secret_texts(recorded.outputs))
    return recorded


def _followed_changes(call: Call, spec: Spec, recorded: Properties, live: Properties) -> list[Change]:
    known = [name for name in spec.follows if is_known(live[name])]
    attributes = compare(*({name: outputs.get(name) for name in known} for outputs in (live, recorded)))
    if not attributes:
        return []
    return [Change(module=call.label, address="outputs", action="update", attributes=attributes)]


def _planned_by(spec: Spec) -> Spec:
    """Without the fields whose change alone is no reason to plan."""
    return replace(spec, pins={}, installs={})


def _pinned(spec: Spec, recorded: Result) -> Spec:
    """A provider that nothing pins stays at the version that was applied."""
    return replace(spec, pins=recorded.providers | spec.pins)


def _trusted_state(runner: Runner, old: Stored | None) -> State:
    call, spec = runner.call, runner.spec
    if not call.options.adopt_only:
        runner.init()
    state = runner.state()
    if old is None and spec.root:
        guards.check_adoption(spec, state)
    guards.check_state_is_ours(spec, state, {spec.owner, Spec.from_inputs(old.inputs).owner if old else ""})
    if old and not call.options.accept_lost_state:
        guards.check_state_is_there(state, Result.from_outputs(old.outputs))
    _name_orphans(runner, state)
    return state


def _name_orphans(runner: Runner, state: State) -> None:
    begun = runner.folder.recall("begun") or {}
    if unrecorded := sorted(begun.keys() - state.addresses):
        named = (
            each.removeprefix(PREFIX) + (f" (id {begun[each]})" if begun[each] else "") for each in unrecorded
        )
        runner.call.warn(
            f"tofu was killed before it could record these, so they may be orphaned: {', '.join(named)}. "
            "Delete any that exists, or take it over with `import`."
        )
    if begun and not runner.call.preview:
        runner.folder.remember("begun", None)


def _plan_keeping_the_forgotten(runner: Runner) -> Plan:
    lock = not runner.call.preview
    plan = runner.plan(lock=lock)
    spared = [
        each.address
        for each in plan.changes
        if each.action == "delete" and each.address.partition("[")[0] in runner.spec.forget
    ]
    return runner.plan(lock=lock, forget=spared) if spared else plan


def _is_for_want_of_values(spec: Spec, error: TofuError) -> bool:
    if not is_known(spec.providers):
        return True
    return not is_known([spec.vars, spec.imports]) and _NEEDS_KNOWN_VALUES.search(str(error)) is not None


def _explain_lock(error: TofuError) -> str | None:
    lock = StateLock.named_in(error)
    advice = "If that run is dead, `stacks unlock` releases it."
    return f"its state is locked by {lock}. {advice}" if lock else None


def _defer(call: Call, spec: Spec, reason: str) -> None:
    shown = transform(
        [spec.vars, spec.providers], lambda leaf: None if isinstance(leaf, Secret) else repr(leaf)
    )
    call.defer(
        f"it needs values that are known after apply. {reason}",
        sha256(to_json([shown, spec.source, spec.version, spec.files_digest]).encode()).hexdigest(),
    )


def _deferred(call: Call, spec: Spec, reason: str) -> Properties:
    _defer(call, spec, reason)
    outline = Outline(revision="planned", planned={}).model_dump_json()
    return Result(outputs=dict.fromkeys(spec.interface["outputs"], UNKNOWN), outline=outline).to_outputs()


def _adopted(runner: Runner, state: State) -> Properties:
    if not state.addresses:
        raise Refused(NOTHING_TO_ADOPT)
    return replace(_result(runner, state), drifted=True).to_outputs()


def _apply(runner: Runner, plan: Plan, state: State, old: Stored | None) -> Result:
    recorded = Result.from_outputs(old.outputs if old else {})
    # An empty plan runs no hook, unless the hooks are new or an earlier run may not have reached them.
    settled = old and not recorded.drifted and Spec.from_inputs(old.inputs).hooks == runner.spec.hooks
    if settled and not plan.needs_apply:
        return _result(runner, state)
    runner.hook("preApply", outputs=recorded.outputs)
    try:
        if plan.needs_apply:
            runner.apply()
            state = runner.state()
        recorded = _result(runner, state)
        runner.hook("postApply", outputs=recorded.outputs)
    except BridgeError as error:
        unfinished = replace(recorded, providers=runner.providers_in_use, drifted=True)
        raise PartialFailure(str(error), unfinished.to_outputs()) from error
    return recorded


def _result(runner: Runner, state: State) -> Result:
    return Result(
        outputs=module_outputs(runner.spec, state.outputs),
        providers=runner.providers_in_use,
        lineage=state.lineage,
        serial=state.serial,
        resources=len(state.addresses),
        outline=Outline.of_state(state).model_dump_json(),
    )
