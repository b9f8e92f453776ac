"""The seam between `stacks adopt`, which reads states and Helm releases, and a cloud's part in it."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from bridge.values import Keys
from components.catalog.definition import AddonDefinition

_INSTANCE_KEY = re.compile(r'\[(?:"(?:[^"\\]|\\.)*"|\d+)\]')


class Module(NamedTuple):
    """An instance of a module in one of the old states. A root's path is empty."""

    state: str
    path: str

    @property
    def call(self) -> "Module":
        """As a `removed` block names it: all its instances."""
        return Module(self.state, _INSTANCE_KEY.sub("", self.path))

    @property
    def name(self) -> str:
        return self.call.path.rpartition(".")[2]

    def holds(self, other: "Module") -> bool:
        is_inside = not self.path or f"{other.path}.".startswith(f"{self.path}.")
        return self.state == other.state and is_inside


@dataclass(frozen=True, eq=False)
class Resource:
    """One instance in an old state."""

    module: Module
    type: str
    name: str
    key: str | int | None
    attributes: Mapping[str, Any] = field(repr=False)
    sensitive: tuple[Keys, ...] = ()
    is_data: bool = False

    @property
    def block(self) -> str:
        """Its address without any instance's key."""
        return f"{self.module.call.path}.{self.type}.{self.name}".removeprefix(".")

    @property
    def address(self) -> str:
        key = "" if self.key is None else f"[{json.dumps(self.key, ensure_ascii=False)}]"
        return f"{self.module.path}.{self.type}.{self.name}{key}".removeprefix(".")

    def __getitem__(self, attribute: str) -> Any:
        """None for one that its provider's version does not have."""
        return self.attributes.get(attribute)


@dataclass
class Workload:
    """What becomes one entry under `addons` or `apps`."""

    addon: str | None
    """Its name in the catalog, if it is there."""
    namespace: str
    release: Resource | None = None
    values: dict[str, Any] = field(default_factory=dict)
    """The release's, less the secret ones."""
    definition: AddonDefinition | None = None
    """For a chart that the catalog lacks and that has a role: the entry that it gets under `catalog`."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Those about its cloud resources."""
    resources: list[Resource] = field(default_factory=list)
    """The cloud resources that are imported for it."""
    handed_over: dict[str, str] = field(default_factory=dict)
    """Some of what its handoff will hold, under gitops-bridge's names without the addon's prefix."""
    kept_permissions: list[str] = field(default_factory=list)
    """What its role may do, and could not with the catalog's policy alone."""


@dataclass
class Site:
    """The cluster that the states are about."""

    name: str
    settings: dict[tuple[str, ...], Any]
    """By keys in the cluster's entry. None takes back an inherited setting."""
    whole_calls: list[Module]
    """Public modules, whose calls can only be removed as a whole."""
    resources: list[Resource] = field(default_factory=list)
    """What is imported for the cluster itself."""
    reasons: dict[Resource, str] = field(default_factory=dict)
    """Why each of these is left alone."""
    notes: list[str] = field(default_factory=list)
    foreign: set[Resource] = field(default_factory=set)
    """Those that are, or may be, another cluster's."""


@dataclass(frozen=True)
class Entry:
    """What stacks.yaml says of the cluster so far."""

    name: str
    settings: Mapping[str, Any]
    is_new: bool
    """It then has only what it inherits."""


class Adopter(Protocol):
    def site(self, resources: Sequence[Resource], entry: Entry, is_secret: Callable[[Any], bool]) -> Site:
        """Raises BridgeError if the states are about another cluster than the entry."""

    def equip(
        self, site: Site, resources: Sequence[Resource], released: Sequence[Workload]
    ) -> list[Workload]:
        """The workloads with their cloud resources, and those that have nothing else in the states."""


def of_type(resources: Iterable[Resource], *types: str) -> list[Resource]:
    """Without data sources."""
    return [each for each in resources if each.type in types and not each.is_data]


def present(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Without what is null or empty. `false` and 0 stay."""
    return {key: each for key, each in settings.items() if each not in (None, "", [], {})}
