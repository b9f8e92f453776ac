"""Write what `up` and `destroy` keep besides states: stacks.lock, values files and the `ClusterRecord`."""

from contextlib import suppress
from pathlib import Path

from bridge.errors import BridgeError
from bridge.files import write_atomically
from bridge.gate.writer import WritableBlobs
from stacks.config import ClusterConfig, Config
from stacks.config.lockfile import Deployed, LockFile
from stacks.engine.stack import PulumiStack
from stacks.fleet.cluster_record import ClusterRecord, key_of
from stacks.fleet.repository import origin_of
from stacks.fleet.session import Session


def values_file(config: Config, cluster: ClusterConfig) -> Path:
    return config.dir / cluster.gitops.path / "values" / f"{cluster.name}.yaml"


def write_values(session: Session, cluster: ClusterConfig, text: str) -> None:
    file = values_file(session.config, cluster)
    if session.is_rehearsal(cluster):
        if cluster.gitops.route == "git":
            session.say(
                cluster.name, f"{file} is the real cluster's, so the apps read its values.", "warning"
            )
    elif not file.exists() or file.read_bytes() != text.encode():
        write_atomically(file, text.encode(), mode=0o644)
        if cluster.gitops.route == "git":
            session.push_to_sandbox(cluster)


def note_deployed(session: Session, cluster: ClusterConfig) -> None:
    if not cluster.sandbox:
        config = session.config
        with LockFile.editing(config.dir) as lock:
            lock.clusters[cluster.id] = Deployed(
                name=cluster.name, project=config.project, state=config.state_of(cluster)
            )


def note_repository(session: Session, cluster: ClusterConfig) -> None:
    origin = origin_of(session.config.dir)
    _edit_cluster_record(
        session, cluster, policies=tuple(cluster.policies), **(origin._asdict() if origin.repository else {})
    )


def spend(session: Session, cluster: ClusterConfig, plan_id: str | None) -> None:
    """Record a plan id as applied, so that it cannot approve the same changes again."""
    if plan_id:
        _edit_cluster_record(
            session, cluster, spent=(*ClusterRecord.of(session.stack(cluster)).spent, plan_id)
        )


def _edit_cluster_record(session: Session, cluster: ClusterConfig, **changes: object) -> None:
    stack = session.stack(cluster)
    before = ClusterRecord.of(stack)
    if (after := before.model_copy(update=changes)).model_dump() != before.model_dump():
        write_beside_the_states(stack, key_of(stack), after.model_dump_json(indent=2))


def write_beside_the_states(stack: PulumiStack, key: str, content: str | bytes) -> None:
    data = content if isinstance(content, bytes) else f"{content}\n".encode()
    writable(stack).write(key, data)


def writable(stack: PulumiStack) -> WritableBlobs:
    return WritableBlobs(stack.store, stack.project_dir, stack.environ)


def note_destroyed(session: Session, cluster: ClusterConfig) -> None:
    if not session.is_rehearsal(cluster):
        values_file(session.config, cluster).unlink(missing_ok=True)
    if not cluster.sandbox:
        _edit_cluster_record(session, cluster, repository="", folder="")
        with LockFile.editing(session.config.dir) as lock:
            lock.clusters.pop(cluster.id, None)


def select_for_plain_pulumi(session: Session, cluster: ClusterConfig, stack: PulumiStack) -> None:
    """With `sandbox env` loaded, `pulumi preview` then needs no `--stack`."""
    first = next((each for each in session.config.clusters.values() if each.sandbox), None)
    if cluster is first and (session.config.dir / "Pulumi.yaml").exists():
        with suppress(BridgeError):  # A Pulumi.yaml of another project is none of our business.
            stack.select_in_project()
