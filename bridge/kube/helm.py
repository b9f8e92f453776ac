"""Uninstall a Helm release, or delete only Helm's release Secrets when it passes to another owner.

`ownership` and `publisher` call this.
"""

import json
import math
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.errors import Blocked
from bridge.kube.target import HelmRelease
from bridge.toolchain import HELM, require


def forget(api: WritingApi, release: HelmRelease) -> None:
    """Leave the release's objects running, with nothing for a later `helm uninstall` to find."""
    for record in records(api, release.namespace, release.name):
        api.delete(Ref.of(record))


def uninstall(api: WritingApi, release: HelmRelease, seconds: float) -> None:
    if not records(api, release.namespace, release.name):
        return
    with TemporaryDirectory() as private:
        kubeconfig = Path(private, "kubeconfig")
        kubeconfig.write_text(json.dumps(api.kubeconfig), encoding="utf-8")
        flags = [f"--namespace={release.namespace}", f"--kubeconfig={kubeconfig}", "--wait"]
        reply = subprocess.run(
            [require(HELM), "uninstall", release.name, *flags, f"--timeout={math.ceil(seconds) or 1}s"],
            # HELM_KUBEAPISERVER and its like would beat the kubeconfig.
            env={key: value for key, value in api.environ.items() if not key.startswith("HELM_")},
            capture_output=True,
            text=True,
            check=False,
        )
    if reply.returncode:
        raise Blocked(f"could not uninstall the Helm release {release.name}: {reply.stderr.strip()}")


def records(api: Api, namespace: str, release: str) -> list[Manifest]:
    return api.find("v1", "Secret", namespace, f"owner=helm,name={release}")
