"""Keep a project from changing a cluster that another Git repository deployed (rule 7: one owner).

That happens when a project is copied with its `project` and `state` unchanged. `up` and `destroy` refuse, and
`preview` warns.
"""

import re
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bridge.errors import Refused
from stacks.config import ClusterConfig
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session

_TAKE_OVER = (
    "If this is another project, give it a `project` of its own. If it is the same, pass --take-over."
)
_REMOTE = re.compile(
    r"(?:(?!file:)\w+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]*@)?([^/:]+):(?!//))/?(.+?)(?:\.git)?/?"
)


class Origin(NamedTuple):
    repository: str = ""
    folder: str = ""


class Commit(NamedTuple):
    """Both are None outside a repository."""

    id: str | None = None
    is_dirty: bool | None = None


@cache
def origin_of(project_dir: Path) -> Origin:
    """The remote `origin` as HOST/PATH, and the project's folder in it. Empty without a network remote.

    It is the same for SSH and HTTPS, and has no token that the URL may hold.
    """
    if found := _REMOTE.fullmatch(_git(project_dir, "config", "--get", "remote.origin.url") or ""):
        folder = _git(project_dir, "rev-parse", "--show-prefix") or ""
        return Origin(f"{found[1] or found[2]}/{found[3]}".lower(), folder)
    return Origin()


def commit_of(session: Session) -> Commit:
    """Ask before the run writes any file."""
    if session.checked_out:
        return Commit(session.checked_out, is_dirty=False)
    project_dir = session.config.dir
    if (head := _git(project_dir, "rev-parse", "--verify", "HEAD")) is None:
        return Commit()
    edits = _git(project_dir, "--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
    return Commit(head, None if edits is None else bool(edits))


def _git(folder: Path, *words: str) -> str | None:
    try:
        return subprocess.run(
            ["git", *words], cwd=folder, capture_output=True, text=True, errors="replace", check=True
        ).stdout.strip()
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


def another_repository(session: Session, cluster: ClusterConfig) -> str | None:
    """Why this checkout may not change the cluster, if it is of another repository."""
    theirs = (
        "" if cluster.sandbox or session.options.take_over else session.cluster_record(cluster).repository
    )
    if theirs and (ours := origin_of(session.config.dir).repository) not in ("", theirs):
        return f"it is deployed from the repository {theirs}, and this is {ours}. {_TAKE_OVER}"
    return None


def refuse_another_repository(session: Session, cluster: ClusterConfig) -> None:
    if reason := another_repository(session, cluster):
        raise Refused(reason)


def is_vouched_for(session: Session, cluster: ClusterConfig) -> bool:
    """Whether anything shows that what the store has under the cluster's name is this project's."""
    was = session.lock.clusters.get(cluster.id)
    if cluster.sandbox or session.options.take_over or cluster.id in session.vouched_for:
        return True
    if was and was.project == session.config.project:
        return True
    cluster_record = session.cluster_record(cluster)
    if cluster_record.repository and (cluster_record.repository, cluster_record.folder) == origin_of(
        session.config.dir
    ):
        return True
    return not session.stack(cluster).checkpoint().resources


def refuse_a_strangers_losses(session: Session, cluster: ClusterConfig, planned: Outcome) -> None:
    """Refuse a plan that loses anything, unless something shows that the cluster is this project's."""
    lost = [f"{each.action} {each.module}: {each.address}" for each in planned.losses]
    if lost and not is_vouched_for(session, cluster):
        more = f" and {len(lost) - 3} more" * (len(lost) > 3)
        raise Refused(
            f'the store has a cluster "{session.config.project}/{cluster.id}" that stacks.lock does not '
            f"list, and this would {', '.join(lost[:3])}{more}. {_TAKE_OVER}"
        )
