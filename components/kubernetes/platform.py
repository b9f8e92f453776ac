"""The `kubernetes:` section of stacks.yaml, as a `Platform`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from bridge.errors import Problem
from bridge.kube.connection import Connection
from components.kubernetes.settings import KubernetesSettings
from components.platform import BuildContext, ClusterEntry, DeclaredCluster, Platform


class KubernetesPlatform(Platform):
    has_api = True

    def __init__(self, entry: ClusterEntry, kubernetes: KubernetesSettings) -> None:
        super().__init__(entry)
        self.kubernetes = kubernetes

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        for key in () if self.entry.sandbox else ("kubeconfig", "context"):
            if getattr(self.kubernetes, key) is None:
                yield Problem(("kubernetes",), f"{key} is required: the ambient one is never used.")
        yield from super().problems(fleet)

    def configured_connection(self, project_dir: Path) -> Connection | None:
        return Connection(
            kubeconfig=self.kubernetes.kubeconfig,
            context=self.kubernetes.context,
            proxy_url=self.entry.proxy_url,
            ca_data=self.entry.ca_data(project_dir),
        )

    def build(self, context: BuildContext) -> DeclaredCluster:
        from components.gitops import PlainCluster

        connection = context.sandbox_connection or self.configured_connection(context.project_dir)
        return self.with_chart_addons(PlainCluster(self.entry.id, connection), context)
