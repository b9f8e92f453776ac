"""Refuse to go on in another cluster than the one that was recorded (rule 2).

A cluster is known by the UID of its kube-system namespace, which lives as long as it does.
"""

import base64
from collections.abc import Mapping
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from bridge.gate.record import Place
from bridge.gate.refusals import another_place
from bridge.kube.api import Api, Ref
from bridge.kube.connection import CREDENTIALS, Connection
from bridge.kube.errors import KubeError
from bridge.plugin.call import Call


def place_of(call: Call, connection: Connection, api: Api | None = None) -> Place:
    """Asked once in a run. Without the right to read that namespace, the server's address must do."""
    key = ("place", repr(connection))
    if key not in call.memo:
        api = api or Api.of(call, connection)
        try:
            namespace = api.get(Ref("v1", "Namespace", None, "kube-system"))
        except KubeError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            namespace = None
        call.memo[key] = Place(id=namespace["metadata"]["uid"] if namespace else api.server, name=api.server)
    place: Place = call.memo[key]
    return place


def refuse_another_cluster(
    call: Call, subject: str, was: Place | None, old: Connection | None, new: Connection
) -> None:
    """`was` is the place that `old` led to, if that was recorded."""
    now = place_of(call, new)
    if was and _is_same(was, now):
        return
    if old and old.credentials:  # They would be the new cluster's by now, which the old one must not see.
        still = was if old.endpoint != new.endpoint and _is_up(call, old) else None
    else:
        still = _answering(call, old) if old else None
    # An endpoint comes from the cluster's module. If the old cluster is gone, that module has replaced it.
    if not new.kubeconfig and not (still and (was is None or _is_same(was, still))):
        return
    if (was := was or still) and not _is_same(was, now):
        if not call.options.accept_new_world:
            raise another_place("kubernetes", subject, was, now)
        call.warn(
            f"going on in {now.name}. What is in {was.name} stays there, and is no longer looked after."
        )


def connection_in(provider: str, settings: Mapping[str, Any]) -> Connection | None:
    """From the settings of Terraform's `helm` or `kubernetes`, if they have a form that we give them."""
    cluster = settings.get("kubernetes") if provider == "helm" else settings
    if provider not in ("helm", "kubernetes") or not isinstance(cluster, Mapping):
        return None
    if CREDENTIALS in cluster:
        return Connection(**cluster[CREDENTIALS])
    pem, plugin = cluster.get("cluster_ca_certificate"), cluster.get("exec")
    both: dict[str, Any] = {
        "ca_data": pem and base64.b64encode(pem.encode()).decode(),
        "proxy_url": cluster.get("proxy_url"),
    }
    if cluster.get("config_path") and cluster.get("config_context"):
        return Connection(kubeconfig=cluster["config_path"], context=cluster["config_context"], **both)
    if (
        cluster.get("host")
        and isinstance(plugin, Mapping)
        and plugin.keys() == {"api_version", "command", "args"}
    ):
        return Connection(
            endpoint=cluster["host"], token_command=[plugin["command"], *plugin["args"]], **both
        )
    return None


def _answering(call: Call, connection: Connection) -> Place | None:
    try:
        return place_of(call, connection)
    except KubeError:
        return None


def _is_up(call: Call, connection: Connection) -> bool:
    try:
        return Api.of(call, replace(connection, credentials=None)).serves("v1", "Namespace")
    except KubeError as error:
        return error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def _is_same(one: Place, other: Place) -> bool:
    has_no_uid = one.id == one.name or other.id == other.name
    return one.name == other.name if has_no_uid else one.id == other.id
