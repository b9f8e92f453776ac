"""`.app-files.zip` in the state store: the charts that were in the checkout at a cluster's last `up`.

A plan compares with these, and not with a branch. So it is the same in a pull request and after the merge,
in a shallow clone, and on a machine that has not fetched lately.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from stacks.config import ClusterConfig
from stacks.fleet import records
from stacks.fleet.session import Session
from stacks.manifests.files import Snapshot
from stacks.manifests.project import files_of, is_served, repo_of
from stacks.manifests.repositories import GitOpsRepo

_ABOUT = ".git/about.json"
"""No repository has a file there."""


class Version(NamedTuple):
    repo: GitOpsRepo
    files: Snapshot
    last_sound: Mapping[str, Any] = {}
    """For each app that did not render, its entry in the values when it last did, or None."""


@dataclass
class AppFiles:
    """Read once for a cluster's `up`, so that what it records is what it planned."""

    session: Session
    cluster: ClusterConfig
    _to_record: Version | None = None

    @cached_property
    def now(self) -> Version:
        session, cluster = self.session, self.cluster
        served = session.sandbox.git_url if is_served(cluster) and session.sandbox.running else ""
        return Version(repo_of(cluster, served), files_of(session.checkout, cluster))

    @cached_property
    def applied(self) -> Version | None:
        """None if no `up` has kept a copy, and the followed branch is not here to stand for one."""
        if self._recorded or not self.now.files.files:
            return self._recorded or self.now
        checkout, branch = self.session.checkout, self.now.repo.revision
        if commit := checkout.commit(f"refs/remotes/origin/{branch}", branch):
            downloads = self.session.downloads
            tree = downloads.once(commit, lambda: checkout.copy_at(commit, downloads.new_folder()))
            if (files := files_of(checkout.within(tree), self.cluster)).files:
                return Version(self.now.repo, files)
        return None

    @property
    def are_edited(self) -> bool:
        """Or whether an app is still to be repaired."""
        was = self.applied
        return was is not None and (was.files.digests != self.now.files.digests or bool(was.last_sound))

    def note_broken(self, paths: Mapping[str, Collection[str]], entries: Mapping[str, Any]) -> None:
        """Argo CD leaves such apps' objects alone, so they stay compared with these entries and files."""
        stale = self.now.files.under(path for each in paths.values() for path in each)
        earlier = (self.applied or self.now).files
        kept = {
            name: earlier.files[name] for name in earlier.under(p for each in paths.values() for p in each)
        }
        files = {name: each for name, each in self.now.files.files.items() if name not in stale} | kept
        self._to_record = Version(self.now.repo, Snapshot(files), {app: entries.get(app) for app in paths})

    def record(self) -> None:
        was, now = self._recorded, self._to_record or self.now
        if now == (was or Version(now.repo, Snapshot())):
            return
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_ABOUT, json.dumps({"repo": asdict(now.repo), "lastSound": now.last_sound}))
            for name, content in now.files.files.items():
                archive.writestr(name, content)
        records.write_beside_the_states(self.session.stack(self.cluster), self._key, buffer.getvalue())

    @cached_property
    def _recorded(self) -> Version | None:
        if not (self.cluster.apps or self.cluster.addons or self.cluster.has_api) or self.session.is_gone(
            self.cluster
        ):
            return None
        try:
            with zipfile.ZipFile(
                io.BytesIO(self.session.stack(self.cluster).blobs.read(self._key) or b"")
            ) as archive:
                files = {name: archive.read(name) for name in archive.namelist()}
            about = json.loads(files.pop(_ABOUT))
            return Version(GitOpsRepo(**about["repo"]), Snapshot(files), about["lastSound"])
        except (
            zipfile.BadZipFile,
            zlib.error,
            KeyError,
            ValueError,
        ):  # Absent or damaged, and a plan says so.
            return None

    @property
    def _key(self) -> str:
        return f"terraform/{self.session.config.project}/{self.cluster.id}/.app-files.zip"
