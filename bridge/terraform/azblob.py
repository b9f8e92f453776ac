"""Give tofu and Pulumi the same login to a state in Azure Blob Storage.

Tofu reads ARM_* variables and Pulumi reads AZURE_* ones, so this translates between them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bridge import entra
from bridge.errors import BridgeError

_CLOUDS = {
    "public": ("blob.core.windows.net", "https://login.microsoftonline.com"),
    "usgovernment": ("blob.core.usgovcloudapi.net", "https://login.microsoftonline.us"),
    "china": ("blob.core.chinacloudapi.cn", "https://login.chinacloudapi.cn"),
}
"""By ARM_ENVIRONMENT: the domain of blob storage, and where to sign in."""
_SHARED_SECRETS = {"ARM_ACCESS_KEY": "AZURE_STORAGE_KEY", "ARM_SAS_TOKEN": "AZURE_STORAGE_SAS_TOKEN"}


@dataclass(frozen=True)
class Container:
    url: str
    environ: Mapping[str, str]

    @property
    def name(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def account(self) -> str:
        if account := self._option("storage_account", "AZURE_STORAGE_ACCOUNT"):
            return account
        raise BridgeError(f"{self.url} names no storage account. Add ?storage_account=NAME to it.")

    @property
    def domain(self) -> str:
        return self._option("domain", "AZURE_STORAGE_DOMAIN") or self._cloud[0]

    @property
    def login(self) -> str:
        return self._cloud[1]

    @property
    def shared_secret(self) -> dict[str, str]:
        """The account's key or a SAS token, under tofu's name for it, whichever engine it was set for."""
        ours = self.environ.get("AZURE_STORAGE_ACCOUNT", self.account) == self.account
        names = [*((each, each) for each in _SHARED_SECRETS), *(_SHARED_SECRETS.items() if ours else ())]
        return next(({name: self.environ[given]} for name, given in names if self.environ.get(given)), {})

    def backend(self, key: str) -> dict[str, Any]:
        settings = {"storage_account_name": self.account, "container_name": self.name, "key": key}
        environment = {} if self._environment == "public" else {"environment": self._environment}
        return {**settings, **environment, "use_azuread_auth": not self.shared_secret}

    def for_pulumi(self) -> dict[str, str]:
        """Variables that give Pulumi the same login. It has still to be given an OIDC token's file."""
        environ = self.environ
        variables = {_SHARED_SECRETS[name]: value for name, value in self.shared_secret.items()}
        if not variables and not environ.get("AZURE_CLIENT_ID"):
            given = {
                "AZURE_CLIENT_ID": entra.setting("CLIENT_ID", environ),
                "AZURE_TENANT_ID": environ.get("ARM_TENANT_ID"),
                "AZURE_CLIENT_SECRET": entra.setting("CLIENT_SECRET", environ),
                "AZURE_CLIENT_CERTIFICATE_PATH": environ.get("ARM_CLIENT_CERTIFICATE_PATH"),
                "AZURE_CLIENT_CERTIFICATE_PASSWORD": environ.get("ARM_CLIENT_CERTIFICATE_PASSWORD"),
            }
            variables = {name: value for name, value in given.items() if value}
        return {
            **variables,
            # Without the account, Pulumi ignores a key and asks the machine's metadata service.
            "AZURE_STORAGE_ACCOUNT": self.account,
            "AZURE_STORAGE_DOMAIN": self.domain,
            "AZURE_AUTHORITY_HOST": environ.get("AZURE_AUTHORITY_HOST", self.login),
        }

    @property
    def _environment(self) -> str:
        domain = self._option("domain", "AZURE_STORAGE_DOMAIN")
        by_domain = (name for name, (blobs, _) in _CLOUDS.items() if blobs == domain)
        return next(by_domain, self.environ.get("ARM_ENVIRONMENT", "public"))

    @property
    def _cloud(self) -> tuple[str, str]:
        return _CLOUDS.get(self._environment, _CLOUDS["public"])

    def _option(self, name: str, variable: str) -> str | None:
        return dict(parse_qsl(urlsplit(self.url).query)).get(name) or self.environ.get(variable)
