"""The cloud side of an EKS cluster's addons, and the charts that GitOps installs for them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pulumi

from components.aws.addon_checks import aws_addon_problems
from components.aws.addon_vars import AwsAddon, defaults_for
from components.aws.cluster import EksCluster, module_beside
from components.catalog.charts import AddonChoices, Catalog, ChartSources, assemble, parse
from components.catalog.checks import addon_problems, refuse
from components.catalog.selection import CloudPart, enabled_addons
from components.catalog.templates import once_known
from components.parts import Addon


class EksAddons(pulumi.ComponentResource):
    """One Terraform module for each addon that needs anything from AWS. It installs no chart.

    Iterate over it for the addons, or index it by name: `addons["karpenter"].facts["roleArn"]`.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster: EksCluster,
        addons: AddonChoices,
        catalog: Catalog | None = None,
        chart_repo: pulumi.Input[str] | None = None,
        chart_versions: Mapping[str, str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        settings, definitions = parse(addons, catalog)
        refuse(name, addon_problems(settings, definitions, "aws"))
        aws = cluster.facts["aws"]
        unpublished = {
            "fargateRoleName": cluster.fargate_role_name,
            "nodeSecurityGroupIds": [aws["clusterSecurityGroupId"]],
            **defaults_for(cluster.aws, cluster._from_scratch),
        }
        facts = {**cluster.facts, "aws": {**unpublished, **aws}}
        planned = [
            AwsAddon(addon, cluster.id, cluster.aws, addon.scope(facts))
            for addon in enabled_addons(settings, definitions, "aws")
        ]
        refuse(name, (problem for each in planned for problem in aws_addon_problems(each)))
        super().__init__("gitops-bridge:aws:EksAddons", name, None, opts)
        sources = ChartSources(chart_repo, chart_versions or {})
        self._addons = {
            each.addon.name: assemble(each.addon, each.scope, self._cloud_part(name, cluster, each), sources)
            for each in planned
        }
        found = cluster._surroundings
        self._warnings = [each for it in planned for each in found.warnings(it.addon)] if found else []
        for each in self._warnings:
            each.apply(self._log)
        self.register_outputs({})

    def __iter__(self) -> Iterator[Addon]:
        return iter(self._addons.values())

    def __getitem__(self, name: str) -> Addon:
        return self._addons[name]

    def _log(self, warnings: Sequence[str]) -> None:
        for text in warnings:
            pulumi.log.warn(text, self)

    def _cloud_part(self, name: str, cluster: EksCluster, planned: AwsAddon) -> CloudPart:
        if not planned.variables:
            return planned.cloud_part({})
        addon = planned.addon
        module = module_beside(
            cluster,
            f"{name}.{addon.name}",
            "addon",
            planned.variables,
            self,
            addon.settings,
            planned.spared,
            planned.on_delete,
        )
        facts: dict[str, Any] = {fact: module.outputs[output] for fact, output in planned.outputs.items()}
        if addon.settings.role.arn is not None:  # Known without its module, so `check` can look it up.
            facts["roleArn"] = addon.settings.role.arn
        # Its load balancers and nodes keep their controller, and that keeps its role.
        stays = planned.on_delete == "forget" and not addon.settings.app
        holds, everything = None if stays else planned.needs.holds, cluster.leftovers_command
        leftovers = (
            once_known(lambda it: it[0] and [*it[0], f"--only={holds}"], [everything]) if holds else None
        )
        return replace(planned.cloud_part(facts), resources=[module], leftovers_command=leftovers)
