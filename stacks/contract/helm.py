"""Run `helm template` for `stacks check`, and report render errors and untrusted service accounts."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from bridge.toolchain import HELM, require
from components.catalog.templates import overlay
from gitops.text import to_yaml
from gitops.unknown import is_unknown
from stacks.contract.findings import Fault
from stacks.contract.trust import configured_accounts, rendered_accounts, trust_faults
from stacks.contract.view import ConsumerView

_WRONG_SHAPE = re.compile(r"range can't iterate|wrong type for value|can't evaluate field|on type string")


@dataclass(frozen=True)
class RemoteChart:
    repo: str
    name: str
    version: str


@dataclass(frozen=True)
class Installation:
    """A chart as some consumer would install it."""

    chart: Path | RemoteChart | None
    """None if it cannot be had here."""
    release: str
    namespace: str | None
    values: Sequence[Any]
    """Values documents. Later ones win."""
    addon: str | None = None

    def faults(self, view: ConsumerView) -> Iterator[Fault]:
        if self.chart is None or (isinstance(self.chart, RemoteChart) and not view.fetch_charts):
            accounts = configured_accounts(reduce(overlay, self.values, {}), self.namespace)
            yield from trust_faults(view, accounts, self.addon)
            return
        reply = self._template(self.chart)
        if _WRONG_SHAPE.search(reply.stderr) and any(is_unknown(to_yaml(each)) for each in self.values):
            # The chart took an unknown for a list or a map, which it may well turn out to be.
            return
        if reply.returncode:
            reason = " ".join(reply.stderr.partition("Use --debug")[0].removeprefix("Error: ").split())
            mistyped = "schema" in reason and any(
                each in reason for each in ("want", "Invalid type", "pattern")
            )
            yield Fault("wrong-type" if mistyped else "render", f"{self.release} fails to render: {reason}")
            return
        manifests = [each for each in yaml.load_all(reply.stdout, yaml.BaseLoader) if isinstance(each, dict)]
        yield from trust_faults(view, rendered_accounts(manifests, self.namespace), self.addon)

    def _template(self, chart: Path | RemoteChart) -> subprocess.CompletedProcess[str]:
        texts = [to_yaml(each) for each in self.values]
        with TemporaryDirectory() as folder:
            files = [Path(folder, f"{index}.yaml") for index in range(len(texts))]
            for file, text in zip(files, texts, strict=True):
                file.write_text(text, encoding="utf-8")
            if isinstance(chart, Path) and any(map(is_unknown, texts)):
                # A value that is not known yet has no type for the chart's schema to judge.
                ignore = shutil.ignore_patterns("values.schema.json")
                chart = shutil.copytree(chart, Path(folder, "chart"), ignore=ignore)
            flags = [f"--namespace={self.namespace or 'default'}", *(f"--values={each}" for each in files)]
            return subprocess.run(
                [require(HELM), "template", *flags, *_chart_arguments(chart, self.release)],
                env={**os.environ, "KUBECONFIG": os.devnull},
                capture_output=True,
                text=True,
                check=False,
            )


def _chart_arguments(chart: Path | RemoteChart, release: str) -> list[str]:
    if isinstance(chart, Path):
        return ["--", release, str(chart)]
    version = f"--version={chart.version}"
    if chart.repo.startswith(("http://", "https://")):
        return [version, f"--repo={chart.repo}", "--", release, chart.name]
    return [version, "--", release, f"oci://{chart.repo.removeprefix('oci://').rstrip('/')}/{chart.name}"]


def nested(path: str, value: Any) -> Any:
    """The values document that `--set path=value` stands for."""
    keys = [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)]
    return reduce(lambda inner, key: {key: inner}, reversed(keys), value)
