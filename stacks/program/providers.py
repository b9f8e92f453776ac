"""The provider settings that a user's module gets."""

from typing import Any

from bridge import Connection
from components.platform import CloudAccount
from stacks.config.model import ClusterConfig, ModuleConfig

_OWN_CLUSTER = {"host", "config_path", "config_paths", "kubernetes"}


def provider_settings(
    module: ModuleConfig, cluster: ClusterConfig, connection: Connection | None, inherited: dict[str, Any]
) -> dict[str, Any]:
    """The cluster's credentials, under its `providers` (`inherited`), under the module's own."""
    account = cluster.platform.account
    implied = account.providers()
    if module.root:
        implied, inherited = account.root_providers(), {}
    elif connection:
        implied |= {"kubernetes": connection.kubernetes_provider(), "helm": connection.helm_provider()}
    return {
        key: _laid_over(account, implied, key, inherited.get(key, {}) | module.providers.get(key, {}))
        for key in {**implied, **inherited, **module.providers}
    }


def _laid_over(
    account: CloudAccount, implied: dict[str, Any], key: str, given: dict[str, Any]
) -> dict[str, Any]:
    name, _, alias = key.partition(".")
    base: dict[str, Any] = implied.get(name, {})
    if given.keys() & _OWN_CLUSTER:
        return given
    return (account.for_alias(base, given) if alias else base) | given
