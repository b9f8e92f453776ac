"""The summary that `stacks up` prints: the handoff's values, and the kubectl commands that show them."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from gitops.paths import leaves
from gitops.render.argocd import SECRET_TYPE
from stacks.config import ClusterConfig


def handed_over(cluster: ClusterConfig, outputs: Mapping[str, str], values_file: Path) -> Iterator[str]:
    document, where = json.loads(outputs["handoff"]), json.loads(outputs["gitops"])
    values = {
        ".".join(keys): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for keys, value in leaves(document)
        if keys[0] != "schemaVersion" and value not in ({}, [])
    }
    width = max(map(len, values))
    yield ""
    yield "Handed over:"
    yield from (f"  {path:<{width}}  {value}" for path, value in values.items())
    yield ""
    yield f"Values file: {os.path.relpath(values_file)}"
    if not cluster.has_api:
        return
    namespace = where["namespace"]
    yield "To look at it:"
    if cluster.sandbox:
        yield '  eval "$(stacks sandbox env)"'
    else:
        care = "  # This file will hold a credential." * bool(where["connection"].get("credentials"))
        yield f"  export KUBECONFIG=.stacks/kubeconfig; stacks kubeconfig {cluster.name} > $KUBECONFIG{care}"
    yield f"  kubectl -n {namespace} get configmap {where['config_map']} -o yaml"
    if where["engine"] == "argocd" and not where["hub"]:
        yield f"  kubectl -n {namespace} get secrets -l {SECRET_TYPE}=cluster --show-labels"
        yield f"  kubectl -n {namespace} get applications"
    if cluster.sandbox:
        yield "This is the sandbox: the cloud is an emulator, public charts are stand-ins, and no pod runs."
