"""Put every public chart of the catalog into a folder: `python -m tests.charts.pull FOLDER [REPOSITORY]`.

One that is there at its version stays. A given Helm repository serves them all, in place of their own.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from components.catalog import builtin
from stacks.manifests.downloads import Downloads
from stacks.manifests.errors import Unavailable


def pinned():
    """By chart, its repository and version."""
    return {
        each.chart: (addon.repo, each.version)
        for addon in builtin().values()
        for each in (addon, *addon.companions)
        if each.version
    }


def version_in(folder):
    file = folder / "Chart.yaml"
    return yaml.safe_load(file.read_text())["version"].removeprefix("v") if file.exists() else None


def pull(folder, mirror=None):
    with tempfile.TemporaryDirectory() as scratch:
        downloads = Downloads(Path(scratch))
        for chart, (repo, version) in pinned().items():
            if version_in(folder / chart) != version.removeprefix("v"):
                pulled = downloads.chart(mirror or repo, chart, version)
                shutil.rmtree(folder / chart, ignore_errors=True)
                shutil.copytree(pulled, folder / chart)


if __name__ == "__main__":
    try:
        pull(Path(sys.argv[1]), *sys.argv[2:])
    except Unavailable as error:
        sys.exit(f"{error}\nSet CHART_MIRROR to a Helm repository, or unpack the charts into {sys.argv[1]}.")
