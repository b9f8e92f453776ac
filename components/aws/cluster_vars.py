"""The cluster module's variables, from the settings. Preflight reads them too."""

from typing import Any

from components.aws import names
from components.aws.settings import AwsSettings, EksSettings, ManagedAddon, NodeGroup

ACCESS_POLICIES = {
    "clusterAdmin": "AmazonEKSClusterAdminPolicy",
    "admin": "AmazonEKSAdminPolicy",
    "adminView": "AmazonEKSAdminViewPolicy",
    "edit": "AmazonEKSEditPolicy",
    "view": "AmazonEKSViewPolicy",
}


def eks_name(cluster_id: str, eks: EksSettings) -> Any:
    return (eks.name or cluster_id) if eks.is_new else eks.existing


def role_names(cluster_id: str, eks: EksSettings) -> dict[str, str]:
    wanted = {
        "cluster": eks.is_new and eks.role_arn is None,
        "nodes": any(group.role_arn is None for group in eks.all_node_groups().values()),
        "fargate": bool(eks.fargate_profiles),
    }
    return {purpose: names.role_name(cluster_id, "eks", purpose) for purpose in wanted if wanted[purpose]}


def oidc_provider(aws: AwsSettings, eks: EksSettings) -> str:
    if eks.is_new or eks.create_oidc_provider:
        return "create"
    return "find" if aws.identity == "irsa" else "none"


def cluster_vars(cluster_id: str, aws: AwsSettings, eks: EksSettings) -> dict[str, Any]:
    variables = {
        "name": eks_name(cluster_id, eks),
        "existing": not eks.is_new,
        "vpc_is_given": aws.network is not None and aws.network.vpc_id is not None,
        "oidc_provider": oidc_provider(aws, eks),
        "role_names": role_names(cluster_id, eks),
        "permissions_boundary": aws.permissions_boundary,
        "tags": aws.tags,
        "node_groups": {key: _node_group(key, group) for key, group in eks.all_node_groups().items()},
        "fargate_profiles": {key: profile.model_dump() for key, profile in eks.fargate_profiles.items()},
        "access_entries": {
            key: {**dict(entry), "policy": entry.policy and ACCESS_POLICIES[entry.policy]}
            for key, entry in eks.access_entries.items()
        },
        "managed_addons": {name: _managed_addon(addon) for name, addon in eks.all_managed_addons().items()},
    }
    if eks.is_new:
        return variables | _control_plane(eks)
    return variables | {"node_security_group_ids": eks.node_security_group_ids}


def spared(eks: EksSettings) -> list[str]:
    """What a given key or role takes the place of is let go, not deleted: it may be that very one."""
    role = ["aws_iam_role.cluster", "aws_iam_role_policy_attachment.cluster", "aws_iam_role_policy.secrets"]
    return ["aws_kms_key.secrets"] * (eks.kms_key_arn is not None) + role * (eks.role_arn is not None)


def _control_plane(eks: EksSettings) -> dict[str, Any]:
    key = "create" if eks.kms_key_arn is None else "given"
    return {
        "kubernetes_version": eks.version,
        "role_arn": eks.role_arn,
        "public_access_cidrs": eks.public_access_cidrs,
        "private_access_cidrs": eks.private_access_cidrs,
        "service_cidr": eks.service_cidr,
        "secrets_key": key if eks.encrypt_secrets else "none",
        "kms_key_arn": eks.kms_key_arn,
        "logs": eks.logs,
        "log_retention_days": eks.log_retention_days,
    }


def _node_group(key: str, group: NodeGroup) -> dict[str, Any]:
    return {
        **dict(group),
        "name_prefix": None if group.name else names.node_group_prefix(key),
        "taints": [dict(taint) for taint in group.taints],
    }


def _managed_addon(addon: ManagedAddon) -> dict[str, Any]:
    import pulumi  # Only a running program gets here.

    configuration = pulumi.Output.json_dumps(addon.configuration) if addon.configuration else None
    return {"version": addon.version, "role_arn": addon.role_arn, "configuration": configuration}
