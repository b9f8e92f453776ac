"""Sandboxes that a whole test session shares, and helpers to look into any sandbox."""

import json
import os
import shlex
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import botocore.config
import botocore.session
import pytest

from bridge.toolchain import HELM, install, require
from stacks.sandbox import Sandbox, StandIn
from stacks.sandbox.environment import KUBECTL
from tests.support.programs import commit, git, run

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str = "a condition", seconds: float = 180) -> T:
    """The condition's first true result. A missing key or object counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if last := condition():
                return last
        except (LookupError, TypeError) as error:
            last = error
        if time.monotonic() > deadline:
            pytest.fail(f"Waited {seconds} s for {what}; last saw {last!r}")
        time.sleep(0.5)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def push(git_url: str, files: Mapping[str, str | None]) -> str:
    """Commit the files to the sandbox's repository, deleting those that are None. Returns the commit."""
    with tempfile.TemporaryDirectory() as folder:
        git(folder, "clone", git_url, ".")
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        made = commit(folder)
        git(folder, "push")
        return made


@dataclass(frozen=True)
class Emulator:
    sandbox: Sandbox

    @property
    def environ(self) -> dict[str, str]:
        return self.environ_in(None)

    def environ_in(self, account: str | None) -> dict[str, str]:
        """Without the sandbox's state store, where one test would find the records of another."""
        environ = self.sandbox.environ(os.environ, account)
        del environ["PULUMI_BACKEND_URL"]
        return environ

    def client(self, service: str, region: str = "us-west-2", account: str | None = None) -> Any:
        """A botocore client with the credentials of that account."""
        variables = self.sandbox.variables(account)
        session = botocore.session.Session({"profile": (None, None, None, None)})
        session.set_config_variable("config_file", os.devnull)
        session.set_config_variable("credentials_file", os.devnull)
        return session.create_client(
            service,
            region_name=region,
            endpoint_url=variables["AWS_ENDPOINT_URL"],
            aws_access_key_id=variables["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=variables["AWS_SECRET_ACCESS_KEY"],
            config=botocore.config.Config(proxies={}, inject_host_prefix=False),
        )


@dataclass(frozen=True)
class Kube(Emulator):
    """One cluster of a sandbox, as its administrator."""

    context: str

    @property
    def kubeconfig(self) -> Path:
        return self.sandbox.kubeconfig

    @property
    def endpoint(self) -> str:
        return self._cluster["server"]

    @property
    def ca_data(self) -> str:
        return self._cluster["certificate-authority-data"]

    @property
    def _cluster(self) -> dict[str, str]:
        clusters = json.loads(self.kubeconfig.read_text())["clusters"]
        return next(each["cluster"] for each in clusters if each["name"] == self.context)

    def kubectl(self, *arguments: str, stdin: str = "") -> str:
        return run(*self._kubectl, *arguments, env=self.environ, stdin=stdin)

    def command(self, *arguments: str) -> str:
        """A kubectl command, for a shell script."""
        return shlex.join([*self._kubectl, *arguments])

    @property
    def _kubectl(self) -> tuple[str, ...]:
        cache = f"--cache-dir={self.kubeconfig.parent / 'kubectl-cache'}"
        program = str(install(KUBECTL) / "bin" / "kubectl")
        return program, f"--kubeconfig={self.kubeconfig}", f"--context={self.context}", cache

    def helm(self, *arguments: str, stdin: str = "") -> str:
        return run(require(HELM), f"--kube-context={self.context}", *arguments, env=self.environ, stdin=stdin)

    def get(self, kind: str, name: str, namespace: str = "default") -> dict[str, Any] | None:
        """None if there is no such object, or if a kind that is given with its group is not served yet."""
        words = ("get", kind, name, "--namespace", namespace, "--ignore-not-found", "--output=json")
        try:
            return json.loads(self.kubectl(*words) or "null")
        except AssertionError as error:
            if "doesn't have a resource type" not in str(error) or "." not in kind:
                raise
        return None

    def apply(self, *manifests: Mapping[str, Any]) -> None:
        documents = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
        self.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=documents)

    def delete(self, kind: str, name: str, namespace: str = "default") -> None:
        """Ask for the deletion, without waiting for finalizers."""
        self.kubectl("delete", kind, name, "--namespace", namespace, "--ignore-not-found", "--wait=false")

    def install_argocd(self, namespace: str = "argocd", values: Mapping[str, Any] | None = None) -> None:
        self.sandbox.up(stand_ins=[StandIn("argo-cd", "0.0.1")])
        chart = ("argo-cd", "--version=0.0.1", f"--repo={self.sandbox.chart_repo_url}")
        options = ("--install", f"--namespace={namespace}", "--create-namespace", "--values=-")
        self.helm("upgrade", "argocd", *chart, *options, stdin=json.dumps(values or {}))

    def list(self, kind: str, namespace: str | None = None) -> list[dict[str, Any]]:
        scope = f"--namespace={namespace}" if namespace else "--all-namespaces"
        return json.loads(self.kubectl("get", kind, scope, "--output=json"))["items"]


@pytest.fixture(scope="session")
def emulator(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Emulator]:
    """AWS, Git and Helm, without Kubernetes."""
    sandbox = Sandbox(tmp_path_factory.mktemp("sandbox"))
    try:
        sandbox.up()
        yield Emulator(sandbox)
    finally:
        sandbox.down()


@pytest.fixture(scope="session")
def kube(emulator: Emulator) -> Kube:
    """The cluster `test` in the emulator's sandbox, with Argo CD in the namespace `argocd`."""
    emulator.sandbox.up(kubernetes=["test"])
    cluster = Kube(emulator.sandbox, "test")
    cluster.install_argocd()
    return cluster
