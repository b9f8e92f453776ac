"""The operator, installed from its chart, with the controller as a process under its own service account."""

import base64
import json
import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import requests
import yaml

from stacks.operator.resource import API_VERSION, GROUP, KIND, PLURAL, RUN_NOW_ANNOTATION, STACK_LABEL
from stacks.sandbox.kubernetes import kubeconfig
from tests.stacks.operator.kubelet import Admin, Manifest, Pod
from tests.support.programs import run
from tests.support.sandbox import Kube, free_port, wait_for

SYSTEM, NAME, ACCOUNT = "stacks-system", "stacks-operator", "runner"
IMAGE = "example.com/stacks:test"


def stacks(*arguments: str | Path) -> str:
    return run(sys.executable, "-m", "stacks", *arguments, env=os.environ)


class Operator:
    def __init__(self, kube: Kube, folder: Path, namespace: str) -> None:
        self.kube, self.folder, self.namespace = kube, folder, namespace
        self.ca = base64.b64decode(kube.ca_data).decode()
        (folder / "ca.crt").write_text(self.ca)
        self.admin = Admin(kube.endpoint, kube.kubeconfig, folder / "ca.crt")
        self.log = folder / "controller.log"
        self.stacks_path = f"/apis/{API_VERSION}/namespaces/{namespace}/{PLURAL}"
        self.jobs_path = f"/apis/batch/v1/namespaces/{namespace}/jobs"
        self.core_path = f"/api/v1/namespaces/{namespace}"
        self._taken: set[str] = set()

    def install(self, grant: Mapping[str, Any], **values: Any) -> None:
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        for name in (self.namespace, SYSTEM):
            self.admin.send("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": restricted}})
        self.put("serviceaccounts", ACCOUNT)
        self.put("configmaps", "kube-root-ca.crt", data={"ca.crt": self.ca})
        file = self.folder / "values.yaml"
        grants = {self.namespace: {"serviceAccounts": [ACCOUNT], **grant}}
        file.write_text(json.dumps({"image": IMAGE, "namespaces": grants, **values}))
        rendered = stacks("operator", "manifests", "-f", file)
        self.manifests = {
            (each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(rendered)
        }
        strictly = ("--server-side", "--force-conflicts", "--warnings-as-errors", "--filename=-")
        self.kube.kubectl("apply", *strictly, stdin=rendered)
        self.token = self.admin.token(SYSTEM, NAME)
        wait_for(lambda: self.admin.send("GET", self.stacks_path, token=self.token).ok, "the CRD and RBAC")

    def start(self, **environ: str) -> subprocess.Popen[bytes]:
        """The Deployment's command, with the settings of its ConfigMap and the token of its account."""
        settings, config = self.folder / "settings.yaml", self.folder / "kubeconfig"
        settings.write_text(self.manifests["ConfigMap", NAME]["data"]["settings.yaml"])
        server = {"server": self.kube.endpoint, "certificate-authority-data": self.kube.ca_data}
        config.write_text(json.dumps(kubeconfig({"test": server}, {"token": self.token})))
        command = self.manifests["Deployment", NAME]["spec"]["template"]["spec"]["containers"][0]["command"]
        command = [
            each.replace("/etc/stacks", str(self.folder)).replace("$(POD_IP)", "127.0.0.1")
            for each in command
        ]
        self.metrics_port, self.health_port = free_port(), free_port()
        command += [
            f"--kubeconfig={config}",
            f"--metrics-port={self.metrics_port}",
            f"--health-port={self.health_port}",
        ]
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, env={"PATH": path, **environ}, stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or self._answers(), "the controller")
        assert self.process.poll() is None, self.log.read_text()
        return self.process

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(timeout=60) == 0, self.log.read_text()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def metrics(self) -> str:
        return self._local(self.metrics_port, "metrics").text

    def put(self, plural: str, name: str, **fields: Any) -> None:
        manifest = {"metadata": {"name": name}, **fields}
        if self.admin.send("POST", f"{self.core_path}/{plural}", manifest).status_code == 409:
            self.admin.call("PUT", f"{self.core_path}/{plural}/{name}", manifest)

    def secret(self, name: str) -> dict[str, str] | None:
        return self.admin.data("secrets", self.namespace, name)

    def submit(self, name: str, **spec: Any) -> requests.Response:
        manifest = {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}
        return self.admin.send("POST", f"{self.stacks_path}?fieldValidation=Strict", manifest)

    def create(self, name: str, **spec: Any) -> None:
        reply = self.submit(name, **spec)
        assert reply.ok, reply.text

    def edit(self, name: str, **spec: Any) -> None:
        self.admin.call("PATCH", f"{self.stacks_path}/{name}", {"spec": spec})

    def run_now(self, name: str) -> None:
        annotations = {RUN_NOW_ANNOTATION: str(time.time())}
        self.admin.call("PATCH", f"{self.stacks_path}/{name}", {"metadata": {"annotations": annotations}})

    def delete(self, name: str, propagation: str = "Background") -> None:
        self.admin.call("DELETE", f"{self.stacks_path}/{name}", {"propagationPolicy": propagation})

    def get(self, name: str) -> Any:
        return self.admin.call("GET", f"{self.stacks_path}/{name}")

    def reaches(self, name: str, reason: str) -> Manifest:
        """Its status, once that is of the current spec and Ready has this reason."""

        def reached() -> Manifest:
            stack = self.get(name)
            status = stack["status"]
            current = status["observedGeneration"] == stack["metadata"]["generation"]
            if not current or status["conditions"][0]["reason"] != reason:
                raise LookupError(status)
            return dict(status)

        return wait_for(reached, f"{name} to be {reason}", 90)

    def result_of(self, pod: Pod) -> Manifest:
        """The status that records this pod's run."""

        def recorded() -> Manifest | None:
            status = self.get(pod.order["name"])["status"]
            return dict(status) if status["lastRun"]["job"] == pod.job else None

        return wait_for(recorded, f"the result of {pod.job}", 90)

    def jobs(self, name: str | None = None) -> list[str]:
        selector = f"{STACK_LABEL}={name}" if name else STACK_LABEL
        found = self.admin.call("GET", f"{self.jobs_path}?labelSelector={selector}")["items"]
        return [each["metadata"]["name"] for each in found]

    def pods(self, query: str = "") -> list[Pod]:
        return [
            Pod(self.admin, each)
            for each in self.admin.call("GET", f"{self.core_path}/pods?{query}")["items"]
        ]

    def next_pod(self, name: str | None = None) -> Pod:
        def found() -> Pod | None:
            pods = self.pods(f"labelSelector={STACK_LABEL}" + (f"={name}" if name else ""))
            return next(
                (each for each in pods if each.name not in self._taken and each.mounts_are_ready()), None
            )

        pod = wait_for(found, f"a pod of {name}", 90)
        self._taken.add(pod.name)
        return pod

    def events(self, name: str) -> list[str]:
        found = self.admin.call("GET", f"{self.core_path}/events?fieldSelector=involvedObject.name={name}")
        return [
            each["reason"]
            for each in sorted(found["items"], key=lambda e: int(e["metadata"]["resourceVersion"]))
        ]

    def clear(self) -> None:
        for stack in (self.admin.call("GET", self.stacks_path) or {}).get("items", ()):
            self.edit(stack["metadata"]["name"], destroyOnDeletion=False, suspend=True)
            self.delete(stack["metadata"]["name"])
        for pod in self.pods("fieldSelector=status.phase=Running"):
            pod.end(1)
        self.admin.call("DELETE", f"{self.jobs_path}?propagationPolicy=Background")
        wait_for(
            lambda: not (self.admin.call("GET", self.stacks_path) or {}).get("items"), f"no {GROUP} objects"
        )

    def _answers(self) -> bool:
        try:
            return self._local(self.health_port, "healthz").ok
        except requests.ConnectionError:
            return False

    def _local(self, port: int, path: str) -> requests.Response:
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{port}/{path}", timeout=60)
