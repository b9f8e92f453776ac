"""What one run of the consumer checks shares. Each part starts only when a consumer needs it."""

import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from bridge.kube.api import Manifest
from gitops.render.argocd import cluster_secret
from gitops.text import to_yaml
from stacks.contract.argocd import NAMESPACE, ArgoCd
from stacks.contract.view import ConsumerView
from stacks.manifests.application import Renderer
from stacks.manifests.capabilities import Capabilities
from stacks.manifests.downloads import Downloads
from stacks.manifests.errors import Unavailable
from stacks.manifests.files import Checkout, Snapshot
from stacks.manifests.programs import output_of
from stacks.manifests.repositories import NO_REPO, GitOpsRepo, Repositories

SELECTOR = "gitops-bridge/check"
"""A label on the cluster Secrets that Argo CD is shown, with which a generator is kept to one of them."""


class Engines:
    def __init__(self, project_dir: Path, views: Sequence[ConsumerView], *, fetch: bool = False) -> None:
        self.project_dir, self.checkout, self._views = project_dir, Checkout(project_dir), views
        self._cleanup, self._lock = ExitStack(), threading.Lock()
        self._argocd: ArgoCd | None = None
        scratch = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory())).resolve()
        self.downloads = Downloads(scratch, offline=not fetch)
        self.flux_lock = threading.Lock()
        """Flux edits the folder that it builds, and then puts it back."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def argocd(self) -> ArgoCd:
        with self._lock:
            if self._argocd is None:
                secrets = [self._secret(each, twin) for each in self._views for twin in (False, True)]
                self._argocd = ArgoCd(secrets, self.downloads.new_folder(), self._cleanup)
        return self._argocd

    def label_of(self, view: ConsumerView, *, twin: bool) -> str:
        return f"{'twin' if twin else 'cluster'}-{self._views.index(view)}"

    def renderer(self, view: ConsumerView, root: Path | None = None) -> Renderer:
        """Every branch of the GitOps repository is the checkout, with the values file that is to be."""
        handoff = view.handoff
        own, values = (
            GitOpsRepo(handoff.repo or NO_REPO, handoff.revision, handoff.path),
            handoff.in_repo("values", f"{handoff.name}.yaml"),
        )

        def planned() -> Path:
            return Snapshot({values: to_yaml(handoff.values).encode()}).write_to(self.downloads.new_folder())

        def root_with(path: str) -> Path | None:
            return (
                self.downloads.once(view, planned)
                if path == values
                else root or self.checkout.root_with(path)
            )

        urls = ("", *view.other_urls, *self.checkout.remotes)
        repositories = Repositories(own, self.checkout, self.downloads, root_with, urls, any_branch=True)
        return Renderer(repositories, Capabilities().at(handoff.document["cluster"].get("kubernetesVersion")))

    @property
    def copy(self) -> Path:
        """The checkout's files as a repository of one commit, for engines that write or that need Git."""

        def commit() -> Path:
            folder = self.downloads.new_folder()
            for root in dict.fromkeys((self.checkout.top, self.project_dir)):
                Snapshot(self.checkout.read(root)).write_to(folder)
            alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
            git = ["git", "-c", "user.name=stacks", "-c", "user.email=stacks@localhost"]
            for words in (
                ["init", "--template="],
                ["add", "--all", "--force"],
                ["commit", "--allow-empty", "-m", "."],
            ):
                output_of([*git, *words], Unavailable, cwd=folder, variables=alone)
            return folder

        return self.downloads.once("copy", commit)

    def _secret(self, view: ConsumerView, twin: bool) -> Manifest:
        """The twin keeps the true labels, so that it is selected alike."""
        secret, name = cluster_secret((view.twin if twin else view).handoff), self.label_of(view, twin=twin)
        labels = view.all("label") | {SELECTOR: name}
        metadata = {**secret["metadata"], "name": name, "namespace": NAMESPACE, "labels": labels}
        data = {"server": f"https://{name}", "config": "{}", **secret["stringData"]}
        return {**secret, "metadata": metadata, "stringData": data}
