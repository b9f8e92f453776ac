"""List every key that a consumer can read in a handoff, for `stacks check` and the dropped-key guard.

`annotation K` and `label K` are on the cluster Secret, `key K` is in the ConfigMap, and `path P` is
in the values.
"""

from typing import Any, Literal

from gitops.paths import leaves
from gitops.render import argocd, config_maps
from gitops.spec import HandoffSpec

Source = Literal["annotation", "label", "key", "path"]


def key_name(source: Source, key: str) -> str:
    return f"{source} {key}"


def readable(handoff: HandoffSpec) -> dict[str, Any]:
    found: dict[str, Any] = {
        key_name("key", k): text for k, text in config_maps.handoff(handoff)["data"].items()
    }
    if handoff.engine == "argocd":
        metadata = argocd.cluster_secret(handoff)["metadata"]
        found |= {key_name("annotation", key): text for key, text in metadata["annotations"].items()}
        found |= {key_name("label", key): text for key, text in metadata["labels"].items()}
    for keys, _ in leaves(handoff.document):
        value: Any = handoff.document
        for depth, key in enumerate(keys, start=1):
            value = found[key_name("path", ".".join(keys[:depth]))] = value[key]
    return found
