"""The programs that the image carries, so that a Job downloads none.

The Dockerfile runs this module to install them, and a Job calls `link_into_cache` to find them.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from bridge.files import private_dir
from bridge.toolchain import ARGOCD, FLUX, HELM, KUSTOMIZE, PULUMI, REDIS, TOFU, cache_dir, install
from stacks.fleet.policies import CONFTEST

FOLDER = Path("/opt/stacks")
ON_PATH = (PULUMI, TOFU, HELM, KUSTOMIZE, CONFTEST)
FOR_CONSUMERS = (ARGOCD, REDIS, FLUX)
"""They run when a plan drops a key of the handoff, and there are `gitops.consumers` that may read it."""


def link_into_cache(packages: Path = FOLDER / "tools") -> None:
    """PATH is not enough: a program that does not answer to `version`, such as conftest, is passed over."""
    tools = private_dir(cache_dir() / "tools")
    for link in tools.iterdir():
        if link.is_symlink() and not link.exists():  # Another image's, in a cache that is on a volume.
            link.unlink(missing_ok=True)
    for package in packages.glob("*/"):
        with suppress(FileExistsError):
            (tools / package.name).symlink_to(package)


def _install() -> None:
    os.environ["STACKS_CACHE_DIR"] = str(FOLDER)
    (FOLDER / "bin").mkdir(parents=True)
    for tool in ON_PATH:
        (FOLDER / "bin" / tool.command).symlink_to(install(tool.package) / "bin" / tool.command)
    for tool in FOR_CONSUMERS:
        install(tool.package)
    for downloads in ("packages", "repodata"):
        shutil.rmtree(FOLDER / downloads)


if __name__ == "__main__":
    _install()
