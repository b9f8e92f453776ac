"""What encrypts a stack's secrets: a passphrase, or the `secretsProvider` of its store."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from filelock import FileLock

from bridge.errors import BridgeError
from bridge.files import private_dir, write_atomically
from bridge.terraform import s3
from bridge.terraform.store import StateStore

PASSPHRASE, PASSPHRASE_FILE = "PULUMI_CONFIG_PASSPHRASE", "PULUMI_CONFIG_PASSPHRASE_FILE"


def has_passphrase(environ: Mapping[str, str]) -> bool:
    return bool(environ.get(PASSPHRASE) or environ.get(PASSPHRASE_FILE))


def with_passphrase(environ: Mapping[str, str], store: StateStore, project_dir: Path) -> dict[str, str]:
    """Local state gets a passphrase of its own, kept beside it, unless the user has one."""
    needed = store.secrets_provider in (None, "passphrase") and not store.in_pulumi_cloud
    lacking = needed and not has_passphrase(environ)
    if not store.is_local or store.pulumi_url:
        if lacking:
            raise BridgeError(
                f"Secrets in remote state are encrypted. Set {PASSPHRASE} or {PASSPHRASE_FILE}, "
                "or name a `secretsProvider` under `state`."
            )
        return dict(environ)
    folder = private_dir(store.folder(project_dir))
    file = folder / "passphrase"
    with FileLock(folder / "passphrase.lock"):
        if lacking and not file.exists():
            if any(folder.glob(".pulumi/stacks/*/*.json*")):
                raise BridgeError(
                    f"The state in {folder} was made with your own passphrase. Set {PASSPHRASE}."
                )
            write_atomically(file, secrets.token_urlsafe(32).encode())
    return using_passphrase_file(environ, file) if file.exists() else dict(environ)


def using_passphrase_file(environ: Mapping[str, str], file: Path) -> dict[str, str]:
    kept = {name: value for name, value in environ.items() if name != PASSPHRASE}
    return kept | {PASSPHRASE_FILE: str(file)}


def provider_of(store: StateStore, environ: Mapping[str, str]) -> str | None:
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


def is_same(one: str, other: str) -> bool:
    def identity(url: str) -> object:
        key, _, query = url.partition("?")
        return key, {name: value for name, value in parse_qsl(query) if name != "awssdk"}

    return identity(one) == identity(other)
