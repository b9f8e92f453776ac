"""`unlock`: release what a dead run left locked, in Pulumi and in each module's backend."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bridge.errors import Refused
from bridge.gate.writer import Writer
from bridge.plugin.call import Call
from bridge.processes import ProcessId
from bridge.terraform.folder import WorkFolder
from bridge.terraform.spec import Spec, as_applied
from bridge.terraform.tofu import TofuError
from stacks.config import ClusterConfig
from stacks.engine.stack import PulumiStack
from stacks.fleet.session import Session


@dataclass(frozen=True)
class DeadLock:
    engine: str
    """`pulumi`, or a module's name."""
    holder: str
    release: Callable[[], None]


def dead_locks(session: Session, cluster: ClusterConfig) -> list[DeadLock]:
    """Refuses if any holder is alive on this machine. One on another machine cannot be checked."""
    stack = session.stack(cluster)
    if session.is_gone(cluster) or not stack.checkpoint().exists:
        return []
    with stack.checkout_lock.held(wait_for=partial(_refuse_alive, "pulumi")):
        holder = stack.lock_holder()
        if holder and holder.alive_here:
            raise Refused(f"its holder is alive: {holder}.")
        found = [DeadLock("pulumi", str(holder), stack.release_lock)] if holder else []
        return [*found, *_state_locks(session, cluster, stack)]


def _state_locks(session: Session, cluster: ClusterConfig, stack: PulumiStack) -> Iterator[DeadLock]:
    for name, module in stack.checkpoint_with_strays(stack.survey()).modules.items():
        spec = as_applied(module.stored())
        call = Call(
            module.urn, stack.project_dir, stack.environ, partial(session.reporter.event, cluster.name)
        )
        if survivor := WorkFolder(call, spec).supervisor.survivor():
            _refuse_alive("tofu", survivor)
        try:
            with Writer.open(call, spec) as writer:
                lock = writer.lock()
        except TofuError as error:  # A damaged state must not keep the other locks in place.
            call.warn(f"cannot tell whether its state is locked: {error}")
            continue
        if lock and (pid := lock.live_holder(spec.state_key)):
            raise Refused(f"{name} is locked by {lock}, and tofu (pid {pid}) may be that holder.")
        if lock:
            yield DeadLock(name, str(lock), partial(_force_unlock, call, spec, lock.id))


def _force_unlock(call: Call, spec: Spec, lock_id: str) -> None:
    with Writer.open(call, spec) as writer:
        writer.force_unlock(lock_id)


def _refuse_alive(program: str, process: ProcessId) -> None:
    raise Refused(f"its holder is alive: {program} (pid {process.pid}) is still at work.")
