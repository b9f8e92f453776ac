"""Check the Helm charts that read the handoff, for `consumers`.

Those are the chart-of-charts, the apps that it installs, and a team's charts that take the values file.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import yaml

from gitops import CHART_OF_CHARTS, CHARTS
from gitops.model import SECTIONS
from gitops.spec import Release
from gitops.unknown import is_unknown
from stacks.contract.documents import dig, read_text, shown
from stacks.contract.findings import Fault, Read
from stacks.contract.helm import Installation, RemoteChart
from stacks.contract.templates import ACTION
from stacks.contract.view import ConsumerView

_VALUE = re.compile(rf"\.Values\.((?:{'|'.join(SECTIONS)})(?:\.\w+)*)\b")
_CONDITION = re.compile(r"(else\s+)?(if|with|range)\b")


@dataclass(frozen=True)
class Chart:
    """A chart of the team's. If its templates read the handoff's sections, it gets the whole values file."""

    folder: Path
    file: str

    @property
    def title(self) -> str:
        return f"chart {self.folder.name}"

    def reads(self, view: ConsumerView) -> Iterator[Read]:
        if self._is_fed(view):
            for read in self._reads:
                yield replace(read, file=shown(Path(str(read.file)), view.project_dir))

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        if self._is_fed(view):
            yield from Installation(self.folder, "release", None, [view.handoff.values]).faults(view)

    def _is_fed(self, view: ConsumerView) -> bool:
        """An app of the chart-of-charts gets its own values instead, and is checked with those."""
        is_app = any(_source(each, view) == self.folder for each in view.handoff.releases)
        return bool(self._reads) and not is_app

    @cached_property
    def _reads(self) -> list[Read]:
        """What is printed with no default, in values.yaml or in place, and that no condition tests."""
        defaults = self._defaults()
        reads = []
        for path in sorted(each for each in (self.folder / "templates").rglob("*") if each.is_file()):
            text = read_text(path)
            actions = [each for each in ACTION.finditer(text) if not each[1].startswith("/*")]
            tested = [key for each in actions if _CONDITION.match(each[1]) for key in _VALUE.findall(each[1])]
            for action in actions:
                for key in (
                    ()
                    if re.search(r"\b(default|coalesce|dig|hasKey)\b", action[1])
                    else _VALUE.findall(action[1])
                ):
                    guarded = any(f"{key}.".startswith(f"{each}.") for each in tested)
                    if not guarded and dig(defaults, *key.split(".")) in (None, "", {}):
                        reads.append(Read("path", key, text.count("\n", 0, action.start()) + 1, str(path)))
        return reads

    def _defaults(self) -> object:
        try:
            return yaml.safe_load(read_text(self.folder / "values.yaml"))
        except (OSError, yaml.YAMLError):
            # The file is optional, and Helm will name what is wrong with a broken one.
            return None


def own_faults(view: ConsumerView) -> Iterator[tuple[str, Fault]]:
    """With the file at fault: the chart-of-charts with the cluster's values, then each app with its own."""
    handoff = view.handoff
    folder = view.in_repo(handoff.in_repo("chart-of-charts")) or CHART_OF_CHARTS
    # A cluster with no API may leave the repository to whoever uses its values file.
    apps = {name: {"repo": "unset", **app} for name, app in handoff.values["apps"].items()}
    for fault in Installation(folder, "root", handoff.namespace, [{**handoff.values, "apps": apps}]).faults(
        view
    ):
        yield shown(folder, view.project_dir), fault
    for release in handoff.delivered:
        chart = _source(release, view)
        file = shown(chart, view.project_dir) if isinstance(chart, Path) else "stacks.yaml"
        if chart is None and release.path and release.repo == handoff.repo and not release.addon:
            yield file, Fault("render", f"apps.{release.name}.path: there is no chart at {release.path}.")
        # Our packaged charts configure an addon, and have none of its service accounts.
        addon = None if release.path else release.addon
        for fault in Installation(chart, release.name, release.namespace, [release.values], addon).faults(
            view
        ):
            yield file, fault


def _source(release: Release, view: ConsumerView) -> Path | RemoteChart | None:
    if release.path is None:
        return (
            None
            if is_unknown(release.repo)
            else RemoteChart(str(release.repo), str(release.chart), release.version)
        )
    if release.repo != view.handoff.repo:
        return None
    found = view.in_repo(f"{release.path}/Chart.yaml")
    return found.parent if found else CHARTS / Path(release.path).name if release.addon else None
