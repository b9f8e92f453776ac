"""Add credentials to a Secret just before `publisher` writes it, so that no state ever holds them.

They are the plugin generator's random token, and the service account token with which a hub logs in to a
spoke.
"""

import base64
import json
import secrets
from pathlib import Path
from typing import Any

from bridge.kube.api import Api, Manifest
from bridge.kube.objects import data_of
from bridge.kube.revision import Entry
from bridge.kube.target import Looking
from bridge.kube.waiting import Deadline


def filled(entry: Entry, clusters: Looking, deadline: Deadline) -> Manifest:
    if entry.fill is None:
        return entry.manifest
    if entry.fill == "token":
        live = clusters.on(entry.side).get(entry.ref)
        data = {"token": (live and data_of(live).get("token")) or secrets.token_urlsafe(32)}
    else:
        data = _registration(entry, clusters.cluster, deadline)
    return {**entry.manifest, "stringData": {**entry.manifest["stringData"], **data}}


def _registration(entry: Entry, spoke: Api, deadline: Deadline) -> dict[str, str]:
    issued: dict[str, str] = {}

    def missing() -> list[str]:
        live = entry.source and spoke.get(entry.source)
        issued.update(data_of(live) if live else {})
        return [] if issued.get("token") else [f"{entry.source} has no token"]

    deadline.wait("the spoke to issue a token for its hub", missing)
    tls: dict[str, Any] = {"caData": _authority(spoke), "serverName": spoke.cluster.get("tls-server-name")}
    config = {"bearerToken": issued["token"], "tlsClientConfig": {k: v for k, v in tls.items() if v}}
    return {"server": spoke.server, "config": json.dumps(config)}


def _authority(spoke: Api) -> str | None:
    if file := spoke.cluster.get("certificate-authority"):
        return base64.b64encode(Path(file).read_bytes()).decode()
    return spoke.cluster.get("certificate-authority-data")
