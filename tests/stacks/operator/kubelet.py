"""Stands in for the kubelet, which the sandbox lacks. Kubernetes' own Job controller makes the pods.

A pod is either run, with its real command, variables and volumes, or ended with a given report.
There is no container: mount paths are moved under a temporary folder. Only its processes are its own.
"""

import base64
import json
import os
import shutil
import signal
import subprocess
import sysconfig
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
import requests

from bridge.toolchain import PULUMI, TOFU, require
from stacks.operator.protocol import Report

Manifest = dict[str, Any]


@cache
def own_processes() -> list[str]:
    """The start of a command that sees no other process, as in a pod. Empty where that is not allowed.

    A Job leaves a lock alone while it sees a tofu that might hold it, such as another test's.
    """
    words = ["unshare", "--user", "--map-current-user", "--pid", "--fork", "--mount-proc"]
    return (
        words
        if shutil.which("unshare") and not subprocess.call([*words, "true"], stderr=subprocess.DEVNULL)
        else []
    )


class Admin:
    """The API as its administrator. kubectl is too slow to poll with."""

    def __init__(self, endpoint: str, kubeconfig: Path, ca_file: Path) -> None:
        self.endpoint = endpoint
        self._session = requests.Session()
        self._session.trust_env, self._session.verify = False, str(ca_file)
        self._token = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"]

    def send(self, method: str, path: str, body: object = None, token: str = "") -> requests.Response:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Content-Type": kind, "Authorization": f"Bearer {token or self._token}"}
        data = None if body is None else json.dumps(body)
        return self._session.request(method, self.endpoint + path, data=data, headers=headers, timeout=120)

    def call(self, method: str, path: str, body: object = None) -> Any:
        """None for what is not there."""
        reply = self.send(method, path, body)
        assert reply.ok or reply.status_code == 404, reply.text
        return reply.json() if reply.ok else None

    def token(self, namespace: str, account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return str(self.call("POST", path, {"spec": {"expirationSeconds": 7200}})["status"]["token"])

    def data(self, plural: str, namespace: str, name: str) -> dict[str, str] | None:
        found = self.call("GET", f"/api/v1/namespaces/{namespace}/{plural}/{name}")
        if found is None or plural == "configmaps":
            return found and found.get("data", {})
        return {key: base64.b64decode(value).decode() for key, value in found.get("data", {}).items()}


class Pod:
    def __init__(self, admin: Admin, manifest: Manifest) -> None:
        self.admin, self.manifest = admin, manifest
        self.namespace, self.name = manifest["metadata"]["namespace"], manifest["metadata"]["name"]
        self.path = f"/api/v1/namespaces/{self.namespace}/pods/{self.name}"
        self.job = manifest["metadata"]["labels"]["job-name"]
        self.container = manifest["spec"]["containers"][0]
        self.action = self.container["command"][3]
        self.order = json.loads(manifest["metadata"]["annotations"]["stacks.gitops-bridge.io/order"])

    def mark_running(self) -> "Pod":
        self.admin.call(
            "POST", f"{self.path}/binding", {"metadata": {"name": self.name}, "target": {"name": "n"}}
        )
        self._set("Running", {"running": {}})
        return self

    def mark_waiting(self, reason: str) -> None:
        self._set("Pending", {"waiting": {"reason": reason}})

    def report(self, result: Any = "changed", **fields: Any) -> None:
        report = Report(result=result, **{"message": result, **fields})
        self.end(int(result == "failed"), report.encoded().decode())

    def end(self, status: int, message: str = "", reason: str = "Error") -> None:
        ended = {"exitCode": status, "reason": reason if status else "Completed", "message": message}
        pod = self._set("Failed" if status else "Succeeded", {"terminated": ended})
        if pod and pod["metadata"].get("deletionTimestamp"):
            self.admin.call("DELETE", self.path, {"gracePeriodSeconds": 0})

    def mounts_are_ready(self) -> bool:
        sources = (each for volume in self.manifest["spec"]["volumes"] for each in self._sources(volume))
        return all(self._files(each) is not None for each in sources)

    def start(self, root: Path) -> "Pod":
        self.root = root
        volumes = {each["name"]: each for each in self.manifest["spec"]["volumes"]}
        for mount in self.container["volumeMounts"]:
            folder = Path(self._moved(mount["mountPath"]))
            folder.mkdir(parents=True)
            for source in self._sources(volumes[mount["name"]]):
                for name, text in (self._files(source) or {}).items():
                    (folder / name).write_text(text)
        self._message = Path(self._moved(self.container["terminationMessagePath"]))
        self._message.touch()
        self.mark_running()
        with (root / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*own_processes(), *map(self._moved, self.container["command"])],
                env=self._environ(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def stop(self) -> None:
        """As when its Job is deleted, or its node is drained."""
        started = psutil.Process(self.process.pid)
        (started.children()[0] if own_processes() else started).send_signal(signal.SIGTERM)

    def kill(self) -> None:
        """As when it runs out of memory: all of its processes go at once."""
        everything = [psutil.Process(self.process.pid), *psutil.Process(self.process.pid).children(True)]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for each in everything:
                with suppress(psutil.NoSuchProcess):
                    each.send_signal(number)
        self.process.wait()
        self.end(137, reason="OOMKilled")

    def wait(self) -> str:
        """Its log."""
        self.end(self.process.wait(timeout=900), self._message.read_text()[:4096])
        log = (self.root / "log").read_text()
        assert "Traceback" not in log, log
        return log

    def _moved(self, text: str) -> str:
        return f"{self.root}{text}" if text == "/tmp" or f"{text}/".startswith("/stacks/") else text

    def _environ(self) -> dict[str, str]:
        tools = [sysconfig.get_path("scripts"), *(str(require(each).parent) for each in (PULUMI, TOFU))]
        server = urlsplit(self.admin.endpoint)
        environ = {
            "PATH": os.pathsep.join([*tools, os.defpath]),
            "TMPDIR": self._moved("/tmp"),
            "KUBERNETES_SERVICE_HOST": str(server.hostname),
            "KUBERNETES_SERVICE_PORT": str(server.port),
        }
        for each in self.container.get("envFrom", ()):
            environ |= self.admin.data("secrets", self.namespace, each["secretRef"]["name"]) or {}
        return environ | {each["name"]: self._moved(each["value"]) for each in self.container["env"]}

    def _sources(self, volume: Manifest) -> list[Manifest]:
        return list(volume.get("projected", {}).get("sources", ()))

    def _files(self, source: Manifest) -> dict[str, str] | None:
        """None while an object that it needs is missing."""
        ((kind, settings),) = source.items()
        if kind == "downwardAPI":
            annotations = self.manifest["metadata"]["annotations"]
            return {
                each["path"]: annotations[each["fieldRef"]["fieldPath"].split("'")[1]]
                for each in settings["items"]
            }
        if kind == "serviceAccountToken":
            return {
                settings["path"]: self.admin.token(self.namespace, self.manifest["spec"]["serviceAccount"])
            }
        data = self.admin.data(f"{kind.lower()}s", self.namespace, settings["name"])
        return {} if data is None and settings.get("optional") else data

    def _set(self, phase: str, state: Manifest) -> Any:
        ready = phase == "Running"
        status = {"name": self.container["name"], "state": state, "ready": ready, "image": "", "imageID": ""}
        conditions = [{"type": "Ready", "status": str(ready)}]
        changes = {
            "phase": phase,
            "conditions": conditions,
            "containerStatuses": [status | {"restartCount": 0}],
        }
        return self.admin.call("PATCH", f"{self.path}/status", {"status": changes})
