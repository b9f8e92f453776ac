"""How Pulumi must be set up to reach each kind of state store, and the key that encrypts its secrets."""

import json
import shlex
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from bridge import entra
from bridge.errors import BridgeError
from bridge.files import private_dir, write_atomically
from bridge.run import for_pulumi_alone
from bridge.terraform import s3
from bridge.terraform.azblob import Container
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import pulumi_backend
from bridge.toolchain import SHORT_LIVED_GO
from stacks.engine.command import Pulumi

QUIET = {"PULUMI_SKIP_UPDATE_CHECK": "true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true"}
TOKEN_RENEWAL_SECONDS = 120
"""GitHub's OIDC tokens last five minutes."""

_AWS_IDENTITY = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_CONFIG_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
)
_SIGNS_IN = {"sso_session", "sso_start_url", "login_session", "role_arn"}
"""Settings of a profile whose credentials come from a service. Which of them Pulumi knows varies."""

Variables = dict[str, str | None]


def pulumi_for(store: StateStore, project_dir: Path, base: Mapping[str, str], work_dir: Path) -> Pulumi:
    environ = {**base, **QUIET, "PULUMI_BACKEND_URL": pulumi_backend(store, project_dir, base)}
    if not store.in_pulumi_cloud:
        environ["PULUMI_HOME"] = str(private_dir(work_dir / "home"))
    own: Variables = {name: base.get(name, value) for name, value in SHORT_LIVED_GO.items()}
    if store.url.startswith("s3://"):
        bucket = s3.locate(store.url, store.region, base)
        environ[s3.FOUND_VARIABLE] = json.dumps([store.url, *bucket])
        own |= _for_s3(store, bucket, base, work_dir)
    if store.url.startswith("azblob://"):
        own |= Container(store.url, base).for_pulumi()
        if own.get("AZURE_CLIENT_ID") and not own.get("AZURE_CLIENT_SECRET") and entra.is_on("OIDC", base):
            token = _OidcTokenFile(work_dir / f"azure-token-{own['AZURE_CLIENT_ID']}", base)
            own["AZURE_FEDERATED_TOKEN_FILE"] = str(token.path)
            return Pulumi(for_pulumi_alone(environ, own), work_dir, renew_credentials=token.renew)
    return Pulumi(for_pulumi_alone(environ, own), work_dir)


def access_advice(store: StateStore) -> str:
    if store.url.startswith("azblob://"):
        return (
            "Check that the container exists, and that this login is a Storage Blob Data Contributor on it."
        )
    return "Check that the bucket exists, and that these credentials may read and write it."


def secrets_provider(store: StateStore, environ: Mapping[str, str]) -> str | None:
    """As Pulumi must be given it. Its first AWS SDK knows no profile in a URL, and no configured endpoint."""
    url = store.secrets_provider
    if url not in (None, "default", "passphrase") and "://" not in str(url):
        raise BridgeError(f'state.secretsProvider is "{url}". Give a URL, such as awskms://alias/state.')
    if url is None or not url.startswith("awskms://"):
        return url
    query = dict(parse_qsl(urlsplit(url).query))
    elsewhere = "endpoint" not in query and s3.profile_of(url, environ).endpoints["kms"]
    if "awssdk" not in query and (elsewhere or "profile" in query):
        return f"{url}{'&' if query else '?'}awssdk=v2"
    return url


def is_same_secrets_provider(one: str, other: str) -> bool:
    def identity(url: str) -> object:
        key, _, query = url.partition("?")
        return key, {name: value for name, value in parse_qsl(query) if name != "awssdk"}

    return identity(one) == identity(other)


def _for_s3(store: StateStore, bucket: s3.Bucket, base: Mapping[str, str], work_dir: Path) -> Variables:
    """Pulumi has no setting for a role. A credential process outlasts a token's hour, unlike variables."""
    profile, role = s3.profile_of(store.url, base), store.assume_role
    for_kms = {
        "AWS_REGION": profile.region or bucket.region,
        "AWS_ENDPOINT_URL_KMS": profile.endpoints["kms"],
    }
    signs_in = profile.settings.keys() & _SIGNS_IN and "AWS_ACCESS_KEY_ID" not in base
    if not (role or signs_in or store.profile):
        return for_kms
    command = shlex.join([sys.executable, "-P", "-m", "components.aws.state_credentials"])
    config = work_dir / "aws-config"
    write_atomically(config, f"[profile stacks-state]\ncredential_process = {command}\n".encode())
    login = [store.profile, bucket.region, role and role.arn, role and role.external_id]
    return {
        **dict.fromkeys(_AWS_IDENTITY),
        **for_kms,
        "AWS_CONFIG_FILE": str(config),
        "AWS_PROFILE": "stacks-state",
        "STACKS_STATE_LOGIN": json.dumps(login),
    }


class _OidcTokenFile:
    """Pulumi reads an OIDC token only from a file, and again whenever its access token has ended."""

    def __init__(self, path: Path, environ: Mapping[str, str]) -> None:
        self.path, self._environ = path, environ
        self._due: float | None = None

    def renew(self) -> None:
        first = self._due is None
        if self._due is None or time.monotonic() >= self._due:
            self._due = time.monotonic() + TOKEN_RENEWAL_SECONDS
            try:
                write_atomically(self.path, entra.oidc_token(self._environ).encode())
            except OSError:
                if first:  # Later, Pulumi is at work and may well finish without it.
                    raise
