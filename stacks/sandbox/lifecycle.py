"""Bring a project's sandbox up and down, and tell others where it is."""

import os
import platform
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal

from bridge.files import write_atomically
from stacks.sandbox import control, environment, git, linux, services, shell
from stacks.sandbox.azure import environment as azure_environment
from stacks.sandbox.azure.openshift import OPENSHIFT
from stacks.sandbox.home import Home, SandboxError, remove_tree
from stacks.sandbox.kubernetes import ca_data, write_kubeconfig
from stacks.sandbox.stand_ins import StandIn, publish, publish_real

Progress = Callable[[str], None]


class Sandbox:
    def __init__(self, project_dir: Path | str) -> None:
        self._home = Home(Path(project_dir).resolve() / ".stacks" / "sandbox")

    @property
    def running(self) -> bool:
        return control.is_whole(self._home)

    @property
    def state_dir(self) -> Path:
        """Pulumi's and tofu's state for sandbox clusters. It lasts only as long as what it describes."""
        return self._home.state

    @property
    def kubeconfig(self) -> Path:
        return self._home.kubeconfig

    @property
    def ca_data(self) -> str | None:
        """The CA of its API servers, as PEM in base64. None until it has started."""
        return ca_data(self._home) if self._home.ca_file.exists() else None

    @property
    def clusters(self) -> list[str]:
        """The ids that have an API server."""
        return self._home.clusters if self.running else []

    @property
    def aws_url(self) -> str:
        return f"http://{self._live().address('aws')}"

    @property
    def git_url(self) -> str:
        return f"http://{self._live().address('repositories')}/git/{git.REPOSITORY}"

    @property
    def chart_repo_url(self) -> str:
        return f"http://{self._live().address('repositories')}/helm"

    def variables(self, account: str | None = None) -> dict[str, str]:
        """What points kubectl, aws, tofu and pulumi at the sandbox, with credentials of that AWS account."""
        return environment.variables(self._live(), account, os.environ.get("PATH", os.defpath))

    def shell_variables(self, account: str | None = None, cluster: str | None = None) -> dict[str, str]:
        """As `variables`, with tofu on PATH, other hosts out of reach, and kubectl on that cluster."""
        return shell.variables(self._live(), self.variables(account), cluster)

    def environ(self, base: Mapping[str, str], account: str | None = None) -> dict[str, str]:
        """`base` with the sandbox's credentials and endpoints in place of the user's."""
        kept = {name: value for name, value in base.items() if not environment.is_users_own(name)}
        return kept | environment.variables(self._live(), account, base.get("PATH", os.defpath))

    def is_entered(self, environ: Mapping[str, str]) -> bool:
        """Whether a shell with these variables reaches the sandbox that runs now."""
        return self.running and environ.get("AWS_ENDPOINT_URL") == self.aws_url

    def was_entered(self, environ: Mapping[str, str]) -> bool:
        """Whether the shell has `stacks sandbox env` loaded, even if the sandbox has stopped since."""
        return Path(environ.get("AWS_CONFIG_FILE", "")).is_relative_to(self._home.root)

    def up(
        self,
        *,
        kubernetes: Iterable[str] = (),
        charts: Mapping[str, Path] | None = None,
        stand_ins: Iterable[StandIn] = (),
        profiles: Mapping[str, str | None] | None = None,
        azure: bool = False,
        any_cluster: bool = False,
        edits: bool = True,
        progress: Progress = lambda _: None,
    ) -> bool:
        """Start whatever is missing, and say whether that was everything. Nothing is ever taken away.

        `kubernetes` names the clusters that get an API server, `charts` maps paths in the Git repository to
        folders, and `profiles` maps AWS profile names to account ids. `azure` starts the Azure stand-in.
        With `any_cluster`, EKS and AKS start an API server for each cluster that they are asked to create.
        Without `edits`, a path that the repository has already stays as it is.
        """
        clusters = list(kubernetes)
        _check(clusters)
        home = self._home
        if clusters:
            services.install_cluster_packages()
        with control.exclusive(self._home):
            fresh = not self.running
            if fresh:
                self._start_clean(progress)
            if any_cluster:
                home.open_to_any_cluster.touch()
            git.commit_folders(home, charts or {}, edits=edits)
            publish(home, stand_ins)
            environment.add_profiles(home, profiles or {})
            self._start_services(list(dict.fromkeys([*home.clusters, *clusters])), progress)
            if azure and not azure_environment.is_started(home):
                self._start_azure(progress)
        return fresh

    def fail_next(self, call: Literal["eks:CreateCluster", "eks:CreateNodegroup"]) -> None:
        """That creation is accepted and then fails, as when a zone has no capacity."""
        self._live().failure(call).touch()

    def serve_charts(self, folders: Iterable[Path]) -> None:
        """Real charts for the Helm repository. Each beats the stand-in of its name and version."""
        with control.exclusive(self._home):
            publish_real(self._live(), folders)

    def push(self, charts: Mapping[str, Path]) -> None:
        with control.exclusive(self._home):
            git.commit_folders(self._live(), charts)

    def down(self) -> None:
        """Stop everything, and forget the state of what was in it."""
        if self._home.root.exists():
            with control.exclusive(self._home):
                self._wipe()

    def _start_clean(self, progress: Progress) -> None:
        from stacks.sandbox import certificates  # Slow to import, and needed only here.

        home = self._home
        if home.root.exists():
            progress("The sandbox had stopped and lost what it held, so it starts clean")
        progress("Starting the sandbox: an AWS emulator, and Git and Helm repositories")
        self._wipe()
        home.root.mkdir(mode=0o700)
        (home.root / ".gitignore").write_text("*\n")
        home.state.mkdir(mode=0o700)
        write_atomically(home.state / "passphrase", secrets.token_urlsafe().encode())
        write_kubeconfig(home, [], home.kubeconfig)
        certificates.create(home)
        git.create(home)
        for service in services.always(home):
            control.order(home, service)
        control.start_supervisor(home)

    def _start_services(self, clusters: list[str], progress: Progress) -> None:
        home = self._home
        new = [cluster for cluster in clusters if cluster not in home.clusters]
        if new:
            progress(f"Starting Kubernetes for {', '.join(new)}")
            if not linux.can_deafen():
                progress("This kernel has no seccomp filters, so Argo CD's metrics are open to the network")
        for stage in services.stages(home, clusters):
            for service in stage:
                control.order(home, service)
            for service in stage:
                control.wait_until(home, service.name, service.ready)
        if not all(f'"{home.api_server(cluster)}"' in home.kubeconfig.read_text() for cluster in clusters):
            write_kubeconfig(home, clusters, home.kubeconfig)

    def _start_azure(self, progress: Progress) -> None:
        progress("Starting the stand-in for Azure")
        home, service = self._home, services.azure(self._home)
        publish(home, [OPENSHIFT])
        control.order(home, service)
        control.wait_until(home, service.name, service.ready)
        azure_environment.trust(home)

    def _wipe(self) -> None:
        control.stop_supervisor(self._home)
        remove_tree(self._home.root)

    def _live(self) -> Home:
        if not self.running:
            raise SandboxError("The sandbox is not running. Start it with `stacks sandbox up`.")
        return self._home


def _check(clusters: list[str]) -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SandboxError(
            f"The sandbox needs Linux on x86-64, and this is {platform.system()} on {platform.machine()}. "
            "Run it in a Linux container or VM. Clusters without `sandbox: true` work here."
        )
    if shutil.which("git") is None:
        raise SandboxError("The sandbox needs git. Install it, and put it on PATH.")
    for cluster in clusters:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]*", cluster):
            raise SandboxError(f'"{cluster}" cannot name a cluster: use letters, digits, ".", "_" and "-".')
