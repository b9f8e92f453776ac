"""Find a GitOps engine that is in a cluster already, however it was installed."""

from typing import Any, Literal

from bridge.changes import Record
from bridge.errors import Refused
from bridge.kube.api import Api
from bridge.kube.connection import Connection
from bridge.plugin.call import Call

_SIGNS = {
    "argocd": ("Argo CD", "v1", "ConfigMap", "app.kubernetes.io/part-of=argocd"),
    "flux": ("Flux", "apps/v1", "Deployment", "app.kubernetes.io/part-of=flux"),
}


class Installation(Record):
    """An engine that a module is about to install."""

    engine: Literal["argocd", "flux"]
    connection: dict[str, Any]
    namespace: str | None = None
    """If the user chose one. Then an engine in another namespace is taken for a neighbour."""

    def refuse_a_second(self, call: Call) -> None:
        title, api_version, kind, selector = _SIGNS[self.engine]
        api = Api(Connection(**self.connection), call.environ, call.project_dir)
        found = {each["metadata"]["namespace"] for each in api.find(api_version, kind, None, selector)}
        if self.namespace and self.namespace not in found:
            for namespace in sorted(found):
                call.warn(f"this installs a second {title}, beside the one in the namespace {namespace}.")
        elif found:
            namespace = self.namespace or min(found)
            raise Refused(
                f"{title} is in the namespace {namespace} already, and was not installed from this state. "
                f"To use it as it is, set `gitops: {{install: false, namespace: {namespace}}}`."
            )
