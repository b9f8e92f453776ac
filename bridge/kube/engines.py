"""Find a GitOps engine that is in a cluster already, however it was installed."""

from typing import Any, Literal

from bridge.changes import Record
from bridge.errors import Refused
from bridge.kube import helm
from bridge.kube.api import Api, Manifest, Ref
from bridge.kube.connection import Connection
from bridge.kube.errors import KubeError
from bridge.plugin.call import Call

_SIGNS = {
    "argocd": ("v1", "ConfigMap", "app.kubernetes.io/part-of=argocd"),
    "flux": ("apps/v1", "Deployment", "app.kubernetes.io/part-of=flux"),
}
_TITLES = {"argocd": "Argo CD", "flux": "Flux"}
_NEVER_INSTALLED = {"failed", "pending-install"}


def namespaces_of(engine: str, api: Api) -> list[str]:
    api_version, kind, selector = _SIGNS[engine]
    return sorted({each["metadata"]["namespace"] for each in api.find(api_version, kind, None, selector)})


def argocd_elsewhere(api: Api, namespace: str) -> str | None:
    """Another namespace that has an Argo CD, if this one has none."""
    if any(
        api.get(Ref("v1", "ConfigMap", namespace, each)) for each in ("argocd-cm", "argocd-cmd-params-cm")
    ):
        return None
    try:
        return next((each for each in namespaces_of("argocd", api) if each != namespace), None)
    except KubeError as error:
        if error.status != 403:  # Publishing needs no rights outside its own namespaces.
            raise
        return None


class Installation(Record):
    """An engine that a module is about to install."""

    engine: Literal["argocd", "flux"]
    connection: dict[str, Any]
    namespace: str | None = None
    """If the user chose one. Then an engine in another namespace is taken for a neighbour."""

    def api(self, call: Call) -> Api:
        return Api.of(call, Connection(**self.connection))

    def refuse_a_second(self, call: Call) -> None:
        title, found = _TITLES[self.engine], namespaces_of(self.engine, self.api(call))
        if self.namespace and self.namespace not in found:
            for namespace in found:
                call.warn(f"this installs a second {title}, beside the one in the namespace {namespace}.")
        elif found:
            namespace = self.namespace or found[0]
            raise Refused(
                f"{title} is in the namespace {namespace} already, and was not installed from this state. "
                f"To use it as it is, set `gitops: {{install: false, namespace: {namespace}}}`."
            )


def failed_install(api: Api, namespace: str, release: str) -> list[Manifest]:
    """Helm's records of a release that it never got to install. They keep it from trying again."""
    records = helm.records(api, namespace, release)
    return (
        records if {each["metadata"]["labels"].get("status") for each in records} <= _NEVER_INSTALLED else []
    )
