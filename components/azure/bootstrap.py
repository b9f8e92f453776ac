"""The last thing that Terraform puts in an OpenShift cluster: the GitOps operator."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from bridge import TerraformModule
from components.azure.checks import engine_problems
from components.azure.cluster import AroCluster
from components.azure.modules import MODULES, as_text
from components.azure.settings import GITOPS_NAMESPACE, AroSettings
from components.catalog.checks import refuse
from components.gitops.helm import installation
from components.gitops.settings import GitOpsSettings


class OpenShiftGitOps(pulumi.ComponentResource):
    """Subscribes to the OpenShift GitOps operator, and is done once Argo CD's CRDs and namespace exist.

    It takes the place of `GitOpsBootstrap`. Deleting it leaves the operator running. Give `Handoff` its
    `gitops`: the same settings, with the operator's namespace.
    """

    gitops: GitOpsSettings
    resources: Sequence[pulumi.Resource]

    def __init__(
        self,
        name: str,
        *,
        cluster: AroCluster,
        gitops: GitOpsSettings | Mapping[str, Any] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        gitops = GitOpsSettings.model_validate(gitops or {"rootApp": False})
        refuse(name, engine_problems(gitops))
        super().__init__("gitops-bridge:azure:OpenShiftGitOps", name, None, opts)
        self.gitops = gitops.model_copy(update={"namespace": gitops.namespace or GITOPS_NAMESPACE})
        self.resources = []
        if gitops.install:
            operator = (cluster.azure.aro or AroSettings()).gitops_operator
            module = TerraformModule(
                f"{name}.bootstrap",
                source=MODULES / "bootstrap",
                vars={
                    "reach": as_text(cluster.connection),
                    "channel": operator.channel,
                    "catalog_source": operator.source,
                },
                providers={"helm": cluster.connection.helm_provider()},
                allow_kubernetes=True,
                on_delete="forget",
                protect=gitops.bootstrap.protect,
                imports=gitops.bootstrap.imports,
                _spec={"installs": installation("argocd", GITOPS_NAMESPACE, cluster.connection)},
                opts=pulumi.ResourceOptions(parent=self, depends_on=list(cluster.resources)),
            )
            self.resources = [module]
        self.register_outputs({})
