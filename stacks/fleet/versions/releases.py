"""Ask the places that charts and providers come from for their newest releases, each once in a run."""

import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

import yaml

from bridge.errors import BridgeError
from bridge.providers import CONDA_FORGE_VERSIONS, conda_forge_mirror
from components.versions import in_order
from stacks import web
from stacks.config import ClusterConfig
from stacks.config.charts import UsedChart
from stacks.fleet.session import Session
from stacks.manifests.downloads import OFFLINE_VARIABLE
from stacks.manifests.errors import Unavailable
from stacks.manifests.project import logins_of

_ASKED_AT_A_TIME = 8
_SECONDS = 20
_STABLE = re.compile(r"\d+\.\d+\.\d+")


class Newest(NamedTuple):
    version: str | None
    why_not: str = ""


def fetch_chart(session: Session, cluster: ClusterConfig, chart: UsedChart, version: str) -> Path:
    """An empty version is the newest. Raises Unavailable."""
    downloads, repo = session.downloads, chart.repo
    downloads.logins |= logins_of(cluster)
    if is_a_stand_in(cluster, chart):
        if not session.sandbox.running:
            raise Unavailable("the sandbox, which has its stand-in, is not running.")
        downloads.passing.add(repo := session.sandbox.chart_repo_url)
    if repo is None:
        raise Unavailable("its repository is known only in a run.")
    return downloads.chart(repo, chart.chart, version)


def is_a_stand_in(cluster: ClusterConfig, chart: UsedChart) -> bool:
    """A sandbox dials no real host."""
    return cluster.sandbox and not web.is_loopback(chart.repo)


def metadata_of(chart: Path) -> dict[str, Any]:
    return dict(yaml.load((chart / "Chart.yaml").read_bytes(), yaml.CBaseLoader))


class Releases:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._charts: dict[object, Newest] = {}
        self._of_provider = cache(self._ask_about_a_provider)

    def look_up(self, charts: Iterable[tuple[ClusterConfig, UsedChart]]) -> None:
        """Several at a time, which `of_chart` alone would not."""
        distinct = {_identity(*each): each for each in charts}
        with ThreadPoolExecutor(_ASKED_AT_A_TIME) as pool:
            list(pool.map(lambda each: self.of_chart(*each), distinct.values()))

    def of_chart(self, cluster: ClusterConfig, chart: UsedChart) -> Newest:
        if (key := _identity(cluster, chart)) not in self._charts:
            self._charts[key] = _newest(
                lambda: [metadata_of(fetch_chart(self._session, cluster, chart, ""))["version"]]
            )
        return self._charts[key]

    def of_provider(self, cluster: ClusterConfig, address: str) -> Newest:
        """Whether or not the cluster's modules allow it."""
        return self._of_provider(self._session.config.toolchain.providers_for(cluster), address)

    def _ask_about_a_provider(self, source: str, address: str) -> Newest:
        def offered() -> Iterable[str]:
            if source == "registry":
                return in_a_registry(f"https://{address.partition('/')[0]}", address.partition("/")[2])
            if source != "conda-forge":
                return _in_a_mirror(self._session.config.dir / source / address)
            ours = CONDA_FORGE_VERSIONS.get(address.rpartition("/")[2], "")
            return [ours, *_in_a_mirror(conda_forge_mirror() / address)]

        return _newest(lambda: filter(_STABLE.fullmatch, offered()))


def in_a_registry(url: str, provider: str) -> list[str]:
    """By the provider registry protocol."""
    if os.environ.get(OFFLINE_VARIABLE) and not web.is_loopback(url):
        raise Unavailable(f"{OFFLINE_VARIABLE} is set.")

    def get(address: str) -> Any:
        reply = web.request("GET", address, timeout=_SECONDS)
        if reply.status_code != 200:
            raise Unavailable(f"{url} answers {reply.status_code}.")
        return reply.json()

    try:
        discovery = f"{url}/.well-known/terraform.json"
        base = urljoin(discovery, get(discovery)["providers.v1"]).rstrip("/")
        return [each["version"] for each in get(f"{base}/{provider}/versions")["versions"]]
    except (KeyError, TypeError, ValueError):
        raise Unavailable(f"{url} does not answer as a provider registry does.") from None


def _in_a_mirror(folder: Path) -> list[str]:
    """Unpacked, a version is a folder. Packed, it is in `terraform-provider-NAME_VERSION_OS_ARCH.zip`."""
    unpacked = [each.name for each in folder.glob("*") if each.is_dir()]
    return unpacked + [each.name.split("_")[1] for each in folder.glob("*_*_*_*.zip")]


def _newest(ask: Callable[[], Iterable[str]]) -> Newest:
    try:
        return Newest(max(ask(), key=in_order, default=None))
    except BridgeError as error:
        return Newest(None, str(error))


def _identity(cluster: ClusterConfig, chart: UsedChart) -> object:
    return is_a_stand_in(cluster, chart), chart.repo, chart.chart
