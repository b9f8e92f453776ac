"""The cloud side of the team's own apps on an EKS cluster."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

import pulumi

from components.aws.app_checks import aws_app_problems
from components.aws.app_vars import AwsApp
from components.aws.cluster import EksCluster, module_beside
from components.catalog.app_needs import module_of
from components.catalog.checks import refuse
from components.gitops.settings import AppSettings, enabled_apps
from components.parts import AppIdentity


class EksApps(pulumi.ComponentResource):
    """One Terraform module for each app that has `aws`. Give it to `Handoff` as `identities`.

    Index it by an app's name for what that hands over: `apps["orders"].facts["queueUrl"]`.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster: EksCluster,
        apps: Mapping[str, AppSettings | Mapping[str, Any]],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        planned = {
            key: AwsApp.of(key, app, cluster.id, cluster.aws, cluster.facts)
            for key, app in enabled_apps(apps).items()
            if app.aws
        }
        refuse(name, (problem for each in planned.items() for problem in aws_app_problems(*each)))
        super().__init__("gitops-bridge:aws:EksApps", name, None, opts)
        self._apps = {key: self._identity(name, cluster, key, each) for key, each in planned.items()}
        self.register_outputs({})

    def __iter__(self) -> Iterator[AppIdentity]:
        return iter(self._apps.values())

    def __getitem__(self, name: str) -> AppIdentity:
        return self._apps[name]

    def _identity(self, name: str, cluster: EksCluster, key: str, planned: AwsApp) -> AppIdentity:
        label = f"{name}.{module_of(planned.addon.name)}"
        module = module_beside(
            cluster, label, "addon", planned.variables, self, planned.wants, planned.spared
        )
        facts = planned.facts(lambda output, *keys: reduce(getitem, keys, module.outputs[output]))
        part = planned.cloud_part(facts)
        return AppIdentity(key, facts, part.annotations, revision=part.identity, resources=[module])
