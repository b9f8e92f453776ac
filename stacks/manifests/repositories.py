"""Find the files of an Application's Git source: in the checkout, in our package, or by fetching them."""

import posixpath
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from gitops import CHART_OF_CHARTS, CHARTS
from stacks.manifests.downloads import Downloads
from stacks.manifests.errors import Broken
from stacks.manifests.files import Checkout, address_of

NO_REPO = "unset"
"""For `gitops.repo`, which a cluster with no API may leave to whoever uses its values file."""


@dataclass(frozen=True)
class GitOpsRepo:
    """`gitops.repo`, `revision` and `path`, as the engine has them."""

    url: str
    revision: str
    path: str

    @property
    def chart_of_charts(self) -> str:
        return posixpath.normpath(f"{self.path or '.'}/chart-of-charts")

    def is_at(self, url: object) -> bool:
        return address_of(str(url or "")) == address_of(self.url)

    def packaged(self, path: str) -> Path | None:
        """Our copy of a chart that `stacks init` would have written there."""
        start, name = posixpath.split(posixpath.normpath(path))
        if posixpath.normpath(path) == self.chart_of_charts:
            return CHART_OF_CHARTS
        is_ours = start == posixpath.normpath(f"{self.path or '.'}/charts") and (CHARTS / name).is_dir()
        return CHARTS / name if is_ours else None


@dataclass(frozen=True)
class Repositories:
    own: GitOpsRepo
    checkout: Checkout
    downloads: Downloads
    root_with: Callable[[str], Path | None]
    """For a path in our own repository, the folder that stands for its followed branch."""
    other_urls: Collection[str] = ()
    """More names for our own repository."""
    any_branch: bool = False
    """Whether that folder stands for its other branches too."""

    def locate(self, url: str, revision: str, path: str) -> tuple[Path, Path]:
        """The repository's root, and the place of the path in it."""
        path = posixpath.normpath(path.lstrip("/") or ".")
        if self.is_followed(url, revision):
            if root := self.root_with(path):
                return root, root / path
            if packaged := self.own.packaged(path):
                return packaged.parent, packaged
            if self._checkout_would_have(path):
                raise Broken(f"there is no {path} in the repository.")
        root = self.root_of(url, revision)
        if path.startswith("..") or not (root / path).exists():
            raise Broken(f"there is no {path} in {url} at {revision}.")
        return root, root / path

    def is_ours(self, url: object) -> bool:
        return address_of(str(url or "")) in map(address_of, (self.own.url, *self.other_urls))

    def is_followed(self, url: object, revision: str) -> bool:
        followed = self.any_branch or revision == self.own.revision
        return self.is_ours(url) and followed and not self.checkout.is_pinned(revision)

    def _checkout_would_have(self, path: str) -> bool:
        """`gitops.repo` may well be another repository than the project's."""
        signs = (self.own.chart_of_charts, posixpath.dirname(path) or self.own.chart_of_charts)
        return any(map(self.own.is_at, self.checkout.remotes)) or any(map(self.checkout.locate, signs))

    def root_of(self, url: str, revision: str) -> Path:
        """Of a revision that the checkout's files do not stand for."""
        is_here = self.is_ours(url) and self.checkout.is_pinned(revision)
        if commit := is_here and self.checkout.commit(revision):
            return self.downloads.once(
                commit, lambda: self.checkout.copy_at(commit, self.downloads.new_folder())
            )
        return self.downloads.revision(url, revision)
