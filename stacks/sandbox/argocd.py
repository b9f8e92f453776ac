"""The service that does the kubelet's part for Argo CD: while its chart is installed, its controllers run."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stacks.sandbox import kubernetes, linux
from stacks.sandbox.home import LOOPBACK, Home, remove_tree

APPLICATION_CONTROLLER = "argocd-application-controller"
NAMES = (
    APPLICATION_CONTROLLER,
    "argocd-applicationset-controller",
    "argocd-repo-server",
    "argocd-k8s-auth",
    "argocd",
)
SETTINGS = "/api/v1/configmaps?labelSelector=app.kubernetes.io/part-of=argocd"
KINDS = "/apis/argoproj.io/v1alpha1"
PARAMETER_PREFIXES = {
    "controller": "ARGOCD_APPLICATION_CONTROLLER",
    "applicationsetcontroller": "ARGOCD_APPLICATIONSET_CONTROLLER",
    "reposerver": "ARGOCD_REPO_SERVER",
}


@dataclass(frozen=True)
class Installation:
    namespace: str
    parameters: dict[str, str]

    def variables(self) -> dict[str, str]:
        """argocd-cmd-params-cm, as it reaches the real pods."""
        found = {}
        for key, value in self.parameters.items():
            component, _, setting = key.partition(".")
            if prefix := PARAMETER_PREFIXES.get(component):
                found[re.sub(r"\W", "_", f"{prefix}_{setting}").upper()] = value
        return found


@dataclass(frozen=True)
class ArgoCd:
    home: Home
    cluster: str
    redis: Path

    @property
    def folder(self) -> Path:
        return self.home.cluster(self.cluster) / "argocd"

    def prepare(self, argocd: Path, helm: Path, kustomize: Path) -> None:
        remove_tree(self.folder)
        for name in ("bin", "tmp", "tls", "ssh", "plugins"):
            (self.folder / name).mkdir(parents=True)
        # One binary holds every component, and goes by the name that it is called under.
        for name, program in {"helm": helm, "kustomize": kustomize, **dict.fromkeys(NAMES, argocd)}.items():
            (self.folder / "bin" / name).symlink_to(program)
        os.chdir(self.folder)

    def keep_running(self) -> None:
        current: Installation | None = None
        processes: dict[str, subprocess.Popen[bytes]] = {}
        while True:
            listed = json.loads(kubernetes.call(self.home, self.cluster, SETTINGS) or "{}")
            wanted = self.installation(listed["items"], current) if listed else current
            if wanted != current:
                for process in processes.values():
                    process.kill()
                    process.wait()
                current, processes = wanted, {}
            if current:
                for name, command in self.commands().items():
                    if name not in processes or processes[name].poll() is not None:
                        processes[name] = self.start(name, command, current)
            # Its CRDs may come after its settings, and are not watched.
            is_settled = listed and (current or not listed["items"])
            version = listed["metadata"]["resourceVersion"] if is_settled else None
            if not (version and kubernetes.await_change(self.home, self.cluster, SETTINGS, version, 5)):
                time.sleep(0.3)

    def installation(self, settings: list[Any], last_seen: Installation | None) -> Installation | None:
        maps = {item["metadata"]["name"]: item for item in settings}
        if "argocd-cm" not in maps or not (last_seen or self.has_its_kinds()):
            return None
        parameters = maps.get("argocd-cmd-params-cm", {}).get("data", {})
        return Installation(maps["argocd-cm"]["metadata"]["namespace"], parameters)

    def has_its_kinds(self) -> bool:
        served = json.loads(kubernetes.call(self.home, self.cluster, KINDS) or "{}").get("resources", [])
        return {"Application", "ApplicationSet", "AppProject"} <= {each["kind"] for each in served}

    def commands(self) -> dict[str, list[str]]:
        redis, repo_server = f"redis.{self.cluster}", f"argocd-repo-server.{self.cluster}"
        cache, any_port = f"--redis={self.home.address(redis)}", f"{LOOPBACK}:0"
        return {
            "redis": [
                str(self.redis),
                "--bind",
                LOOPBACK,
                "--port",
                str(self.home.port(redis)),
                "--save",
                "",
            ],
            "argocd-repo-server": [
                "bin/argocd-repo-server",
                cache,
                f"--address={LOOPBACK}",
                f"--port={self.home.port(repo_server)}",
                f"--metrics-address={LOOPBACK}",
                "--metrics-port=0",
                "--disable-tls",
                "--loglevel=warn",
                "--revision-cache-expiration=3s",
            ],
            APPLICATION_CONTROLLER: [
                f"bin/{APPLICATION_CONTROLLER}",
                cache,
                f"--repo-server={self.home.address(repo_server)}",
                "--repo-server-plaintext",
                f"--commit-server={any_port}",
                "--metrics-port=0",
                "--loglevel=warn",  # At info, each resync of each app adds kilobytes to the log.
                "--app-resync=20",
                "--app-resync-jitter=0",
            ],
            "argocd-applicationset-controller": [
                "bin/argocd-applicationset-controller",
                f"--argocd-repo-server={self.home.address(repo_server)}",
                "--repo-server-plaintext",
                f"--metrics-addr={any_port}",
                f"--probe-addr={any_port}",
                f"--webhook-addr={any_port}",
                "--enable-scm-providers=false",
            ],
        }

    def start(self, name: str, command: list[str], installation: Installation) -> subprocess.Popen[bytes]:
        def confine() -> None:
            linux.die_with_parent()
            # Its metrics port binds every interface, whatever it is told.
            if name == APPLICATION_CONTROLLER and linux.can_deafen():
                linux.deafen()

        kubernetes.write_kubeconfig(
            self.home, [self.cluster], self.folder / "kubeconfig", installation.namespace
        )
        with self.home.log(f"{name}.{self.cluster}").open("ab") as log:
            return subprocess.Popen(
                command, env=self.environment(installation), stdout=log, stderr=log, preexec_fn=confine
            )

    def environment(self, installation: Installation) -> dict[str, str]:
        return {
            **os.environ,
            **installation.variables(),
            "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder / "tmp"),
            "KUBECONFIG": str(self.folder / "kubeconfig"),
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_SYNC_WAVE_DELAY": "1",
            "ARGOCD_TLS_DATA_PATH": str(self.folder / "tls"),
            "ARGOCD_SSH_DATA_PATH": str(self.folder / "ssh"),
            "ARGOCD_PLUGINSOCKFILEPATH": str(self.folder / "plugins"),
            # A socket's path has at most 107 bytes, and a project's may have more.
            "ARGOCD_ASK_PASS_SOCK": f"/proc/{os.getpid()}/cwd/ask-pass.sock",
        }


if __name__ == "__main__":
    root, cluster_name, argocd_program, redis_program, helm_program, kustomize_program = sys.argv[1:]
    keeper = ArgoCd(Home(Path(root)), cluster_name, Path(redis_program))
    keeper.prepare(Path(argocd_program), Path(helm_program), Path(kustomize_program))
    keeper.keep_running()
