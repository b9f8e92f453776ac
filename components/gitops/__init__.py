"""The last things that Terraform does, and the handoff to whatever comes after."""

from typing import TYPE_CHECKING

from bridge.lazy import exports

if TYPE_CHECKING:
    from components.gitops.bootstrap import GitOpsBootstrap
    from components.gitops.clusters import PlainCluster
    from components.gitops.handoff import Handoff
    from components.gitops.hub import Hub
    from components.gitops.settings import AppSettings, GitOpsSettings, SecretSettings

__all__ = [
    "AppSettings",
    "GitOpsBootstrap",
    "GitOpsSettings",
    "Handoff",
    "Hub",
    "PlainCluster",
    "SecretSettings",
]

__getattr__ = exports(
    __name__,
    AppSettings="settings",
    GitOpsBootstrap="bootstrap",
    GitOpsSettings="settings",
    Handoff="handoff",
    Hub="hub",
    PlainCluster="clusters",
    SecretSettings="settings",
)
