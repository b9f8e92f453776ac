"""Read `sops`, `ssm` and `secretsManager`."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.terraform.interface import parse_tfvars
from stacks.config.model import ClusterConfig, SecretSource
from stacks.config.platforms import secret_reader
from stacks.program.context import ProgramContext


def describe(source: SecretSource) -> str:
    if source.sops:
        return f"the file {source.sops}"
    return f"the parameter {source.ssm}" if source.ssm else f"the secret {source.secrets_manager}"


def read(source: SecretSource, cluster: ClusterConfig, context: ProgramContext) -> dict[str, Any] | None:
    """None if it does not exist."""
    values = _decrypted(source, context) if source.sops else _from_the_cloud(source, cluster, context)
    if values is not None and not isinstance(values, dict):
        raise BridgeError(f"{describe(source)} must hold a map.")
    return values


def _decrypted(source: SecretSource, context: ProgramContext) -> Any:
    file = context.project_dir / Path(str(source.sops)).expanduser()
    if not file.exists():
        return None
    if (sops := shutil.which("sops", path=context.environ.get("PATH"))) is None:
        raise BridgeError(f"{describe(source)} needs `sops`, which is not on the PATH.")
    if ".tfvars" in file.suffixes and file.suffix != ".json":  # To sops, that is no structure but bytes.
        return parse_tfvars(_output([sops, "--decrypt", str(file)], source, context), file.name)
    return json.loads(_output([sops, "--decrypt", "--output-type", "json", str(file)], source, context))


def _from_the_cloud(source: SecretSource, cluster: ClusterConfig, context: ProgramContext) -> Any:
    try:
        command = secret_reader(cluster, source, context.environ)
    except BridgeError as error:
        raise BridgeError(f"{describe(source)} {error}") from None
    return json.loads(_output(command, source, context))


def _output(command: list[str], source: SecretSource, context: ProgramContext) -> str:
    reply = subprocess.run(
        command,
        cwd=context.project_dir,
        env={**context.environ, "SOPS_DISABLE_VERSION_CHECK": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8-sig",
        errors="replace",
        check=False,
    )
    if reply.returncode:
        raise BridgeError(f"cannot read {describe(source)}: {reply.stderr.strip()}")
    return reply.stdout
