"""Find the programs we run, and install the missing ones from conda-forge into the user's cache."""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock

from filelock import FileLock
from platformdirs import user_cache_path

from bridge.errors import ToolchainError


@dataclass(frozen=True)
class Package:
    """A pinned conda-forge package."""

    name: str
    version: str
    with_dependencies: bool = False

    @property
    def prefix(self) -> Path:
        return cache_dir() / "tools" / f"{self.name}-{self.version}"

    @property
    def installed(self) -> bool:
        return (self.prefix / ".complete").exists()


@dataclass(frozen=True)
class Tool:
    """A command, the package that has it, and the versions on PATH that may serve instead."""

    command: str
    package: Package
    at_least: str | None = None
    """With None, only the package's own version will do."""
    tested_to: str | None = None
    """The newest minor release that the tests run."""

    def suits(self, version: str) -> bool:
        if self.at_least is None:
            return version == self.package.version
        return _numbers(version) >= _numbers(self.at_least)

    def is_tested(self, version: str) -> bool:
        return self.tested_to is None or _numbers(version)[:2] <= _numbers(self.tested_to)


PULUMI = Tool("pulumi", Package("pulumi-core", "3.125.0"), at_least="3.125.0", tested_to="3.125")
PULUMI_PYTHON_HOST = Package("pulumi-sdk-python", "3.125.0")
TOFU = Tool("tofu", Package("opentofu", "1.11.5"), at_least="1.11.0", tested_to="1.11")
TERRAFORM = Tool("terraform", Package("terraform", "1.15.5"), at_least="1.10.0", tested_to="1.15")
HELM = Tool("helm", Package("kubernetes-helm", "3.19.0"), at_least="3.16.0", tested_to="3.19")
KUSTOMIZE = Tool("kustomize", Package("kustomize", "5.8.1"), at_least="5.4.0", tested_to="5.8")
ARGOCD = Tool("argocd", Package("argocd-cli", "3.4.3"))
REDIS = Tool("redis-server", Package("redis-server", "8.8.0", with_dependencies=True))
FLUX = Tool("flux", Package("flux", "2.8.8"))

SHORT_LIVED_GO = {"GOGC": "400"}
"""Pulumi and tofu otherwise spend a quarter to a half of their start-up collecting garbage."""

_asking = Lock()


def cache_dir() -> Path:
    return Path(os.environ.get("STACKS_CACHE_DIR") or user_cache_path("pulumi-gitops-bridge"))


def with_scripts_on_path(environ: Mapping[str, str]) -> dict[str, str]:
    """Pulumi finds our plugin, and tofu the token command, even if the virtualenv is not active."""
    return {
        **environ,
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), environ.get("PATH", os.defpath)]),
    }


def find(tool: Tool) -> Path | None:
    """A suitable program on PATH, or else our own copy if it is installed."""
    on_path = shutil.which(tool.command)
    own = tool.package.prefix / "bin" / tool.command if tool.package.installed else None
    if on_path and (Path(on_path) == own or tool.suits(version_of(Path(on_path)))):
        return Path(on_path)
    return own


def require(tool: Tool) -> Path:
    """The program to run, installed first if need be."""
    if found := find(tool):
        return found
    if advice := manual_install(tool):
        raise ToolchainError(advice)
    return install(tool.package) / "bin" / tool.command


def manual_install(tool: Tool) -> str | None:
    """What to do on a platform for which conda-forge has no build of the tool."""
    system, machine = platform.system(), platform.machine()
    if tool != PULUMI or (system, machine) == ("Linux", "x86_64"):
        return None
    script = "curl -fsSL https://get.pulumi.com | sh"
    command = f"`brew install pulumi` or `{script}`" if system == "Darwin" else f"`{script}`"
    return (
        f"Pulumi {tool.at_least} or later is needed, and cannot be fetched for {system} on {machine}. "
        f"Install it with {command}, and see that `pulumi` is on PATH."
    )


def version_of(program: Path) -> str:
    """The version that a program reports, or "0" if it reports none."""
    with _asking:  # A fleet's workers all ask at once, and `cache` would let each start the program.
        return _reported_version(program)


@cache
def _reported_version(program: Path) -> str:
    quiet = {**os.environ, "CHECKPOINT_DISABLE": "1", "PULUMI_SKIP_UPDATE_CHECK": "true"}
    reply = subprocess.run([program, "version"], capture_output=True, text=True, env=quiet, check=False)
    found = re.search(r"\d+\.\d+\.\d+", reply.stdout)
    return found[0] if found else "0"


def install(package: Package) -> Path:
    """The package's prefix. Runs that race wait for the first, and a killed install is redone."""
    if package.installed:
        return package.prefix
    package.prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{package.prefix}.lock"):
        if not package.installed:
            sys.stderr.write(f"Installing {package.name} {package.version} from conda-forge\n")
            shutil.rmtree(package.prefix, ignore_errors=True)
            _download(package)
            (package.prefix / ".complete").touch()
    return package.prefix


def _download(package: Package) -> None:
    arguments = [package.name, package.version, str(package.prefix), str(cache_dir())]
    flags = ["--with-dependencies"] * package.with_dependencies
    installer = [sys.executable, "-P", "-m", "bridge.conda", *arguments, *flags]
    reply = subprocess.run(installer, stdout=subprocess.PIPE, text=True, check=False)
    if reply.returncode:
        raise ToolchainError(reply.stdout.strip() or f"Could not install {package.name} {package.version}.")


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split("."))
