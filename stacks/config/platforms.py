"""Which `Platform` a cluster's settings stand for. The rest of `stacks` asks that, and names no cloud."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from components.aws import platform as aws
from components.aws.settings import AwsSettings
from components.azure.aks_platform import AksPlatform
from components.azure.aro_platform import AroPlatform
from components.azure.platform import AzurePlatform
from components.kubernetes.platform import KubernetesPlatform
from components.platform import Platform

if TYPE_CHECKING:
    from components.adoption import Adopter
    from stacks.config.model import ClusterConfig, SecretSource

ACCOUNT_SECTIONS = ("aws", "azure")
"""The keys of a cluster that are sections of its handoff too."""
PLATFORM_SECTIONS = (*ACCOUNT_SECTIONS, "kubernetes")
"""A cluster has at most one of these."""
EARLY_PATHS = (("aws", "region"), ("aws", "accountId"))
"""Facts of the handoff that stacks.yaml states itself."""


def platform_of(cluster: ClusterConfig) -> Platform:
    if cluster.aws:
        return aws.platform(cluster, cluster.aws)
    if (azure := cluster.azure) and azure.aks:
        return AksPlatform(cluster, azure, azure.aks)
    if azure and azure.aro:
        return AroPlatform(cluster, azure, azure.aro)
    if azure:
        return AzurePlatform(cluster, azure)
    return KubernetesPlatform(cluster, cluster.kubernetes) if cluster.kubernetes else Platform(cluster)


def settings_in(handoff: Mapping[str, Any]) -> dict[str, Any]:
    """For a cluster that has left stacks.yaml: the account, which the sandbox needs to sign in to."""
    account = handoff.get("aws", {}).get("accountId")
    return {"aws": AwsSettings.model_construct(account_id=account)} if account else {}


def adopter() -> Adopter:
    """What takes over the cloud resources of an old Terraform state."""
    from components.aws.adoption import AwsAdopter

    return AwsAdopter()


def secret_reader(cluster: ClusterConfig, source: SecretSource, environ: Mapping[str, str]) -> list[str]:
    """The command that prints an `ssm` or `secretsManager` source. A cluster on any platform may use one."""
    from components.aws.stored_secrets import reader  # Slow to import.

    return reader(cluster.aws or AwsSettings(), source.ssm, source.secrets_manager, environ)
