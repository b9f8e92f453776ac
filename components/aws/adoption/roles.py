"""An old state's IAM roles: whom each trusts, and what it may do."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.iam.policy import Statement, statements_in
from components.adoption import Resource, of_type

_SUBJECT = re.compile(r"system:serviceaccount:([a-z0-9-]+):([a-z0-9.-]+)")


@dataclass(frozen=True, eq=False)
class Role:
    resource: Resource
    among: Sequence[Resource]
    """All that the states hold."""

    @property
    def name(self) -> str:
        return str(self.resource["name"])

    @property
    def arn(self) -> str:
        return str(self.resource["arn"])

    @cached_property
    def trust(self) -> list[Statement]:
        return statements_in(self.resource["assume_role_policy"]) or []

    @cached_property
    def associations(self) -> list[Resource]:
        return self.pointed_at_by("aws_eks_pod_identity_association", "role_arn")

    @cached_property
    def service_accounts(self) -> list[tuple[str, str]]:
        """The namespace and the name of each one that it trusts by name."""
        subjects = (
            _SUBJECT.fullmatch(value)
            for statement in self.trust
            for condition in statement.conditions
            if statement.effect == "Allow" and "Not" not in condition.operator
            for value in sorted(condition.values)
        )
        associated = [(each["namespace"], each["service_account"]) for each in self.associations]
        return list(dict.fromkeys([*associated, *((each[1], each[2]) for each in subjects if each)]))

    @cached_property
    def attachments(self) -> list[Resource]:
        return self.pointed_at_by("aws_iam_role_policy_attachment", "role")

    @cached_property
    def inline_policies(self) -> list[Resource]:
        return self.pointed_at_by("aws_iam_role_policy", "role")

    @cached_property
    def policies(self) -> list[Resource]:
        """Those of its managed policies that the states hold."""
        attached = {each["policy_arn"] for each in self.attachments}
        return [each for each in of_type(self.among, "aws_iam_policy") if each["arn"] in attached]

    @cached_property
    def statements(self) -> list[Statement]:
        documents = (each["policy"] for each in (*self.policies, *self.inline_policies))
        return [it for each in documents for it in statements_in(each) or ()]

    @property
    def permissions(self) -> list[Statement]:
        return [each for each in self.statements if each.effect == "Allow"]

    def may_use(self, resource: Resource) -> bool:
        return any(resource["arn"] in each.resources.values for each in self.permissions)

    def pointed_at_by(self, kind: str, attribute: str) -> list[Resource]:
        return [each for each in of_type(self.among, kind) if each[attribute] in (self.name, self.arn)]

    def trusts_only(self, namespace: str, accounts: Sequence[str]) -> bool:
        """Whether its trust policy is the one that we write for IRSA."""
        providers = {each for statement in self.trust for each in statement.principals.values}
        if len(providers) != 1 or ":oidc-provider/" not in (provider := providers.pop()):
            return False
        issuer = provider.partition(":oidc-provider/")[2]
        conditions = {
            f"{issuer}:aud": ["sts.amazonaws.com"],
            f"{issuer}:sub": [f"system:serviceaccount:{namespace}:{each}" for each in accounts],
        }
        ours = {
            "Effect": "Allow",
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Principal": {"Federated": provider.removeprefix("Federated ")},
            "Condition": {"StringEquals": conditions},
        }
        return self.trust == statements_in(json.dumps({"Statement": ours})) and not self.trust[0].sid

    def details(self, *, with_trust: bool) -> dict[str, Any]:
        """Under the keys of `adopted.role`, where they are not IAM's defaults."""
        role = self.resource
        return {
            "path": path_of(role),
            "description": role["description"],
            "maxSessionDuration": None
            if role["max_session_duration"] == 3600
            else role["max_session_duration"],
            "trustPolicy": document(role["assume_role_policy"]) if with_trust else None,
        }


def path_of(resource: Resource) -> str | None:
    return None if resource["path"] == "/" else resource["path"] or None


def document(text: str | None) -> Any:
    """With each statement's keys in the order in which people write them."""

    def in_order(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        first = {"Version": 0, "Sid": 1, "Effect": 2, "Principal": 3, "Condition": 5}
        return dict(sorted(pairs, key=lambda pair: first.get(pair[0], 4)))

    return json.loads(text, object_pairs_hook=in_order) if text else None
