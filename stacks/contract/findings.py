"""What `stacks check` learns of one consumer, for one cluster."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bridge.kube.api import Manifest
from components.platform import ServiceAccount
from gitops.keys import Source
from gitops.paths import suggestion
from stacks.contract.documents import Located
from stacks.contract.view import ConsumerView

Kind = Literal["missing-key", "wrong-type", "render", "trust", "invalid"]
_PLACES = {"annotation": "annotation", "label": "label", "key": "ConfigMap key", "path": "value"}


@dataclass(frozen=True)
class Fault:
    kind: Kind
    message: str
    key: str | None = None
    line: int | None = None
    file: str | None = None
    """Where that is not the consumer's own."""
    source: Source | None = None
    """Of a missing key, if it can be told."""


@dataclass
class Review:
    view: ConsumerView
    file: str
    title: str
    document: Located | None = None
    app: str | None = None
    """For one of the chart-of-charts' apps, its name."""
    is_consumer: bool = True
    """False if it turns out to read nothing of this cluster's."""
    faults: list[Fault] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Why it was not checked, or not wholly."""
    accounts: list[tuple[ServiceAccount, str | None]] = field(default_factory=list)
    """Those that it makes, each with its addon if that is known."""
    documents: list[str] | None = None
    """What it renders, if it is an Application that could be rendered."""
    produced: list[Manifest] = field(default_factory=list)
    """What it renders that may be a consumer in turn."""
    folders: set[Path] = field(default_factory=set)
    """The charts that it installs."""

    def missing(self, source: Source, key: str, line: int | None = None, file: str | None = None) -> None:
        hint = suggestion(key, self.view.all(source), cutoff=0.8)
        message = f"reads the {_PLACES[source]} {key}, which nothing writes.{hint}"
        self.faults.append(Fault("missing-key", message, key, line or self.line_of(key), file, source))

    def fault(self, kind: Kind, message: str, key: str | None = None) -> None:
        self.faults.append(Fault(kind, message, key, self.line_of(key) if key else None))

    def line_of(self, text: str) -> int | None:
        return self.document.line_of(text) if self.document else None
