"""`stacks versions`: for each part of each cluster, the pinned, live and available version."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bridge.errors import BridgeError
from components.versions import CloudAnswer, in_order
from stacks.config import ClusterConfig
from stacks.fleet.results import Outcome
from stacks.fleet.session import Session, environ_for
from stacks.fleet.versions.inventory import Inventory, several
from stacks.fleet.versions.live import in_the_cluster
from stacks.fleet.versions.releases import Newest, Releases


class Row(NamedTuple):
    pinned: str | None
    live: str | None
    available: str | None = None

    @property
    def is_outdated(self) -> bool:
        """Whether something newer is available, or is pinned and does not run yet."""
        pinned, live, available = (min(map(in_order, each.split(", "))) if each else None for each in self)
        pairs = ((pinned, available), (live, available), (live, pinned))
        return any(older < newer for older, newer in pairs if older and newer)


class Overview:
    """Offline, it reads the states and nothing else: `live` is then what was last applied."""

    def __init__(self, session: Session, *, offline: bool) -> None:
        self._session, self._offline = session, offline
        self._releases = Releases(session)
        self._unanswered: dict[str, set[str]] = defaultdict(set)
        self.rows: dict[str, dict[str, Row]] = {}
        """By cluster and component."""

    def gather(self, clusters: Sequence[ClusterConfig]) -> dict[str, Outcome]:
        session = self._session
        inventories = {each.name: Inventory(session, each) for each in clusters}
        if not self._offline:
            components = (
                (it.cluster, each) for it in inventories.values() for each in it.components.values()
            )
            self._releases.look_up((cluster, each.chart) for cluster, each in components if each.chart)

        def step(cluster: ClusterConfig) -> Outcome:
            self.rows[cluster.name] = self._rows(inventories.pop(cluster.name))
            return Outcome("unchanged")

        outcomes = session.each_apart(clusters, step)
        self.rows = {name: self.rows[name] for name in outcomes if name in self.rows}
        if self._unanswered:
            names = ", ".join(sorted(set().union(*self._unanswered.values())))
            session.say(
                "", f"what is available was not checked for {names}: {min(self._unanswered)}", "warning"
            )
        return outcomes

    def _rows(self, inventory: Inventory) -> dict[str, Row]:
        cluster = inventory.cluster
        live, cloud = self._ask(inventory)
        rows = {}
        for name, each in inventory.components.items():
            available = max(cloud.offered.get(name, ()), key=in_order, default=None)
            if each.chart and not self._offline:
                available = self._noted(name, self._releases.of_chart(cluster, each.chart))
            rows[name] = Row(each.version, live.get(name), available)
        for name, uses in inventory.providers.items():
            rows[name] = Row(
                several(each.pinned for each in uses),
                several(each.applied for each in uses),
                None
                if self._offline
                else self._noted(name, self._releases.of_provider(cluster, uses[0].address)),
            )
        return rows

    def _ask(self, inventory: Inventory) -> tuple[dict[str, str | None], CloudAnswer]:
        """The cloud knows better than the API server, and both better than the state."""
        session, cluster = self._session, inventory.cluster
        live: dict[str, str | None] = {**inventory.applied}
        cloud = CloudAnswer()
        if self._offline or not (inventory.handoff and cluster.has_api):
            return live, cloud
        try:
            live |= in_the_cluster(inventory)
        except BridgeError as error:
            self._warn(cluster, "the cluster", error)
        try:
            cloud = cluster.platform.versions.ask(inventory.handoff, environ_for(cluster, session.sandbox))
        except BridgeError as error:
            self._warn(cluster, "its cloud", error)
        return {**live, **cloud.live}, cloud

    def _warn(self, cluster: ClusterConfig, whom: str, error: BridgeError) -> None:
        text = f"{whom} did not answer, so live versions are as last applied: {error}"
        self._session.say(cluster.name, text, "warning")

    def _noted(self, name: str, newest: Newest) -> str | None:
        if newest.why_not:
            self._unanswered[newest.why_not].add(name)
        return newest.version
