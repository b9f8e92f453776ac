"""A command's surroundings, as in CI: a fresh checkout, a bucket for states, and the emulator for AWS."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from botocore.session import Session

from benchmarks.projects import BUCKET_REGION
from stacks.sandbox import Sandbox

_NOT_COMMITTED = shutil.ignore_patterns(".stacks", ".terraform", ".terragrunt-cache")


def fresh(checkout: Path, target: Path) -> Path:
    return shutil.copytree(checkout, target, ignore=_NOT_COMMITTED)


def environ_of(sandbox: Sandbox) -> dict[str, str]:
    """The emulator is AWS, and nothing else is the sandbox's."""
    environ = sandbox.environ(os.environ)
    return {name: value for name, value in environ.items() if not name.startswith(("PULUMI_", "STACKS_SAND"))}


def client(service: str, environ: Mapping[str, str]) -> Any:
    return Session().create_client(
        service,
        BUCKET_REGION,
        endpoint_url=environ["AWS_ENDPOINT_URL"],
        aws_access_key_id=environ["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environ["AWS_SECRET_ACCESS_KEY"],
    )
