"""`stacks upgrade`: decide where some clusters' versions go, and write that down. It applies nothing."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path

from bridge.errors import BridgeError, did_you_mean
from bridge.gate.upgrades import objection
from bridge.terraform.pins import provider_name
from bridge.terraform.spec import Pins
from components.versions import KUBERNETES, in_order
from stacks.config import ClusterConfig
from stacks.config.lockfile import FILE_NAME as LOCK_FILE
from stacks.config.lockfile import LockFile
from stacks.fleet import pins
from stacks.fleet.session import Session, environ_for
from stacks.fleet.versions import providers, settings_file
from stacks.fleet.versions.inventory import Component, Inventory
from stacks.fleet.versions.releases import Releases, fetch_chart, is_a_stand_in
from stacks.fleet.versions.settings_file import Edit
from stacks.manifests.errors import Unavailable


@dataclass(frozen=True)
class Request:
    """With none of these, every chart moves to its newest release."""

    components: Mapping[str, str | None] = field(default_factory=dict)
    """By name, the version. None is the newest, or that of `like`."""
    providers: bool = False
    like: ClusterConfig | None = None

    @property
    def is_for_everything(self) -> bool:
        return not (self.components or self.providers)


@dataclass(frozen=True)
class Move:
    component: str
    before: str | None
    after: str
    file: str


@dataclass
class Upgraded:
    moved: list[Move] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)
    """By component, why it stays although the request may have meant it."""


class Left(BridgeError):
    """Says why a component stays as it is."""


def upgrade(session: Session, clusters: Sequence[ClusterConfig], request: Request) -> dict[str, Upgraded]:
    """By cluster. If it raises, no file has changed."""
    inventories = [Inventory(session, each) for each in clusters if each is not request.like]
    known = {name for each in inventories for name in each.components}
    for name in request.components.keys() - known:
        hint = " Providers move with --providers." * ("/" in name) or did_you_mean(name, known)
        hint = hint or " `stacks versions` lists the names."
        raise BridgeError(f'No selected cluster has a version of "{name}".{hint}')
    upgrading = _Upgrade(session, request)
    if request.like is None:
        asked = ((it.cluster, each) for it in inventories for each in upgrading.asked_of(it))
        upgrading.releases.look_up((cluster, each.chart) for cluster, each in asked if each.chart)
    if request.like or request.providers or KUBERNETES in request.components:
        with ThreadPoolExecutor(session.parallel) as pool:
            for each in inventories:  # Only to save time: a failure comes again below.
                pool.submit(attrgetter("applied"), each)
    for each in inventories:
        try:
            upgrading.decide(each)
        except BridgeError as error:
            raise BridgeError(f"{each.cluster.name}: {error}") from error
    return upgrading.write()


class _Upgrade:
    def __init__(self, session: Session, request: Request) -> None:
        self._session, self._request = session, request
        self.releases, self._newest_providers = Releases(session), providers.Newest()
        self._model = Inventory(session, request.like) if request.like else None
        self._results: dict[str, Upgraded] = {}
        self._edits: dict[Edit, str | None] = {}
        """With the version before."""
        self._charts: list[tuple[str, str, str]] = []
        self._providers: list[tuple[str, str, Pins]] = []
        """Both start with the cluster's id."""
        self._warned: set[str] = set()

    def asked_of(self, inventory: Inventory) -> list[Component]:
        request = self._request
        components = inventory.components.values()
        return [each for each in components if request.is_for_everything or each.name in request.components]

    def decide(self, inventory: Inventory) -> None:
        request, result = self._request, self._results.setdefault(inventory.cluster.name, Upgraded())
        for component in self.asked_of(inventory):
            try:
                version = self._wanted(inventory, component)
                if version != component.version:
                    self._move(inventory, component, version)
            except Left as reason:
                if str(reason):
                    result.left[component.name] = str(reason)
        for name in request.components.keys() - inventory.components.keys():
            result.left[name] = "this cluster does not have it"
        if KUBERNETES in request.components:
            for each in inventory.components.values():
                if each.is_the_clouds and each.version and each.name not in request.components:
                    result.left[each.name] = _set_apart(each)
        if request.providers or (request.like and request.is_for_everything):
            self._move_providers(inventory, result)

    def write(self) -> dict[str, Upgraded]:
        config, places = settings_file.write(self._session.config, list(self._edits))
        for edit, where in places.items():
            result = self._results[edit.cluster]
            if isinstance(where, Path):
                file = os.path.relpath(where, config.dir)
                result.moved.append(Move(edit.component, self._edits[edit], edit.version, file))
            else:
                result.left[edit.component] = f"set it to {edit.version}: {where}"
        with LockFile.editing(config.dir) as lock:
            for cluster_id, name, version in self._charts:
                lock.pin_chart(cluster_id, name, version)
            for cluster_id, source, used in self._providers:
                lock.keep_hashes(used)
                for address, pin in used.items():
                    lock.pin_provider(cluster_id, source, address, pin["version"])
            pins.settle(config, lock)
        return self._results

    def _wanted(self, inventory: Inventory, component: Component) -> str:
        """Raises Left, with no text if the component is where it should be."""
        if given := self._request.components.get(component.name):
            self._require_published(inventory.cluster, component, given)
            return given
        if self._model:
            return self._as_in(self._model, inventory, component)
        if component.chart:
            newest = self._newest_chart(inventory.cluster, component)
        elif component.name in self._request.components:
            newest = self._newest_offered(inventory, component)
        elif component.version and component.keys:
            raise Left(_set_apart(component))
        else:
            raise Left
        now = component.version or inventory.applied.get(component.name)
        if now and in_order(newest) <= in_order(now):
            raise Left
        return newest

    def _as_in(self, model: Inventory, inventory: Inventory, component: Component) -> str:
        name, other = component.name, model.cluster.name
        if (theirs := model.components.get(name)) is None:
            raise Left(f"{other} does not have it")
        if theirs.variant != component.variant:
            raise Left(f"it is {component.variant} here, and {theirs.variant} in {other}")
        if (version := theirs.version or model.applied.get(name)) is None:
            raise Left(f"{other} has no version of it yet" * bool(component.version))
        if version == (component.version or inventory.applied.get(name)):
            raise Left
        if component.is_the_clouds and not (theirs.version or component.version):
            raise Left(f"{other} has {version}, but neither pins it, so the cloud chooses")
        if component.is_the_clouds and KUBERNETES in self._results[inventory.cluster.name].left:
            raise Left(f"{version} is for the Kubernetes version of {other}")
        if name == KUBERNETES and (runs := model.applied.get(name, version)) != version:
            raise Left(f"{other} still runs {runs}, and Kubernetes cannot go back")
        if model.applied.get(name) != version:
            self._warn(f"{other} has not applied {name} {version} yet.")
        return version

    def _newest_chart(self, cluster: ClusterConfig, component: Component) -> str:
        assert component.chart
        newest, default = self.releases.of_chart(cluster, component.chart), component.chart.default
        if newest.version:
            return newest.version
        if default is None:
            raise Left(f"its newest release is not known: {newest.why_not}")
        self._warn(
            f"taking {default}, which `stacks` comes with, as the newest {component.name}: {newest.why_not}"
        )
        return default

    def _newest_offered(self, inventory: Inventory, component: Component) -> str:
        cluster = inventory.cluster
        if component.is_the_clouds and inventory.handoff:
            planned = self._request.components.get(KUBERNETES) or inventory.components[KUBERNETES].version
            environ = environ_for(cluster, self._session.sandbox)
            offered = cluster.platform.versions.ask(inventory.handoff, environ, planned).offered
            if newest := max(offered.get(component.name, ()), key=in_order, default=None):
                return newest
        raise Left(f"its newest version is not known. Name one, with --addon {component.name}=VERSION")

    def _require_published(self, cluster: ClusterConfig, component: Component, version: str) -> None:
        """The sandbox makes a stand-in of any version."""
        if component.chart is None or is_a_stand_in(cluster, component.chart):
            return
        try:
            fetch_chart(self._session, cluster, component.chart, version)
        except Unavailable:
            if self.releases.of_chart(cluster, component.chart).version:
                raise
            self._warn(
                f"not checked: that {component.name} has a version {version}. Its repository did not answer."
            )

    def _move(self, inventory: Inventory, component: Component, version: str) -> None:
        cluster = inventory.cluster
        if component.why_fixed:
            raise Left(f"it does not move to {version}: {component.why_fixed}")
        if component.chart and not component.chart.written:
            self._charts.append((cluster.id, component.chart.name, version))
            self._results[cluster.name].moved.append(
                Move(component.name, component.version, version, LOCK_FILE)
            )
            return
        node = self._session.config.merged.nearest(("clusters", cluster.name, *component.keys))
        if isinstance(node.value, str) and "${{" in node.value:
            raise Left(f"set it to {version}: {node.place} takes it from {node.value}")
        if component.name == KUBERNETES and (now := inventory.applied.get(KUBERNETES)):
            reason = objection(*(in_order(each)[0][1] for each in (now, version)))
            if reason and self._request.components.get(KUBERNETES):
                raise BridgeError(reason)
            if reason:
                raise Left(reason.rstrip("."))
        self._edits[Edit(cluster.name, component.name, component.keys, version)] = component.version

    def _move_providers(self, inventory: Inventory, result: Upgraded) -> None:
        cluster, model = inventory.cluster, self._request.like
        result.left |= providers.out_of_reach(inventory, model)
        wanted = self._session.lock.pins(model.id) if model else self._newest_providers.of(inventory)
        pinned = pins.providers_for(cluster, self._session.lock)
        for source, used in providers.used_by_all(wanted, cluster, model or cluster).items():
            self._providers.append((cluster.id, source, used))
            for address, pin in used.items():
                move = Move(provider_name(address), pinned.get((source, address)), pin["version"], LOCK_FILE)
                if move.before != move.after and move not in result.moved:
                    result.moved.append(move)

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._session.say("", text, "warning")


def _set_apart(component: Component) -> str:
    flag = "--kubernetes VERSION" if component.name == KUBERNETES else f"--addon {component.name}=VERSION"
    return f"stacks.yaml has {component.version}, which moves only with {flag}"
