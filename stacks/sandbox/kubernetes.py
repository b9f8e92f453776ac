"""The administrator's way into the sandbox's API servers."""

import base64
import json
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import Any

from bridge.files import write_atomically
from stacks.sandbox.home import Home


def ca_data(home: Home) -> str:
    return base64.b64encode(home.ca_file.read_bytes()).decode()


def administrators_certificate(home: Home) -> dict[str, str]:
    """As a kubeconfig's user."""
    files = {"client-certificate-data": "admin.crt", "client-key-data": "admin.key"}
    return {key: base64.b64encode((home.tls / file).read_bytes()).decode() for key, file in files.items()}


def kubeconfig(
    clusters: Mapping[str, Mapping[str, str]], user: Mapping[str, str], namespace: str = "default"
) -> dict[str, Any]:
    """A context for each cluster, of the same name. The first is the current one."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster} for name, cluster in clusters.items()],
        "users": [{"name": "sandbox", "user": user}],
        "contexts": [
            {"name": name, "context": {"cluster": name, "user": "sandbox", "namespace": namespace}}
            for name in clusters
        ],
        "current-context": next(iter(clusters), ""),
    }


def write_kubeconfig(home: Home, clusters: Sequence[str], path: Path, namespace: str = "default") -> None:
    servers = {
        name: {"server": home.api_server(name), "certificate-authority-data": ca_data(home)}
        for name in clusters
    }
    config = kubeconfig(servers, {"token": _token(home)} if clusters else {}, namespace)
    write_atomically(path, json.dumps(config, indent=2).encode())


def call(home: Home, cluster: str, path: str, body: object = None) -> bytes | None:
    """GET, or POST with a body. None if the server does not answer with success."""
    with suppress(OSError, HTTPException), _reply(home, cluster, path, body) as reply:
        return reply.read() if reply.status < 300 else None
    return None


def await_change(home: Home, cluster: str, path: str, version: str, seconds: int) -> bool:
    """Wait until a list has changed since that version, or the time is up. False if it cannot be watched."""
    watch = f"{path}&watch=1&resourceVersion={version}&timeoutSeconds={seconds}"
    with suppress(OSError, HTTPException), _reply(home, cluster, watch) as reply:
        return reply.status == 200 and b'"type":"ERROR"' not in reply.readline()
    return False


def is_ready(home: Home, cluster: str) -> bool:
    return all(call(home, cluster, path) for path in ("/readyz", "/api/v1/namespaces/default"))


@contextmanager
def _reply(home: Home, cluster: str, path: str, body: object = None) -> Iterator[HTTPResponse]:
    context = ssl.create_default_context(cafile=home.ca_file)
    with closing(
        HTTPSConnection(home.address(f"kube-apiserver.{cluster}"), context=context, timeout=10)
    ) as connection:
        headers = {"Authorization": f"Bearer {_token(home)}", "Content-Type": "application/json"}
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            connection.request("POST", path, json.dumps(body), headers)
        yield connection.getresponse()


def _token(home: Home) -> str:
    return (home.tls / "tokens.csv").read_text().partition(",")[0]
