"""A cluster's apps at one time: the Applications that the chart-of-charts makes of its values."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bridge.kube.api import Manifest
from gitops.model import Document
from gitops.text import to_yaml
from stacks.manifests import objects
from stacks.manifests.application import Renderer
from stacks.manifests.diff import App
from stacks.manifests.objects import dig

ROOT = "chart-of-charts"
"""What a plan calls the root Application."""


@dataclass(frozen=True)
class Apps:
    values: Document
    """As the values file has them."""
    renderer: Renderer
    by_flux: bool = False

    @cached_property
    def root(self) -> App:
        own = self.renderer.repositories.own
        apps = {name: {"repo": own.url, **app} for name, app in self.values["apps"].items()}
        settings: dict[str, Any] = {"repo": own.url, "path": own.chart_of_charts, "version": own.revision}
        settings |= {"namespace": self.values["gitops"]["namespace"], "values": {**self.values, "apps": apps}}
        return App(_application("root", settings), self.renderer)

    @cached_property
    def by_name(self) -> dict[str, App]:
        """Raises NotRendered if the chart-of-charts does not render."""
        apps = self.values["apps"]
        if self.by_flux or not apps:
            return {name: App(_application(name, each), self.renderer) for name, each in apps.items()}
        names = {each["application"]: name for name, each in apps.items()}
        rendered = objects.parse(self.renderer.render(self.root.application))
        found = {
            str(dig(each, "metadata", "name")): each for each in rendered if each["kind"] == "Application"
        }
        return {names.get(name, name): App(each, self.renderer) for name, each in found.items()}


def _application(release: str, app: Mapping[str, Any]) -> Manifest:
    source = {
        "repoURL": app.get("repo"),
        "targetRevision": app["version"],
        "chart": app.get("chart"),
        "path": app.get("path"),
        "helm": {"releaseName": release, "values": to_yaml(app["values"])},
    }
    spec = {"source": source, "destination": {"namespace": app["namespace"]}}
    return {"kind": "Application", "metadata": {"name": release}, "spec": spec}
