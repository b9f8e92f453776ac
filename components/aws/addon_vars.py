"""The addon module's variables, from a definition and its settings. Preflight reads them too."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from components.aws import adopted_vars, names
from components.aws.settings import AwsSettings
from components.catalog.adopted import Adopted
from components.catalog.aws import AwsNeeds, Statement
from components.catalog.selection import CloudPart, EnabledAddon
from components.catalog.templates import Scope, fill, once_known

FACTS = {
    "identity": {"roleArn": "role_arn"},
    "queue": {"queueName": "queue_name", "queueUrl": "queue_url", "queueArn": "queue_arn"},
    "new_zones": {"zoneIds": "zone_ids", "domainFilters": "domain_filters", "nameServers": "name_servers"},
    "zone_ids": {"zoneIds": "zone_ids", "domainFilters": "domain_filters"},
    "new_bucket": {"bucketName": "bucket_name"},
    "bucket_name": {"bucketName": "bucket_name"},
    "log_group": {"logGroupName": "log_group_name"},
    "node_role": {
        "nodeRoleName": "node_role_name",
        "nodeRoleArn": "node_role_arn",
        "instanceProfileName": "instance_profile_name",
    },
}
"""For each variable that is set: the handoff fields that it brings, and the outputs that hold them."""

_STANDS_IN_FOR = {
    "role_arn": ["aws_iam_role.this", "aws_iam_role_policy.this", "aws_iam_role_policy_attachment.this"],
    "bucket_name": [
        "aws_s3_bucket.this",
        "aws_s3_bucket_policy.this",
        "aws_s3_bucket_public_access_block.this",
    ],
    "zone_ids": ["aws_route53_zone.this"],
}


def defaults_for(aws: AwsSettings, from_scratch: Any) -> dict[str, Any]:
    """Facts for the defaults that would change a cluster which was running before it could have them."""
    has_no_nat = aws.network is not None and aws.network.nat_gateways == "none"
    return {"fromScratch": from_scratch, "isolated": from_scratch if has_no_nat else None}


@dataclass(frozen=True)
class AwsAddon:
    """One addon on one EKS cluster."""

    addon: EnabledAddon
    cluster_id: str
    aws: AwsSettings
    scope: Scope

    @property
    def needs(self) -> AwsNeeds:
        return self.addon.definition.aws or _NOTHING

    @cached_property
    def variables(self) -> dict[str, Any]:
        """Empty for an addon that needs nothing from AWS."""
        wanted = {**self._role(), **self._queue(), **self._zones(), **self._storage(), **self._nodes()}
        if not wanted:
            return {}
        settings = self.addon.settings
        return {
            **wanted,
            "cluster_name": self.scope["aws"]["clusterName"],
            "namespace": self.addon.namespace,
            "permissions_boundary": settings.role.permissions_boundary or self.aws.permissions_boundary,
            "tags": self.aws.tags | settings.tags,
        }

    @property
    def outputs(self) -> dict[str, str]:
        """The module's output for each handoff field."""
        found = {
            fact: output for key in FACTS if key in self.variables for fact, output in FACTS[key].items()
        }
        if self._adopted and not (self._adopted.node_role and self._adopted.node_role.instance_profile):
            found.pop("instanceProfileName", None)
        return found

    @property
    def on_delete(self) -> Literal["destroy", "forget"]:
        return self._adopted.on_delete if self._adopted else "destroy"

    @property
    def _adopted(self) -> Adopted | None:
        return self.addon.settings.adopted

    @property
    def spared(self) -> list[str]:
        """What a given resource replaces is let go, not deleted: it may be that very resource."""
        return [address for key in _STANDS_IN_FOR if key in self.variables for address in _STANDS_IN_FOR[key]]

    def cloud_part(self, facts: Mapping[str, Any]) -> CloudPart:
        """Given the handoff fields that its module has made."""
        kind, role, eks = self.variables.get("identity"), self.addon.settings.role, self.aws.eks
        circumstances = {
            "fargate": eks and eks.runs_on_fargate(self.addon.namespace),
            "catalogPolicy": role.arn is None and not (role.statements or role.policy_arns or self._adopted),
        }
        return CloudPart(
            facts,
            self.needs.values,
            annotations={"eks.amazonaws.com/role-arn": facts["roleArn"]} if kind == "irsa" else {},
            identity=kind and once_known(" ".join, [kind, facts["roleArn"]]),
            circumstances=[name for name, holds in circumstances.items() if holds],
            lacking=[fact for each in FACTS.values() for fact in each] if self._adopted else (),
        )

    def _role(self) -> dict[str, Any]:
        role = self.addon.settings.role
        needs = self.needs if self.addon.settings.has_catalog_policy else _NOTHING
        if role.arn is not None:
            return {**self._identity(), "role_arn": role.arn}
        applying = [each for each in needs.statements + role.statements if self._applies(each)]
        grants = {
            "statements": [self._statement(each) for each in applying],
            "policy_name": names.kebab(self.addon.name) if applying else None,
            "managed_policies": needs.managed_policies,
            "policy_arns": role.policy_arns,
        }
        if needs.grant_to:
            return {**grants, "policy_role_name": fill(needs.grant_to, self.scope)}
        if not any(grants.values()) and not role.name:
            return {}
        name = role.name or names.role_name(self.cluster_id, self.addon.name)
        details = adopted_vars.role_variables(self._adopted) if self._adopted else {}
        return {**grants, **details, **self._identity(), "role_name": name}

    def _identity(self) -> dict[str, Any]:
        identity = self.addon.settings.identity or self.aws.identity
        return {
            "identity": identity,
            "service_accounts": self.addon.service_accounts(self.scope),
            "oidc_provider_arn": self.scope["aws"].get("oidcProviderArn") if identity == "irsa" else None,
        }

    def _applies(self, statement: Statement) -> bool:
        return not statement.when or any(map(self.addon.is_set, statement.when))

    def _statement(self, statement: Statement) -> dict[str, Any]:
        conditions = {
            operator: {key: value if isinstance(value, list) else [value] for key, value in tests.items()}
            for operator, tests in statement.conditions.items()
        }
        return {
            "effect": statement.effect,
            "actions": statement.actions,
            "resources": fill(statement.resources, self.scope),
            "conditions": fill(conditions, self.scope),
        }

    def _queue(self) -> dict[str, Any]:
        if (queue := self.needs.queue) is None:
            return {}
        name = self.addon.settings.queue_name or names.queue_name(self.cluster_id, self.addon.name)
        if self._adopted:
            return adopted_vars.queue_variables(self._adopted, name)
        rules = {
            key: {"name": names.rule_name(self.cluster_id, self.addon.name, key), **dict(event)}
            for key, event in queue.events.items()
        }
        return {"queue": {"name": name, "retention_seconds": queue.retention_seconds, "rules": rules}}

    def _zones(self) -> dict[str, Any]:
        zones, wanted = self._filled(self.needs.zones), {}
        if zones.get("names"):
            wanted["new_zones"] = {
                "names": zones["names"],
                "force_destroy": zones.get("force_destroy", False),
            }
        if zones.get("ids"):
            wanted["zone_ids"] = zones["ids"]
        return wanted

    def _storage(self) -> dict[str, Any]:
        bucket, wanted = self._filled(self.needs.bucket), {}
        if "existing" in bucket:
            wanted["bucket_name"] = bucket["existing"]
        elif self.needs.bucket and not self._adopted:
            prefix = names.bucket_prefix(self.cluster_id, self.addon.name)
            wanted["new_bucket"] = {
                "name_prefix": prefix,
                "force_destroy": bucket.get("force_destroy", False),
            }
        if self._adopted:
            wanted |= adopted_vars.log_group_variables(self._adopted)
        elif self.needs.log_group:
            wanted["log_group"] = self._filled(self.needs.log_group)
        return wanted

    def _nodes(self) -> dict[str, Any]:
        wanted, adopted = {}, self._adopted
        if self.needs.node_role and (adopted is None or adopted.node_role):
            name = names.role_name(self.cluster_id, self.addon.name, "node")
            wanted["node_role"] = {"name": name, "policy_arns": [], **self._filled(self.needs.node_role)}
            wanted |= adopted_vars.node_role_variables(adopted) if adopted else {}
        if (hooks := self._filled(self.needs.lifecycle_hooks)).get("groups"):
            given = adopted and adopted.lifecycle_hook_name
            wanted["lifecycle_hooks"] = {
                "name": given or names.role_name(self.cluster_id, self.addon.name),
                **hooks,
            }
        if ingress := self._filled(self.needs.node_ingress):
            groups = self.scope["aws"]["nodeSecurityGroupIds"]
            wanted["node_ingress"] = {**ingress, "security_group_ids": groups}
        return wanted

    def _filled(self, need: Any) -> dict[str, Any]:
        """A need's fields with their placeholders filled, less those that are unset."""
        given = {key: value for key, value in need or () if value is not None}
        return dict(fill(given, self.scope))


_NOTHING = AwsNeeds.model_construct()
