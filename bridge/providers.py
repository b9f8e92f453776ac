"""Where Terraform providers come from: their registry, conda-forge, or a mirror folder."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from bridge.errors import ToolchainError
from bridge.files import write_atomically
from bridge.toolchain import Package, cache_dir, install

CONDA_FORGE_VERSIONS = {
    "archive": "2.8.0",
    "aws": "6.46.0",
    "azuread": "3.8.0",
    "azurerm": "4.74.0",
    "cloudinit": "2.4.0",
    "external": "2.4.0",
    "helm": "3.1.2",
    "http": "3.6.0",
    "kubectl": "2.1.3",
    "kubernetes": "3.1.0",
    "local": "2.9.0",
    "null": "3.3.0",
    "random": "3.9.0",
    "time": "0.14.0",
    "tls": "4.3.0",
}
REGISTRIES = {"opentofu": "registry.opentofu.org", "terraform": "registry.terraform.io"}
"""Each executor's default."""
WRITING_NO_FILES = frozenset(
    f"hashicorp/{each}"
    for each in ("aws", "azuread", "azurerm", "cloudinit", "null", "random", "time", "tls")
)
"""Providers that write no files, run no programs and, in a plan, read no files but their credentials."""


def mirror(names: Iterable[str]) -> Path:
    """A CLI configuration file that serves these providers from conda-forge, and none from a registry."""
    for name in names:
        add_to_mirror(name)
    return cli_config(conda_forge_mirror())


def conda_forge_mirror() -> Path:
    return cache_dir() / "mirror"


def provider_package(name: str, version: str | None = None) -> Package:
    if name not in CONDA_FORGE_VERSIONS:
        raise ToolchainError(
            f'There is no conda-forge build of the provider "{name}" that we know. '
            "Set `toolchain.providers` to `registry`, or to a mirror folder that has it."
        )
    return Package(f"terraform-provider-{name}", version or CONDA_FORGE_VERSIONS[name])


def add_to_mirror(name: str, version: str | None = None) -> bool:
    """Whether the conda-forge mirror lacked this provider until now."""
    prefix = install(provider_package(name, version))
    # Only the platform's leaf may be a link: a mirror is not searched through linked folders.
    lacking = {
        link: leaf
        for leaf in prefix.glob("plugins/registry.terraform.io/*/*/*/*")
        for registry in REGISTRIES.values()
        if not (link := conda_forge_mirror().joinpath(registry, *leaf.parts[-4:])).exists()
    }
    for link, leaf in lacking.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):  # Another run was first.
            link.symlink_to(os.path.relpath(leaf, link.parent))
    return bool(lacking)


def cli_config(mirror_folder: Path) -> Path:
    """A file for TF_CLI_CONFIG_FILE that installs providers from this folder alone."""
    path = json.dumps(str(mirror_folder), ensure_ascii=False)
    text = (
        f"disable_checkpoint = true\nprovider_installation {{\n  filesystem_mirror {{ path = {path} }}\n}}\n"
    )
    file = cache_dir() / "cli-config" / f"{sha256(text.encode()).hexdigest()[:16]}.tfrc"
    if not file.exists():
        write_atomically(file, text.encode())
    return file
