"""Mistakes in the `azure` of an ARO or AKS cluster's apps. Paths start at the cluster."""

from collections.abc import Container, Iterator, Mapping

from bridge.errors import Problem
from components.azure.addon_checks import NEEDS_AN_ISSUER
from components.gitops.settings import AppSettings

APP_FACTS = ("namespace", "serviceAccount", "clientId", "principalId")


def azure_app_problems(apps: Mapping[str, AppSettings], azure_facts: Container[str]) -> Iterator[Problem]:
    for name, app in apps.items():
        here = ("apps", name, "azure")
        if "oidcIssuer" not in azure_facts:
            yield Problem(here, f"{name} {NEEDS_AN_ISSUER}")
        for at, role in enumerate(app.azure.roles if app.azure else ()):
            if isinstance(role.scope, str) and not role.scope.startswith(("/subscriptions/", "/providers/")):
                message = "expected a resource id, or a reference such as ${{ azure.keyVaultId }}."
                yield Problem((*here, "roles", at, "scope"), message)
