"""The `state` setting: one URL, under which both engines keep their states."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, field_validator, model_validator

from bridge.settings import Settings

STATE_DIR_VARIABLE = "STACKS_STATE_DIR"
STORE_VARIABLE = "STACKS_STATE_STORE"
"""JSON: the store as it is configured today, which beats the one that a module was last applied with."""
DEFAULT_STATE_DIR = ".stacks/state"
SCHEMES = ("file", "s3", "azblob", "gs")
KMS, PASSPHRASE = "awskms://", "env:"


class StateRole(Settings):
    arn: str
    external_id: str | None = None


class Encryption(Settings):
    passphrase_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The name of the environment variable that holds the passphrase, of 16 characters or more."""
    kms: str | None = None
    """An AWS KMS key, as `awskms://alias/NAME?region=REGION`. It may also take `profile`."""

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if (self.passphrase_env is None) == (self.kms is None):
            raise ValueError("give one of passphraseEnv and kms")
        option = r"(region|profile)=[^&]+"
        if self.kms is not None and not re.fullmatch(rf"{KMS}[^?]+(\?{option}(&{option})?)?", self.kms):
            raise ValueError(f"kms is written {KMS}alias/NAME?region=REGION")
        return self

    @property
    def key(self) -> str:
        return self.kms or f"{PASSPHRASE}{self.passphrase_env}"


class StateStore(Settings):
    url: str = f"file://{DEFAULT_STATE_DIR}"
    """file://, s3://, azblob:// or gs://."""
    region: str | None = None
    """An S3 bucket's. By default the bucket is asked."""
    assume_role: StateRole | None = None
    """The role with which to reach an S3 bucket."""
    secrets_provider: str | None = None
    """Pulumi's, such as `awskms://alias/state`. Default: a passphrase."""
    encryption: Encryption | None = None
    """Of the modules' Terraform states. A root's is its own affair."""
    pulumi_url: str | None = None
    """Keep Pulumi's own state elsewhere, such as in Pulumi Cloud."""
    organization: str | None = None
    """In Pulumi Cloud. By default that of whoever runs, which may differ from one person to the next."""

    @model_validator(mode="before")
    @classmethod
    def _url_alone(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        return {"anyOf": [{"type": "string"}, handler(schema)]}

    @field_validator("url")
    @classmethod
    def _known_scheme(cls, url: str) -> str:
        if not re.match(rf"({'|'.join(SCHEMES)})://.", url):
            raise ValueError(f"must start with one of {', '.join(f'{each}://' for each in SCHEMES)}")
        return url.rstrip("/")

    @model_validator(mode="after")
    def _organization_needs_pulumi_cloud(self) -> Self:
        if self.organization and not self.in_pulumi_cloud:
            raise ValueError("organization needs a pulumiUrl such as https://api.pulumi.com")
        return self

    @property
    def in_pulumi_cloud(self) -> bool:
        return (self.pulumi_url or "").startswith(("https://", "http://"))

    @property
    def profile(self) -> str | None:
        return dict(parse_qsl(urlsplit(self.url).query)).get("profile")

    @property
    def is_local(self) -> bool:
        return self.url.startswith("file://")

    def folder(self, project_dir: Path) -> Path:
        return (project_dir / Path(self.url.removeprefix("file://")).expanduser()).resolve()

    def stored(self) -> dict[str, Any]:
        """What a module records of its store: nothing of a local one, whose folder may move."""
        if self.is_local:
            return {}
        return self.model_dump(by_alias=True, exclude_none=True, include={"url", "region", "assume_role"})


def local_folder(project_dir: Path, environ: Mapping[str, str]) -> Path:
    """A local store is the folder that `stacks` names, or else the one that holds Pulumi's state."""
    backend = environ.get("PULUMI_BACKEND_URL", "")
    beside_pulumi = unquote(urlsplit(backend).path) if backend.startswith("file:///") else None
    folder = environ.get(STATE_DIR_VARIABLE) or beside_pulumi or DEFAULT_STATE_DIR
    return project_dir / folder
