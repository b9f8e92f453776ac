"""What Terraform's providers cannot do in a cluster: wait for an operator, and pass on a credential."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.kube import credentials
from bridge.kube.api import Api, Ref, WritingApi
from bridge.kube.connection import Connection
from bridge.kube.errors import Unreachable
from bridge.kube.target import ARGO
from bridge.run import PROJECT_DIR_VARIABLE
from components.azure.command.cluster import kubeconfig
from components.azure.settings import GITOPS_NAMESPACE

_OPERATOR = "openshift-gitops-operator"
_MACHINES = "machine.openshift.io"
_PER_MACHINE_SET = ("metadata", "zone", "vmSize", "spotVMOptions")
_UNTRUSTED = (
    "A cluster on a domain of your own starts with a certificate that no public CA has signed: "
    "give its CA as access.caFile."
)
_UNDELEGATED = (
    "If it is in a new dnsZone, delegate that to the name servers that `az network dns zone show` lists."
)


def connect(connection: str) -> WritingApi:
    return WritingApi(
        Connection(**json.loads(connection)), os.environ, Path(os.environ.get(PROJECT_DIR_VARIABLE, "."))
    )


def wait_for_api(api: Api, seconds: float) -> None:
    silence = f"{api.server} serves no namespaces."
    _wait(seconds, lambda: None if api.serves("v1", "Namespace") else silence, advice=_UNDELEGATED)


def wait_for_gitops(api: Api, seconds: float) -> None:
    def lacking() -> str | None:
        kinds = [
            kind for kind in ("Application", "ApplicationSet", "AppProject") if not api.serves(ARGO, kind)
        ]
        if not kinds and api.get(Ref("v1", "ConfigMap", GITOPS_NAMESPACE, "argocd-cm")):
            return None
        subscription = (
            api.get(Ref("operators.coreos.com/v1alpha1", "Subscription", _OPERATOR, _OPERATOR)) or {}
        )
        conditions = subscription.get("status", {}).get("conditions", ())
        said = [each.get("message") or each["type"] for each in conditions if each["status"] == "True"]
        what = f"its CRDs ({', '.join(kinds)})" if kinds else f"Argo CD in {GITOPS_NAMESPACE}"
        hint = "A cluster has Red Hat's catalog only if it has a pull secret."
        return f"the OpenShift GitOps operator has not brought {what}. {' '.join(said) or hint}"

    _wait(seconds, lacking)


def workers(api: Api) -> dict[str, Any]:
    """From the installer's MachineSets. Others may have images, subnets or load balancers of their own."""
    infrastructure = api.get(Ref("config.openshift.io/v1", "Infrastructure", None, "cluster")) or {}
    name = infrastructure.get("status", {}).get("infrastructureName")
    found = api.find(f"{_MACHINES}/v1beta1", "MachineSet", "openshift-machine-api", "!gitops-bridge/pool")
    specs = [
        each["spec"]["template"]["spec"]["providerSpec"]["value"]
        for each in sorted(found, key=lambda each: each["metadata"]["name"])
        if each["metadata"]["name"].startswith(f"{name}-worker")
    ]
    if not specs:
        raise BridgeError(
            f"{api.server} has none of the installer's worker MachineSets, on which pools are modelled. "
            "Keep one, if need be with no replicas."
        )
    return {
        "infrastructureName": name,
        "zones": sorted({each["zone"] for each in specs if each.get("zone")}),
        "providerSpec": {
            key: value for key, value in specs[0].items() if value and key not in _PER_MACHINE_SET
        },
    }


def import_into_hub(api: Api, hub: WritingApi, name: str) -> None:
    """As a kubeconfig, so that the hub verifies the cluster's certificate too."""
    user = credentials.fetch(api.kubeconfig["users"][0]["user"], api.cluster, os.environ, Path()).user
    server = {key: value for key, value in api.cluster.items() if key != "proxy-url"}
    hub.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "auto-import-secret", "namespace": name},
            "type": "Opaque",
            "stringData": {"autoImportRetry": "5", "kubeconfig": kubeconfig(name, server, dict(user))},
        }
    )


def _wait(seconds: float, obstacle: Callable[[], str | None], advice: str = "") -> None:
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = obstacle()
        except Unreachable as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise BridgeError(f"{error}. {_UNTRUSTED}") from None
            found = str(error)
        if found is None:
            return
        if time.monotonic() > deadline:
            raise BridgeError(f"after {seconds:.0f} s, {found}\n{advice}".rstrip())
        time.sleep(2)
