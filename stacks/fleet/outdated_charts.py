"""Point out where the project's copies of our charts are too old for what its apps ask of them."""

import posixpath
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gitops import CHARTS
from stacks.config import ClusterConfig
from stacks.manifests.files import Checkout

if TYPE_CHECKING:
    from stacks.contract.live import Published

_ADVICE = "Run `stacks init --update-charts`, and commit."
_WITHOUT = {
    "ignoreDifferences": "will keep syncing",
    "kustomize": "will not deploy",
    "directory": "will not deploy",
}
"""By what the chart-of-charts must pass on, what happens to the apps that have it."""


def remarks(checkout: Checkout, cluster: ClusterConfig, handoff: "Published") -> Iterator[str]:
    def templates(chart: str) -> bytes | None:
        folder = checkout.locate(f"{cluster.gitops.path or '.'}/{chart}")
        files = checkout.read(folder).items() if folder else None
        return None if files is None else b"".join(e for name, e in files if name.startswith("templates"))

    apps = handoff.values["apps"]
    if (root := templates("chart-of-charts")) is None:
        return
    for word, outcome in _WITHOUT.items() if handoff.where.has_root else ():
        asking = [name for name, each in apps.items() if word in each or word == each.get("type")]
        if asking and word.encode() not in root:
            names = ", ".join(asking)
            yield f"the project's chart-of-charts does not pass {word} on, so {names} {outcome}. {_ADVICE}"
    for name, app in apps.items() if not cluster.sandbox else ():
        folder, chart = posixpath.split(app.get("path", ""))
        if folder.endswith("charts") and (CHARTS / chart).is_dir() and templates(f"charts/{chart}") is None:
            yield f"the project lacks charts/{chart}, so {name} will not deploy. {_ADVICE}"
    store = templates("charts/cluster-secret-store")
    if (
        store
        and b"region" not in store
        and "region" in apps.get("cluster-secret-store", {}).get("values", ())
    ):
        yield f"the project's charts/cluster-secret-store takes no region, and so will not deploy. {_ADVICE}"
