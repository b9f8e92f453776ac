"""The `kubernetes:` section of stacks.yaml, as a `Platform`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from bridge.errors import Problem
from bridge.kube.connection import Connection
from bridge.settings import Deferred
from components.kubernetes.checks import kubernetes_problems
from components.kubernetes.settings import KubernetesSettings
from components.platform import BuildContext, ClusterEntry, DeclaredCluster, Platform


class KubernetesPlatform(Platform):
    has_api = True

    def __init__(self, entry: ClusterEntry, kubernetes: KubernetesSettings) -> None:
        super().__init__(entry)
        self.kubernetes = kubernetes

    @property
    def credential_outputs(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for each in self.kubernetes.credentials.values():
            match each.lone_keys if isinstance(each, Deferred) else ():
                case ("modules", module, output, *_):
                    found.setdefault(str(module), []).append(str(output))
        return found

    def problems(self, fleet: Mapping[str, Platform]) -> Iterable[Problem]:
        yield from kubernetes_problems(self.kubernetes, sandbox=self.entry.sandbox)
        yield from super().problems(fleet)
        name = self.entry.name
        spokes = [
            key for key, each in fleet.items() if name in {each.entry.gitops.hub, *each.upstream} - {key}
        ]
        if spokes and self.credential_outputs:
            yield Problem(
                ("kubernetes",),
                f"this is the hub of {spokes[0]}, whose run cannot read the outputs of a module here. "
                "Sign in with tokenCommand, or with a credential from secretEnv.",
            )

    def configured_connection(self, project_dir: Path) -> Connection | None:
        settings = self.kubernetes
        if settings.kubeconfig is None:
            return None
        return Connection(
            kubeconfig=settings.kubeconfig,
            context=settings.context,
            proxy_url=self.entry.proxy_url,
            ca_data=self.entry.ca_data(project_dir),
        )

    def build(self, context: BuildContext) -> DeclaredCluster:
        from components.gitops import PlainCluster
        from components.kubernetes.connection import connection

        assert isinstance(context.as_written, KubernetesPlatform)
        way = context.sandbox_connection or self.configured_connection(context.project_dir)
        way = way or connection(
            self.kubernetes,
            context.as_written.kubernetes,
            context,
            proxy_url=self.entry.proxy_url,
            ca_data=self.entry.ca_data(context.project_dir),
        )
        # Everything in the cluster comes after the modules that make it, and goes before them.
        cluster = PlainCluster(self.entry.id, way, list(context.earlier_modules.values()))
        declared = self.with_chart_addons(cluster, context)
        if not way.credentials:
            return declared
        return replace(declared, program_connection=replace(way, credentials=self.kubernetes.credentials))
