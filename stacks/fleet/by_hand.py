"""`stacks tofu`: run the user's own tofu command on one module, under the cluster's lock."""

from collections.abc import Iterator
from functools import partial

from bridge.changes import Action, Approval, Change
from bridge.errors import BridgeError, did_you_mean
from bridge.gate.by_hand import ByHand, Command
from bridge.plugin.call import Call
from bridge.terraform.configuration import PREFIX
from bridge.terraform.process import Finished
from bridge.terraform.state import State
from stacks.config import ClusterConfig
from stacks.fleet import repository
from stacks.fleet.history import Journal
from stacks.fleet.operation import Operation
from stacks.fleet.results import ClusterPlan, Outcome
from stacks.fleet.session import Session


def run_tofu(
    session: Session, cluster: ClusterConfig, label: str, command: Command, *, capture: bool
) -> tuple[Finished, list[Change]]:
    """How it ended, and what it did to the state. Without `capture`, it has this process's streams."""
    stack = session.stack(cluster)
    if not session.checkpoint(cluster).resources:
        raise BridgeError("nothing of it has been applied.")
    session.lock_in_checkout(cluster)
    Operation(session, cluster).refuse_the_wrong_state()
    repository.refuse_another_repository(session, cluster)
    # Only the subcommand: an argument may be a secret.
    journal = Journal(session, cluster, f"tofu {label} {command.name}", repository.commit_of(session))
    listen = partial(session.reporter.event, cluster.name)
    finished, plan = Finished(1, "", ""), ClusterPlan(cluster.id)

    def act() -> Outcome:
        nonlocal finished
        # Only now: taking the lock has recorded the modules that a killed run left.
        checkpoint = stack.checkpoint(with_secrets=True)
        if (resource := checkpoint.modules.get(label)) is None:
            known = sorted(checkpoint.modules)
            hint = did_you_mean(label, known) or f" It has: {', '.join(known) or 'none'}."
            raise BridgeError(f'it has no applied module "{label}".{hint}')
        call = Call(
            resource.urn, stack.project_dir, stack.environ, listen, sealing_key=checkpoint.sealing_key
        )
        call.options = session.options
        with call.reported(""), ByHand.opened(call, resource.stored()) as module:
            module.check(command)
            before = module.state
            if command.may_write:
                journal.begin()
            finished = module.run(command, capture=capture)
        plan.include(_differences(label, before, module.state, command))
        if finished.status:
            return Outcome("failed", plan, f"tofu exited with status {finished.status}.")
        has_written = module.state.document != before.document
        if has_written:
            advice = "Until then the handoff, `status` and `drift` go by the last one."
            session.say(cluster.name, f"run `stacks up {cluster.name}` next. {advice}", "warning")
        return Outcome("changed" if has_written else "unchanged", plan, applied=has_written)

    options = session.options.model_copy(update={"approval": Approval()})
    with session.run_folder(options) as run, stack.locked(run, listen):
        journal.kept(act)
    return finished, plan.changes


def _differences(label: str, before: State, after: State, command: Command) -> Iterator[Change]:
    old, new = ({each.address: each.attributes for each in it.instances} for it in (before, after))
    for address in sorted(old.keys() | new.keys()):
        has_moved = command.name == "state mv" and address not in new and not command.moves_out
        if old.get(address) == new.get(address) or has_moved:
            continue
        action: Action = "update"
        if address not in old:
            action = "move" if command.name == "state mv" else "create" if command.applies else "import"
        elif address not in new:
            action = "delete" if command.applies else "forget"
        yield Change(module=label, address=address.removeprefix(PREFIX), action=action)
