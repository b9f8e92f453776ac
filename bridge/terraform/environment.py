"""The program that runs a module, and the environment that it gets."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge import entra, providers
from bridge.errors import BridgeError
from bridge.files import private_dir
from bridge.terraform.azblob import Container
from bridge.terraform.spec import Spec, bind
from bridge.toolchain import TERRAFORM, TOFU, Tool, cache_dir, require
from bridge.values import reveal

STATE_KEY_VARIABLE = "STACKS_STATE_KEY"
_OURS_TO_SET = ("TF_DATA_DIR", "TF_WORKSPACE")
_CREDENTIAL_HELPER = (
    '!f() { printf "username=%s\\npassword=%s\\n" "$STACKS_GIT_USER" "$STACKS_GIT_TOKEN"; }; f'
)


def executor_tool(executor: str, version: str | None) -> Tool:
    tool = TOFU if executor == "opentofu" else TERRAFORM
    return Tool(tool.command, replace(tool.package, version=version)) if version else tool


def executor_is(spec: Spec, executor: str, at_least: tuple[int, int]) -> bool:
    version = spec.executor_version or executor_tool(spec.executor, None).at_least or ""
    return spec.executor == executor and tuple(map(int, re.findall(r"\d+", version)[:2])) >= at_least


def environment_of(spec: Spec, project_dir: Path, base: Mapping[str, str]) -> dict[str, str]:
    executor = require(executor_tool(spec.executor, spec.executor_version))
    environ = {name: value for name, value in entra.renewing(base).items() if name not in _OURS_TO_SET}
    environ |= {
        "TF_IN_AUTOMATION": "1",
        "TF_INPUT": "0",
        "CHECKPOINT_DISABLE": "1",
        "GIT_TERMINAL_PROMPT": "0",
        STATE_KEY_VARIABLE: spec.state_key,
    }
    environ |= {"STACKS_EXECUTOR": str(executor), "PATH": f"{executor.parent}:{base.get('PATH', '')}"}
    if (store := spec.store.get("url", "")).startswith("azblob://") and not (spec.root or spec.backend):
        environ |= Container(store, base).shared_secret
    if spec.workspace:
        environ["TF_WORKSPACE"] = spec.workspace
    if spec.provider_source == "registry":
        cache = base.get("TF_PLUGIN_CACHE_DIR") or private_dir(cache_dir() / "plugins")
        environ["TF_PLUGIN_CACHE_DIR"] = str(project_dir / cache)
    else:
        from_conda = spec.provider_source == "conda-forge"
        folder = providers.conda_forge_mirror() if from_conda else project_dir / spec.provider_source
        environ["TF_CLI_CONFIG_FILE"] = str(providers.cli_config(folder))
        environ.pop("TF_PLUGIN_CACHE_DIR", None)
    git = reveal(bind(spec.git, base))
    return environ | _https_token(git, spec.source, base) | _ssh_command(git, project_dir)


def _https_token(git: Mapping[str, Any], source: str, base: Mapping[str, str]) -> dict[str, str]:
    """A credential helper for one host: the token is in no URL, file or argument."""
    if not git.get("token"):
        return {}
    named = re.match(r"(?:git::)?(https?://)?(?:[^/@]*@)?([\w-]+(?:\.[\w-]+)*(?::\d+)?)/", source)
    if not git.get("host") and not named:
        raise BridgeError("`git.token` needs `git.host`, since the source names no host.")
    scheme = (named and named[1]) or "https://"
    host = git.get("host") or (named and named[2])
    index = int(base.get("GIT_CONFIG_COUNT", 0))
    key = f"credential.{scheme}{host}.helper"
    return {
        "STACKS_GIT_USER": git["username"],
        "STACKS_GIT_TOKEN": git["token"],
        "GIT_CONFIG_COUNT": str(index + 2),
        # An empty helper drops the user's own, which would save the token.
        f"GIT_CONFIG_KEY_{index}": key,
        f"GIT_CONFIG_VALUE_{index}": "",
        f"GIT_CONFIG_KEY_{index + 1}": key,
        f"GIT_CONFIG_VALUE_{index + 1}": _CREDENTIAL_HELPER,
    }


def _ssh_command(git: Mapping[str, Any], project_dir: Path) -> dict[str, str]:
    def located(key: str) -> Path:
        return project_dir / Path(git[key]).expanduser()

    options = []
    if git.get("sshKey"):
        options += ["-i", str(located("sshKey")), "-o", "IdentitiesOnly=yes"]
    if git.get("knownHosts"):
        options += ["-o", f'UserKnownHostsFile="{located("knownHosts")}"']
    proxy = git.get("proxyCommand")
    if git.get("jumpHost"):
        # ssh's own -J would not hand the key and the known hosts on to the jump.
        proxy = shlex.join(
            ["ssh", "-o", "BatchMode=yes", *options, "-W", "[%h]:%p", f"ssh://{git['jumpHost']}"]
        )
    if proxy:
        options += ["-o", f"ProxyCommand={proxy}"]
    return {"GIT_SSH_COMMAND": shlex.join(["ssh", "-o", "BatchMode=yes", *options])} if options else {}
