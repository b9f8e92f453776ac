"""Point out a module or a cluster that seems to have been renamed, before it is made a second time."""

from collections.abc import Iterator

from bridge.errors import Refused, did_you_mean
from bridge.plugin.call import name_in
from bridge.plugin.wire import SIGNATURE_KEY
from bridge.settings import is_pending
from bridge.terraform.sources import portable_name
from bridge.values import decode, leaves
from stacks.config import ClusterConfig
from stacks.config.model import ModuleConfig
from stacks.engine.checkpoint import Checkpoint, Resource
from stacks.fleet import app_renames, protection, removed
from stacks.fleet.session import Session


def remarks(session: Session, cluster: ClusterConfig, checkpoint: Checkpoint) -> Iterator[str]:
    """Refuses a `movedFrom` that matches nothing while a module is to be deleted."""
    if not checkpoint.resources:
        yield from _of_cluster(session, cluster)
        return
    yield from app_renames.remarks(cluster, checkpoint)
    if not (session.options.unprotect or cluster.name in session.parts):  # A target deletes no module.
        protection.refuse_removals(cluster, checkpoint)
    applied = {each.label: each for each in checkpoint.resources if each.is_module and not each.is_built_in}
    leaving = leaving_modules(cluster, checkpoint)
    for name, module in cluster.enabled_modules.items():
        if module.moved_from in applied and name in (applied.keys() | _strays(session, cluster, checkpoint)):
            # Pulumi would record two resources under one name, and then refuse its own state.
            raise Refused(
                f"{name} is `movedFrom: {module.moved_from}`, but each has been applied with a state of "
                f"its own. To keep the resources of {name}, remove `movedFrom`. To keep those of "
                f"{module.moved_from}, run `up` with only the old name, and then rename it."
            )
        if name in applied or module.moved_from in applied:
            continue
        if module.moved_from:
            text = f"{name} is `movedFrom: {module.moved_from}`, but no module has that name."
            if leaving:
                raise Refused(
                    f"{text}{did_you_mean(module.moved_from, leaving)} The plan would create {name}, "
                    f"and delete {', '.join(leaving)}. If that is what you mean, remove `movedFrom`."
                )
            yield f"{text} It will be created."
        for old in (each for each in leaving if _is_alike(module, applied[each])):
            yield f"{name} is just like {old}, which goes. If it is a rename, say `movedFrom: {old}`."


def leaving_modules(cluster: ClusterConfig, checkpoint: Checkpoint) -> list[str]:
    staying = {each for name, module in cluster.enabled_modules.items() for each in (name, module.moved_from)}
    own = (each for each in checkpoint.resources if each.is_module and not each.is_built_in)
    return sorted(each.label for each in own if each.label not in staying)


def _strays(session: Session, cluster: ClusterConfig, checkpoint: Checkpoint) -> set[str]:
    return {name_in(each.urn) for each in session.stack(cluster).survey().strays(checkpoint).values()}


def _of_cluster(session: Session, cluster: ClusterConfig) -> Iterator[str]:
    for old in removed.find(session):
        if old.sandbox == cluster.sandbox and old.id != cluster.id:
            yield (
                f"it is new, and {old.name} has left stacks.yaml. If it is a rename, say `id: {old.id}`, "
                "or everything is made a second time."
            )


def _is_alike(module: ModuleConfig, applied: Resource) -> bool:
    """As far as can be told without secrets, and without the values of references."""
    source = portable_name(module.source) if module.source.startswith((".", "/")) else module.source
    stored = applied.record["inputs"].get("vars", {})
    if source != applied.input("source"):
        return False
    return SIGNATURE_KEY in stored or all(
        name in stored and (not isinstance(stored[name], str) or decode(stored[name]) == value)
        for name, value in module.vars.items()
        if not any(is_pending(leaf) for _, leaf in leaves(value))
    )
