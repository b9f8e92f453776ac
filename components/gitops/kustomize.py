"""What Argo CD can lay over a Kustomization, in the form of an Application's `source.kustomize`."""

from typing import Any

from pydantic.alias_generators import to_camel

from bridge.settings import Later, Settings


class Replicas(Settings):
    name: str
    count: Later[int]


class PatchTarget(Settings):
    group: str | None = None
    version: str | None = None
    kind: str | None = None
    name: str | None = None
    namespace: str | None = None
    label_selector: str | None = None
    annotation_selector: str | None = None


class Patch(Settings):
    patch: Later[str]
    """A strategic merge patch or a JSON patch, as text."""
    target: PatchTarget | None = None


class KustomizeSettings(Settings):
    """As in a kustomization.yaml, but that an image is text, such as `nginx=nginx:1.29`."""

    images: list[Later[str]] = []
    replicas: list[Replicas] = []
    patches: list[Patch] = []
    components: list[str] = []
    common_labels: dict[str, Later[str]] = {}
    common_annotations: dict[str, Later[str]] = {}
    name_prefix: Later[str] | None = None
    name_suffix: Later[str] | None = None
    namespace: str | None = None


def for_argo_cd(value: Any) -> Any:
    """Without what is empty, which Argo CD would drop, and then never find in what it has compared."""
    if isinstance(value, Settings):
        return {to_camel(name): for_argo_cd(each) for name, each in value if each not in (None, "", [], {})}
    return [for_argo_cd(each) for each in value] if isinstance(value, list) else value
