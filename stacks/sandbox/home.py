"""The folder through which a sandbox's processes, and the commands that use it, find each other."""

import json
import os
import random
import shutil
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bridge.errors import BridgeError
from bridge.files import write_atomically

LOOPBACK = "127.0.0.1"
# Below the range that Linux gives to outgoing connections, which could take a port before its service does.
PORTS = range(20000, 32768)


class SandboxError(BridgeError):
    """The sandbox cannot start, or is not running."""


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def kubeconfig(self) -> Path:
        return self.root / "kubeconfig"

    @property
    def aws_config(self) -> Path:
        return self.root / "aws-config"

    @property
    def git(self) -> Path:
        return self.root / "git"

    @property
    def helm(self) -> Path:
        return self.root / "helm"

    @property
    def tls(self) -> Path:
        return self.root / "tls"

    @property
    def ca_file(self) -> Path:
        return self.tls / "ca.crt"

    @property
    def services(self) -> Path:
        """Orders to the supervisor (`NAME.json`, `NAME.pause`), and its reports (`.paused`, `.exit`)."""
        return self.root / "services"

    @property
    def supervisor_lock(self) -> Path:
        return self.root / "supervisor.lock"

    @property
    def open_to_any_cluster(self) -> Path:
        """While this file is there, an EKS or AKS cluster of any name gets an API server."""
        return self.root / "open-to-any-cluster"

    @property
    def clusters(self) -> list[str]:
        return sorted(folder.name for folder in self.root.glob("clusters/*"))

    def failure(self, call: str) -> Path:
        """While this file is there, the next such creation fails."""
        return self.root / f"fail-{call}"

    def take_failure(self, call: str) -> bool:
        with suppress(FileNotFoundError):
            self.failure(call).unlink()
            return True
        return False

    def cluster(self, name: str) -> Path:
        return self.root / "clusters" / name

    def log(self, service: str) -> Path:
        return self.root / "logs" / f"{service}.log"

    def address(self, name: str) -> str:
        return f"{LOOPBACK}:{self.port(name)}"

    def api_server(self, cluster: str) -> str:
        return f"https://{self.address(f'kube-apiserver.{cluster}')}"

    def port(self, name: str) -> int:
        return self._ports()[name]

    def reserve(self, name: str) -> int:
        """The port of that name. A project gets the same ones at each start while they are free."""
        ports = self._ports()
        if name not in ports:
            candidates = random.Random(f"{self.root} {name}").sample(PORTS, 200)
            ports[name] = next(port for port in candidates if port not in ports.values() and _is_free(port))
            write_atomically(self.root / "ports.json", json.dumps(ports).encode())
        return ports[name]

    def _ports(self) -> dict[str, int]:
        with suppress(FileNotFoundError):
            return dict(json.loads((self.root / "ports.json").read_bytes()))
        return {}


def remove_tree(folder: Path) -> None:
    """Also what Argo CD's repo server has made unreadable to its own user."""
    for parent, names, _ in os.walk(folder):
        for inner in (Path(parent, name) for name in names):
            if not inner.is_symlink():
                inner.chmod(0o700)
    if folder.exists():
        shutil.rmtree(folder)


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False
