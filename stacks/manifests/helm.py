"""`helm template`, with the arguments that Argo CD gives it for a source."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridge.toolchain import HELM, require
from gitops.text import to_yaml
from gitops.unknown import UNKNOWN
from stacks.manifests.capabilities import Capabilities
from stacks.manifests.downloads import Downloads
from stacks.manifests.errors import Broken
from stacks.manifests.files import dependencies_of, with_local_dependencies
from stacks.manifests.objects import dig, maps
from stacks.manifests.programs import output_of

_LACKS_DEPENDENCIES = "but missing in charts"
_GIVES_VALUES = ("values", "valueFiles", "parameters", "fileParameters")
_QUOTES_THE_OUTPUT = re.compile(r"(YAML parse error on \S+:)(?:.*?(line \d+: [a-z -]+))?.*")


@dataclass(frozen=True)
class HelmSource:
    name: str
    namespace: str
    settings: Mapping[str, Any]
    """An Application's `source.helm`."""
    file: Callable[[str], Path | None]
    """Finds one of its `valueFiles`."""
    downloads: Downloads
    capabilities: Capabilities
    may_be_mistyped: bool = False
    """Whether something stands in for a value, which the chart's schema should not judge."""

    def template(self, root: Path, chart: Path) -> str:
        """`root` is the repository's, where the chart's `file://` dependencies are."""
        try:
            return self._template(chart)
        except Broken as error:
            if _LACKS_DEPENDENCIES not in str(error):
                raise
        return self._template(self.downloads.once(chart, lambda: self._with_dependencies(root, chart)))

    def with_values(self, values: Any) -> "HelmSource":
        """In place of all that the settings give. The chart's schema is not asked about them."""
        kept = {key: each for key, each in self.settings.items() if key not in _GIVES_VALUES}
        return replace(self, settings={**kept, "valuesObject": values}, may_be_mistyped=True)

    def values(self) -> Any:
        """All that the settings give a chart, merged and typed by Helm."""

        def printer() -> Path:
            chart = self.downloads.new_folder()
            (chart / "templates").mkdir()
            (chart / "Chart.yaml").write_text("{apiVersion: v2, name: values, version: 1.0.0}")
            (chart / "templates/values.yaml").write_text("values: {{ toJson .Values }}")
            return chart

        printed = self._template(self.downloads.once("values", printer))
        return json.loads(printed.partition("\nvalues: ")[2])

    def _template(self, chart: Path) -> str:
        settings = self.settings
        inline = (
            to_yaml(given) if (given := settings.get("valuesObject")) else str(settings.get("values") or "")
        )
        files = [*self._values_files()]
        has_unknown = any(
            UNKNOWN in each for each in (str(settings), *(e.read_text("latin-1") for e in files))
        )
        api_versions = settings.get("apiVersions") or self.capabilities.api_versions
        flags = [
            f"--name-template={settings.get('releaseName') or self.name}",
            f"--namespace={settings.get('namespace') or self.namespace or 'default'}",
            f"--kube-version={settings.get('kubeVersion') or self.capabilities.version}",
            f"--api-versions={','.join(api_versions)}",
            *(f"--values={_as_csv(each)}" for each in files),
            "--values=-",
            *self._parameters(),
            *["--include-crds"] * (not settings.get("skipCrds")),
            *["--skip-schema-validation"]
            * bool(settings.get("skipSchemaValidation") or has_unknown or self.may_be_mistyped),
        ]
        try:
            return output_of([require(HELM), "template", chart, *flags], Broken, given=inline)
        except Broken as error:
            raise Broken(_QUOTES_THE_OUTPUT.sub(_without_the_quote, str(error))) from None

    def _values_files(self) -> Iterator[Path]:
        for name in map(str, self.settings.get("valueFiles") or ()):
            if file := self.file(name):
                yield file
            elif not self.settings.get("ignoreMissingValueFiles"):
                raise Broken(f"there is no values file {name}.")

    def _parameters(self) -> Iterator[str]:
        for each in maps(self.settings.get("parameters")):
            value = str(each.get("value", ""))
            escaped = value if re.fullmatch(r"\{.*\}", value) else re.sub(r"(?<!\\),", r"\\,", value)
            yield f"--set{'-string' * bool(each.get('forceString'))}={each.get('name')}={escaped}"
        for each in maps(self.settings.get("fileParameters")):
            if (file := self.file(str(dig(each, "path")))) is None:
                raise Broken(f"there is no file {dig(each, 'path')}.")
            yield f"--set-file={each.get('name')}={file}"

    def _with_dependencies(self, root: Path, chart: Path) -> Path:
        """A copy, since building writes into the chart."""
        copy, path = self.downloads.new_folder(), chart.relative_to(root).as_posix()
        for each in filter(lambda each: (root / each).is_dir(), with_local_dependencies(root, path)):
            shutil.copytree(
                root / each, copy / each, ignore=shutil.ignore_patterns(".git", ".stacks"), dirs_exist_ok=True
            )
        self.downloads.build_dependencies(copy / path, dependencies_of(chart))
        return copy / path


def _without_the_quote(error: re.Match[str]) -> str:
    """Helm's parser repeats the text that it stopped at, which may be a Secret's."""
    return f"{error[1]} {error[2] or 'a value may need quotes'}"


def _as_csv(file: Path) -> str:
    """Helm splits this flag at commas."""
    return '"{}"'.format(str(file).replace('"', '""'))
