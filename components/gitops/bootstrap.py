"""The one Helm release that Terraform owns by default: the GitOps engine."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from components.gitops.engines import ARGO_SERVICE_ACCOUNTS, ENGINES
from components.gitops.helm import helm_release, installation
from components.gitops.settings import GitOpsSettings
from components.parts import Chart, Cluster


class GitOpsBootstrap(pulumi.ComponentResource):
    """Installs Argo CD or Flux, unless the settings say that it is there already. It refuses a second.

    Deleting it leaves the engine running, for apps that are not ours may depend on it.
    `role_arn` is the IAM role with which a hub's Argo CD assumes its spokes' roles.
    """

    resources: Sequence[pulumi.Resource]

    def __init__(
        self,
        name: str,
        *,
        cluster: Cluster,
        gitops: GitOpsSettings | Mapping[str, Any] | None = None,
        role_arn: pulumi.Input[str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("gitops-bridge:components:GitOpsBootstrap", name, None, opts)
        gitops = GitOpsSettings.model_validate(gitops or {})
        self.resources = []
        if cluster.connection and gitops.install and gitops.engine in ENGINES:
            engine, chosen = ENGINES[gitops.engine], gitops.bootstrap
            identity = {
                part: {
                    "serviceAccount": {
                        "name": account,
                        "annotations": {"eks.amazonaws.com/role-arn": role_arn},
                    },
                    # Pods get their credentials when they start, so a new role must restart them.
                    "podAnnotations": {"gitops-bridge/role": role_arn},
                }
                for part, account in ARGO_SERVICE_ACCOUNTS.items()
                if role_arn is not None
            }
            chart = Chart(
                release=engine.chart,
                namespace=gitops.engine_namespace,
                repo=chosen.repo or engine.repo,
                chart=engine.chart,
                version=chosen.version or engine.version,
                values={**engine.values, **identity},
            )
            module = helm_release(
                # A module for each engine: after a switch, the old one must still run to let go of its apps.
                f"{name}.bootstrap" if gitops.engine == "argocd" else f"{name}.{gitops.engine}.bootstrap",
                chart,
                cluster.connection,
                overrides=[chosen.values],
                controls=chosen,
                installs=installation(gitops.engine, gitops.namespace, cluster.connection),
                opts=pulumi.ResourceOptions(parent=self, depends_on=list(cluster.resources)),
            )
            self.resources = [module]
        self.register_outputs({})
