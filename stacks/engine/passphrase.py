"""The passphrase that encrypts a stack's secrets, where its store names no `secretsProvider`."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from bridge.errors import BridgeError
from bridge.files import private_dir, write_atomically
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
