"""Read a cluster's credential from the outputs of the module that makes the cluster.

A token that a data source gave at the last apply may have ended long ago. A plan reads that data source
again and writes nothing, so a plan's outputs are how we get a new one, in `drift` and `destroy` too.
"""

import json
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bridge.errors import BridgeError
from bridge.gate import sealing
from bridge.gate.admission import Admitted
from bridge.gate.record import SEALED_INPUTS, records_under
from bridge.kube.errors import Unreachable
from bridge.plugin.call import Call, name_in
from bridge.plugin.handler import Properties, Stored
from bridge.plugin.wire import from_plain
from bridge.run import Event
from bridge.terraform.blobs import Blobs
from bridge.terraform.configuration import Additions
from bridge.terraform.outputs import module_outputs
from bridge.terraform.spec import Spec, as_applied
from bridge.terraform.store import STORE_VARIABLE, StateStore
from bridge.values import is_known, reveal


@dataclass(frozen=True)
class _Outputs:
    values: Properties
    planned_at: float
    """By the monotonic clock. Those from a state are older than any time."""


def read(call: Call, source: Mapping[str, Any], planned_after: float | None) -> Any:
    """The value that `source` names. With `planned_after`, from a plan that is newer than that time."""
    module, key = source["module"], _memo_key(source["module"])
    with call.memo.setdefault((*key, "lock"), threading.Lock()):
        known: _Outputs | None = call.memo.get(key)
        if known is None or (planned_after is not None and known.planned_at <= planned_after):
            known = call.memo[key] = _fetch(call, module, source["store"], plan=planned_after is not None)
    value = reveal(known.values)
    try:
        for step in source["keys"]:
            value = value[int(step) if isinstance(value, list) else str(step)]
    except (LookupError, TypeError, ValueError):
        raise Unreachable(
            f"the module {module} has no output {'.'.join(map(str, source['keys']))}."
        ) from None
    return value


def note_preview(call: Call, spec: Spec, outputs: Properties) -> None:
    """The rest of a preview uses the planned credentials: the module may never have been applied."""
    if spec.credential_outputs and is_known([outputs.get(each) for each in spec.credential_outputs]):
        call.memo[_memo_key(call.name)] = _Outputs(outputs, math.inf)


def note_apply(call: Call) -> None:
    call.memo.pop(_memo_key(call.name), None)


def _memo_key(module: str) -> tuple[str, str]:
    return "credentials", module


def _fetch(call: Call, module: str, store: Mapping[str, Any], *, plan: bool) -> _Outputs:
    def log_only(event: Event) -> None:
        if event.kind == "log":
            call.listener(event)

    try:
        urn, stored = _as_last_applied(call, module, store)
        looking = replace(call, urn=urn, listener=log_only, preview=True)
        looking.options = call.options
        spec = as_applied(stored)
        with Admitted.open(looking, spec, stored) as opened:
            outputs = module_outputs(spec, opened.state.outputs)
            if not plan:
                return _Outputs(outputs, -math.inf)
            call.progress(f"getting the cluster's credentials from {module}")
            planned = module_outputs(spec, opened.plan(Additions()).outputs)
    except BridgeError as error:
        raise Unreachable(f"cannot get the cluster's credentials from {module}: {error}") from None
    # What only an apply would tell, such as a certificate that is due for renewal, stays as it was.
    return _Outputs(
        outputs | {name: each for name, each in planned.items() if is_known(each)}, time.monotonic()
    )


def _as_last_applied(call: Call, module: str, store: Mapping[str, Any]) -> tuple[str, Stored]:
    """From the copy beside its state. Pulumi shows a handler only the resource that the call is about."""
    settings = json.loads(call.environ[STORE_VARIABLE]) if STORE_VARIABLE in call.environ else store
    blobs = Blobs(StateStore.model_validate(settings), call.project_dir, call.environ)
    for state_key, record in records_under(blobs, f"{call.project}/{call.stack}").items():
        # A state's key keeps the name that the module had before `movedFrom`.
        if module in (name_in(record.urn), state_key.rpartition("/")[2]) and not record.released:
            sealed = call.sealing_key and blobs.read(f"terraform/{state_key}{SEALED_INPUTS}")
            if sealed and (inputs := sealing.unseal(call.sealing_key, sealed)):
                return record.urn, Stored(from_plain(inputs), {})
    raise BridgeError("the store has no record of its last apply. Run `stacks up` first.")
