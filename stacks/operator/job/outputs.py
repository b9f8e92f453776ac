"""Write a run's outputs to the Secret of `writeOutputsToSecret`, and the pod's in-cluster kubeconfig."""

import base64
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bridge import Connection
from bridge.errors import BridgeError, Refused, did_you_mean
from bridge.files import write_atomically
from bridge.kube.api import Ref, WritingApi
from bridge.terraform.spec import Result
from bridge.values import reveal
from gitops.text import as_text
from stacks.config import ClusterConfig
from stacks.fleet.session import Session
from stacks.operator.protocol import Order, PodFiles
from stacks.operator.resource import API_VERSION, KIND, STACK_LABEL, OutputsSecret

OWN_CLUSTER = Connection(kubeconfig="~/.kube/in-cluster", context="in-cluster")
"""Not at the default path, so that nothing uses it unasked."""


def write_kubeconfig(files: PodFiles) -> None:
    host, port = (os.environ[f"KUBERNETES_SERVICE_{each}"] for each in ("HOST", "PORT"))
    server = f"https://{f'[{host}]' if ':' in host else host}:{port}"
    name = OWN_CLUSTER.context
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {
                "name": name,
                "cluster": {"server": server, "certificate-authority": str(files.given / "ca.crt")},
            }
        ],
        "users": [{"name": name, "user": {"tokenFile": str(files.given / "token")}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    }
    write_atomically(Path(str(OWN_CLUSTER.kubeconfig)).expanduser(), json.dumps(config).encode())


def write_outputs(session: Session, cluster: ClusterConfig, order: Order, wanted: OutputsSecret) -> None:
    values = _chosen(_available(session, cluster, prefixed=order.spec.module is None), wanted)
    api = WritingApi(OWN_CLUSTER, os.environ, session.config.dir)
    existing = api.get(Ref("v1", "Secret", order.namespace, wanted.name))
    if existing and existing["metadata"].get("labels", {}).get(STACK_LABEL) != order.name:
        raise Refused(
            f"the Secret {wanted.name} exists, and is not this ClusterStack's. Choose another name."
        )
    owner = {"apiVersion": API_VERSION, "kind": KIND, "name": order.name, "uid": order.uid}
    metadata = {
        "name": wanted.name,
        "namespace": order.namespace,
        "labels": {STACK_LABEL: order.name},
        # Infrastructure that outlives its ClusterStack still has apps that read this.
        "ownerReferences": [owner] if order.spec.destroy_on_deletion else [],
    }
    data = {key: base64.b64encode(as_text(value).encode()).decode() for key, value in values.items()}
    api.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "Opaque", "data": data})


def _available(session: Session, cluster: ClusterConfig, *, prefixed: bool) -> dict[str, Any]:
    checkpoint = session.stack(cluster).checkpoint(with_secrets=True)
    found = {"handoff.json": checkpoint.outputs.get("handoff")} if prefixed else {}
    for name, module in checkpoint.modules.items():
        if name in cluster.enabled_modules:
            outputs = reveal(Result.from_outputs(module.stored().outputs).outputs)
            found |= {f"{name}.{key}" if prefixed else key: value for key, value in outputs.items()}
    return found


def _chosen(available: Mapping[str, Any], wanted: OutputsSecret) -> dict[str, Any]:
    chosen = {}
    for entry in available if wanted.outputs is None else wanted.outputs:
        output, _, key = entry.partition(":")
        if output not in available:
            raise BridgeError(f'there is no output named "{output}".{did_you_mean(output, available)}')
        if available[output] is not None:
            chosen[key or output] = available[output]
    return chosen
