"""Uninstall a Helm release, or take only Helm's records of it away when it passes to another owner.

`ownership`, `publisher` and `stacks adopt` call this.
"""

import base64
import gzip
import json
import math
import re
import subprocess
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bridge.kube.api import Api, Manifest, Ref, WritingApi
from bridge.kube.errors import Blocked, KubeError
from bridge.kube.target import HelmRelease
from bridge.toolchain import HELM, require

_HELM = re.compile(r"helm$|terraform-provider-helm")
"""A field's manager is named after the program that Helm ran in."""
_SHELVED = "gitops-bridge-shelved"
"""In place of `helm`, as a record's owner. Helm then does not see it."""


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


def records(api: Api, namespace: str, release: str, owner: str = "helm") -> list[Manifest]:
    return api.find("v1", "Secret", namespace, f"owner={owner},name={release}")


def installed(api: Api, release: HelmRelease) -> dict[str, Any] | None:
    """Helm's newest record, shelved or not. It has the release's `manifest`, and its status in `info`."""
    found = [
        each for owner in ("helm", _SHELVED) for each in records(api, release.namespace, release.name, owner)
    ]
    if not found:
        return None
    newest = max(found, key=lambda each: int(each["metadata"]["labels"]["version"]))
    # Helm encodes it once, and a Secret's data is encoded again.
    return dict(json.loads(gzip.decompress(base64.b64decode(base64.b64decode(newest["data"]["release"])))))


def shelve(api: WritingApi, release: HelmRelease) -> None:
    """As `forget`, but `unshelve` gives Helm the release back."""
    _relabel(api, release, "helm", _SHELVED)


def unshelve(api: WritingApi, release: HelmRelease) -> None:
    _relabel(api, release, _SHELVED, "helm")


def discard_shelved(api: WritingApi, release: HelmRelease) -> None:
    for record in records(api, release.namespace, release.name, _SHELVED):
        api.delete(Ref.of(record))


def disown(api: WritingApi, ref: Ref, attempts: int = 5) -> None:
    """End Helm's claim on an object's fields. It would keep every field that the new owner drops."""
    metadata = live["metadata"] if (live := api.get(ref)) else {}
    managers = metadata.get("managedFields", [])
    others = [each for each in managers if each["operation"] != "Update" or not _HELM.match(each["manager"])]
    if not others or others == managers:
        return
    try:
        api.patch(
            ref, {"metadata": {"managedFields": others, "resourceVersion": metadata["resourceVersion"]}}
        )
    except KubeError as error:
        if error.status != HTTPStatus.CONFLICT or attempts == 1:
            raise
        disown(api, ref, attempts - 1)  # A controller wrote to it in between.


def _relabel(api: WritingApi, release: HelmRelease, before: str, after: str) -> None:
    for record in records(api, release.namespace, release.name, before):
        api.patch(Ref.of(record), {"metadata": {"labels": {"owner": after}}})
