"""A Job's checks on state: refuse one that would die with the pod or has moved, and release dead locks."""

import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

from bridge.errors import Refused
from bridge.gate.forward import FLEETING
from bridge.terraform.store import StateStore
from stacks.config import ClusterConfig, Config
from stacks.config.model import ModuleConfig
from stacks.fleet.session import Session
from stacks.fleet.unlock import dead_locks


def refuse_fleeting(config: Config, cluster: ClusterConfig, durable_mounts: Sequence[str]) -> None:
    if cluster.sandbox:
        raise Refused("a sandbox, and its state, would die with this pod.")
    for what, path in _local_states(config, cluster):
        if path is None or not any(path.resolve().is_relative_to(each) for each in durable_mounts):
            raise Refused(f"{what} {FLEETING}")


def with_volume_advice(message: str, durable_mounts: Sequence[str]) -> str:
    """A new volume is root's. No default `fsGroup` would suit, since some platforms admit only theirs."""
    for mount in durable_mounts:
        is_denied = not os.access(mount, os.W_OK) and not os.statvfs(mount).f_flag & os.ST_RDONLY
        if is_denied and f"{mount.rstrip('/')}/" in message:
            return (
                f"{message.rstrip('.')}. User {os.getuid()} cannot write to the volume at {mount}. "
                "Set securityContext.fsGroup in the patch that mounts it."
            )
    return message


def location(config: Config, cluster: ClusterConfig) -> str:
    store = config.state_of(cluster)
    return f"{config.project}/{cluster.id} in {' and '.join(filter(None, (store.url, store.pulumi_url)))}"


def refuse_moved(session: Session, cluster: ClusterConfig, deployed_at: str | None) -> None:
    """stacks.lock guards against this too, but a Job commits nothing."""
    now = location(session.config, cluster)
    if deployed_at not in (None, now) and not session.stack(cluster).checkpoint().resources:
        raise Refused(
            f"it is deployed as {deployed_at}, and there is no state for {now}. "
            "Change that back, or copy the state there first."
        )


def release_own_locks(session: Session, cluster: ClusterConfig) -> None:
    """Only this ClusterStack's pods have this host name, and they run one at a time."""
    ours = f"@{socket.gethostname()} "
    locks = dead_locks(session, cluster)
    if all(ours in each.holder for each in locks):
        for lock in locks:
            session.say(cluster.name, f"releasing the lock of a Job that died: {lock.holder}.", "warning")
            lock.release()


def _local_states(config: Config, cluster: ClusterConfig) -> Iterator[tuple[str, Path | None]]:
    store = config.state_of(cluster)
    for url in filter(None, (store.url, store.pulumi_url)):
        if url.startswith("file://"):
            yield f"the state in {url}", StateStore(url=url).folder(config.dir)
    for name, module in cluster.enabled_modules.items():
        yield from ((f"the state of the module {name}", each) for each in _own_state(module, config.dir))


def _own_state(module: ModuleConfig, project_dir: Path) -> Iterator[Path | None]:
    """Where its `backend` keeps its state, if on this machine. None is in memory.

    Only tofu knows a root's own, so the gate checks that.
    """
    for kind, settings in module.backend.items():
        if kind == "local":
            key = "path" if module.workspace in (None, "default") else "workspace_dir"
            yield project_dir / str((settings | module.backend_config).get(key, ""))
        elif kind == "inmem":
            yield None
