"""Have Argo CD's own code generate an ApplicationSet's Applications, with no cluster.

Its API server runs on loopback, and reads the cluster Secrets from `object_server`. A Git generator also
needs its repository server, and that needs Redis.
"""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.kube.api import Manifest
from bridge.kube.objects import for_apply
from bridge.toolchain import ARGOCD, REDIS, require
from stacks import web
from stacks.contract.object_server import serving

NAMESPACE = "argocd"
_LOOPBACK = "127.0.0.1"
_UNTIL_WE_END = '"$@" & read _; kill -9 $!'
"""Its input is a pipe from us, which closes however we end."""


class Refusal(BridgeError):
    """Argo CD cannot generate from this ApplicationSet, and says why."""


class ArgoCd:
    def __init__(self, secrets: Sequence[Manifest], folder: Path, cleanup: ExitStack) -> None:
        self._folder, self._cleanup, self._lock = folder, cleanup, threading.Lock()
        self._api, self._repo_server, self._redis = _free_ports(3)
        self._serves_git = False
        cleanup.enter_context(
            serving([*_installation(), *map(for_apply, secrets)], folder / "kubeconfig", NAMESPACE)
        )
        flags = [
            "--insecure",
            "--disable-auth",
            f"--repo-server={_LOOPBACK}:{self._repo_server}",
            "--repo-server-plaintext",
        ]
        self._start_component("argocd-server", self._api, *flags)

    def serve_git(self) -> None:
        with self._lock:
            if not self._serves_git:
                self._start(
                    [require(REDIS), "--bind", _LOOPBACK, "--port", str(self._redis), "--save", ""],
                    self._redis,
                )
                self._start_component("argocd-repo-server", self._repo_server, "--disable-tls")
                self._serves_git = True

    def generate(self, spec: Mapping[str, Any]) -> list[Manifest]:
        reply = web.request(
            "POST",
            f"http://{_LOOPBACK}:{self._api}/api/v1/applicationsets/generate",
            json={"applicationSet": {"metadata": {"name": "check"}, "spec": spec}},
            proxies={"http": ""},
            timeout=120,
        )
        if not reply.ok:
            # Its log follows the message, and both repeat the whole template.
            said = str(reply.json().get("message")).partition('\ntime="')[0]
            raise Refusal(" ".join(said.rpartition("error generating applications: ")[2].split()))
        return list(reply.json().get("applications") or ())

    def _start_component(self, name: str, port: int, *flags: str) -> None:
        addresses = [
            f"--address={_LOOPBACK}",
            f"--port={port}",
            f"--metrics-address={_LOOPBACK}",
            "--metrics-port=0",
        ]
        command = [
            require(ARGOCD),
            *flags,
            *addresses,
            f"--redis={_LOOPBACK}:{self._redis}",
            "--loglevel=error",
        ]
        self._start(command, port, ARGOCD_BINARY_NAME=name)

    def _start(self, command: Sequence[object], port: int, **variables: str) -> None:
        """With none of the user's variables, and so none of their credentials."""
        folders = (
            "HOME",
            "TMPDIR",
            "ARGOCD_TLS_DATA_PATH",
            "ARGOCD_SSH_DATA_PATH",
            "ARGOCD_PLUGINSOCKFILEPATH",
        )
        environ = {
            **dict.fromkeys(folders, str(self._folder)),
            "PATH": os.environ.get("PATH", os.defpath),
            "KUBECONFIG": str(self._folder / "kubeconfig"),
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": "ask-pass.sock",
            **variables,
        }
        with (log := self._folder / f"{port}.log").open("wb") as stream:
            words = ["sh", "-c", _UNTIL_WE_END, "sh", *map(str, command)]
            process = subprocess.Popen(
                words, env=environ, cwd=self._folder, stdin=subprocess.PIPE, stdout=stream, stderr=stream
            )
        self._cleanup.enter_context(process)
        deadline = time.monotonic() + 60
        while not _listens(port):
            if time.monotonic() > deadline:
                raise BridgeError(f"{Path(str(command[0])).name} did not start: {log.read_text()[-500:]}")
            time.sleep(0.02)


def _installation() -> list[Manifest]:
    def made(api_version: str, kind: str, name: str, **body: Any) -> Manifest:
        metadata = {"name": name, "namespace": NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}}
        return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}

    return [
        made("v1", "ConfigMap", "argocd-cm", data={"admin.enabled": "false"}),
        made("v1", "ConfigMap", "argocd-rbac-cm"),
        for_apply(made("v1", "Secret", "argocd-secret", stringData={"server.secretkey": "unused"})),
        made("argoproj.io/v1alpha1", "AppProject", "default", spec={}),
    ]


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [
            held.enter_context(socket.create_server((_LOOPBACK, 0))).getsockname()[1] for _ in range(count)
        ]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0
