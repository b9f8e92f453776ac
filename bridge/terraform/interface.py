"""Read a module's variables, outputs and providers with `tofu show -module`, which needs no init or state."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from bridge.errors import BridgeError
from bridge.terraform.sources import configuration_in
from bridge.toolchain import SHORT_LIVED_GO, TOFU, require

BUILT_IN_PROVIDER = "terraform"
NEEDS_VALUES = "Unable to compute static value"
_COMPUTED_CALL = re.compile(r"module\.([\w-]+)\.(?:source|version)\s+depends")


class Variable(TypedDict):
    type: Any
    """In cty's JSON form, such as `["list", "string"]`."""
    required: bool
    sensitive: bool


class Interface(TypedDict):
    variables: dict[str, Variable]
    outputs: dict[str, bool]
    """By name, whether it is declared sensitive. Ephemeral ones cannot be stored, and are left out."""
    providers: dict[str, str]
    """By local name, the source of each provider in the module."""
    configurations: list[str]
    """The provider configurations that the module itself names, such as `aws` and `aws.hub`."""
    needed_aliases: list[str]
    """Its `configuration_aliases`."""
    ephemeral: bool
    """Whether any variable is."""
    calls: dict[str, str]
    """By name, the source of each `module` block, as far as it is known without values."""
    versions: dict[str, str]
    """By name, the `version` of each `module` block that has one."""


def inspect(module: Path, values: Mapping[str, Any] | None = None) -> Interface:
    """`values` are needed only by a provider's `for_each`."""
    try:
        shown = _show(module)
    except BridgeError as error:
        if NEEDS_VALUES not in str(error):
            raise
        shown = _show_with_values(module, values or {}, _COMPUTED_CALL.findall(str(error)))
    declared = shown["root_module"]
    calls = declared.get("module_calls", {})
    own = shown.get("provider_config", {})
    own.pop(BUILT_IN_PROVIDER, None)
    return Interface(
        variables={
            name: Variable(
                type=each.get("type", "dynamic"),
                required=each.get("required", False),
                sensitive=each.get("sensitive", False) or each.get("ephemeral", False),
            )
            for name, each in declared.get("variables", {}).items()
        },
        outputs={
            name: each.get("sensitive", False)
            for name, each in declared.get("outputs", {}).items()
            if not each.get("ephemeral")
        },
        providers={
            # Each executor has its own default registry.
            each["name"]: each["full_name"].removeprefix("registry.opentofu.org/")
            for each in own.values()
            if each["name"] != BUILT_IN_PROVIDER
        },
        configurations=sorted(own),
        needed_aliases=sorted(key for key, each in own.items() if "." in key and "alias" not in each),
        ephemeral=any(each.get("ephemeral") for each in declared.get("variables", {}).values()),
        calls={name: each["source"] for name, each in calls.items()},
        versions={name: asked for name, each in calls.items() if (asked := each.get("version_constraint"))},
    )


def parse_tfvars(text: str, name: str) -> dict[str, Any]:
    """A tfvars file's values, read by tofu itself: as a default, which allows the same expressions."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.tf").write_text(f'variable "all" {{\ndefault = {{ {text}\n}}\n}}\n', "utf-8")
        # An object lets a name come twice, where a block, like a tfvars file, does not.
        Path(folder, "once.tf").write_text(f"locals {{\n{text}\n}}\n", "utf-8")
        try:
            values: dict[str, Any] = _show(Path(folder))["root_module"]["variables"]["all"]["default"]
        except BridgeError as error:
            # Leave out the quoted line, which may hold a secret.
            found = re.search(r"Error: (.*)\s+on .*\.tf line (\d+)", str(error))
            where = f"{name}:{int(found[2]) - 1}: {found[1]}" if found else f"{name}: not a tfvars file"
            raise BridgeError(where) from error
    return values


def _show_with_values(module: Path, values: Mapping[str, Any], computed_calls: Iterable[str]) -> Any:
    """Where a call leads does not matter here, so one whose source is computed gets a made-up one."""
    calls = {name: {"source": "made/up/source", "version": ">= 0"} for name in computed_calls}
    with tempfile.TemporaryDirectory() as scratch:
        for file in configuration_in(module):
            Path(scratch, file.name).symlink_to(file)
        Path(scratch, "~_override.tf.json").write_text(json.dumps({"module": calls} if calls else {}))
        Path(scratch, "values.json").write_text(json.dumps(values))
        files = [
            *module.glob("terraform.tfvars*"),
            *sorted(module.glob("*.auto.tfvars*")),
            f"{scratch}/values.json",
        ]
        return _show(
            Path(scratch), *(f"-var-file={each}" for each in files if str(each).endswith(("tfvars", ".json")))
        )


def _show(module: Path, *flags: str) -> Any:
    environ = {name: value for name, value in os.environ.items() if name.startswith("TF_VAR_")}
    environ |= {"PATH": os.defpath, "TF_CLI_CONFIG_FILE": os.devnull, **SHORT_LIVED_GO}
    command = [str(require(TOFU)), "show", "-json", "-no-color", *flags, f"-module={module.absolute()}"]
    # In the module's own folder, tofu would first open the keys of its `encryption` block.
    with tempfile.TemporaryDirectory() as elsewhere:
        shown = subprocess.run(
            command, cwd=elsewhere, env=environ, capture_output=True, encoding="utf-8", check=False
        )
        way = os.path.relpath(module, elsewhere)
    if shown.returncode:
        # This one command frames its errors even with -no-color.
        text = re.sub(r"^[╷│╵] ?", "", shown.stderr, flags=re.MULTILINE)
        raise BridgeError(text.replace(f"{way}/", "").replace(f"{module}/", "").strip())
    return json.loads(shown.stdout)
