"""Find the ApplicationSets, Flux objects and charts that read the handoff, and check each against it.

`stacks check` calls this, and so does `up`, to refuse dropping a key that is still read.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from bridge.errors import BridgeError
from gitops.keys import key_name
from gitops.paths import suggestion
from gitops.spec import HandoffSpec
from stacks.contract import flux
from stacks.contract.application_sets import ApplicationSet
from stacks.contract.charts import Chart, own_faults
from stacks.contract.documents import Located, read_documents, read_text, shown, walk
from stacks.contract.findings import Consumer, Fault, Kind
from stacks.contract.view import ConsumerView

_KINDS: dict[tuple[str, str], Callable[[Located], Consumer]] = {
    ("argoproj.io", "ApplicationSet"): ApplicationSet,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): flux.HelmRelease,
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): flux.Kustomization,
}
_PLACES = {"annotation": "annotation", "label": "label", "key": "ConfigMap key", "path": "value"}


class UnreadableConsumer(BridgeError):
    """A file that should hold consumers is missing, or is not YAML."""


@dataclass(frozen=True)
class Finding:
    cluster: str
    file: str
    line: int | None
    consumer: str
    kind: Kind
    key: str | None
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.consumer}, for cluster {self.cluster}: {self.message}"


def find_consumers(paths: Sequence[Path], project_dir: Path) -> list[Consumer]:
    found: list[Consumer] = []
    for path in paths:
        if not path.exists():
            raise UnreadableConsumer(f"{shown(path, project_dir)}: no such file or folder of consumers.")
    for path in dict.fromkeys(each for root in paths for each in walk(root.resolve())):
        found += [Chart(path, shown(path, project_dir))] if path.is_dir() else _in_file(path, project_dir)
    return found


def _in_file(path: Path, project_dir: Path) -> Iterator[Consumer]:
    try:
        text = read_text(path)
        for document in (
            read_documents(path, project_dir) if any(group in text for group, _ in _KINDS) else ()
        ):
            group = str(document.content.get("apiVersion")).partition("/")[0]
            if consumer := _KINDS.get((group, str(document.content.get("kind")))):
                yield consumer(document)
    except (OSError, yaml.YAMLError, ValueError) as error:
        raise UnreadableConsumer(f"{shown(path, project_dir)}: {' '.join(str(error).split())}") from None


def check(view: ConsumerView, consumers: Sequence[Consumer]) -> list[Finding]:
    """Our own chart-of-charts is always among the consumers."""

    def finding(file: str, title: str, fault: Fault) -> Finding:
        return Finding(
            view.handoff.name, fault.file or file, fault.line, title, fault.kind, fault.key, fault.message
        )

    findings = [finding(file, "chart-of-charts", fault) for file, fault in own_faults(view)]
    for consumer in consumers:
        # With a key missing, whatever else fails is only a consequence.
        faults = list(_missing(consumer, view)) or consumer.faults(view)
        findings += [finding(consumer.file, consumer.title, fault) for fault in faults]
    return list(dict.fromkeys(findings))


def _missing(consumer: Consumer, view: ConsumerView) -> Iterator[Fault]:
    for read in consumer.reads(view):
        if not view.has(read.source, read.key):
            hint = suggestion(read.key, view.all(read.source), cutoff=0.8)
            message = f"reads the {_PLACES[read.source]} {read.key}, which nothing writes.{hint}"
            yield Fault("missing-key", message, read.key, read.line, read.file)


def readers_of(project_dir: Path, paths: Sequence[str]) -> Callable[[HandoffSpec], dict[str, str]]:
    """For `Handoff`: a function from a `HandoffSpec` to the keys that it lacks, each with who reads it."""
    consumers = find_consumers([project_dir / each for each in paths], project_dir)

    def readers(handoff: HandoffSpec) -> dict[str, str]:
        view = ConsumerView(handoff, project_dir)
        return {
            key_name(read.source, read.key): f"{consumer.title} in {read.file or consumer.file}"
            for consumer in consumers
            for read in (
                *consumer.reads(view),
                *(consumer.selectors() if isinstance(consumer, ApplicationSet) else ()),
            )
            if not view.has(read.source, read.key)
        }

    return readers
