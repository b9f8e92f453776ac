"""Serve a few objects as a read-only Kubernetes API on loopback, for engines that take input no other way."""

import json
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from bridge.kube import selectors
from bridge.kube.api import Manifest

_KINDS = {
    "v1": ("ConfigMap", "Secret"),
    "argoproj.io/v1alpha1": ("Application", "ApplicationSet", "AppProject"),
    "helm.toolkit.fluxcd.io/v2": ("HelmRelease",),
}
_REQUIREMENT = re.compile(r"(!?)([\w./-]+)(?:(==?|!=| in | notin )(\([^)]*\)|[^,]*))?")


@contextmanager
def serving(objects: Sequence[Manifest], kubeconfig: Path, namespace: str) -> Iterator[None]:
    """Writes the kubeconfig that leads to them."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = parse_qs(url.query)
            # Refused, a client asks for a list and then for a plain watch.
            rules = list(_requirements("".join(query.get("labelSelector", ()))))
            chosen = [each for each in objects if _is_selected(each, rules)]
            answer = None if "sendInitialEvents" in query else _answer(url.path, chosen)
            self.send_response(200 if answer else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            if answer and "watch" in query:
                closing.wait()  # Nothing ever changes.
            elif answer:
                self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # type: ignore[method-assign]  # A client that has left.
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings = {
            "clusters": [{"name": "it", "cluster": {"server": f"http://127.0.0.1:{server.server_port}"}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "namespace": namespace}}],
            "current-context": "it",
        }
        kubeconfig.write_text(json.dumps(settings), encoding="utf-8")
        try:
            yield
        finally:
            closing.set()
            server.shutdown()


def _requirements(selector: str) -> Iterator[dict[str, Any]]:
    for negation, key, operator, values in _REQUIREMENT.findall(selector):
        is_set = "NotIn" if operator in ("!=", " notin ") else "In"
        name = is_set if operator else "DoesNotExist" if negation else "Exists"
        yield {"key": key, "operator": name, "values": values.strip("()").split(",")}


def _is_selected(manifest: Manifest, rules: Sequence[Mapping[str, Any]]) -> bool:
    labels = manifest["metadata"].get("labels") or {}
    return all(selectors.holds(each, labels.get(each["key"])) for each in rules)


def _answer(path: str, objects: Sequence[Manifest]) -> Mapping[str, Any] | None:
    if path in (answers := _discovery()):
        return answers[path]
    *start, last = path.split("/")
    for api_version, kind in ((version, kind) for version, kinds in _KINDS.items() for kind in kinds):
        found = [each for each in objects if each["kind"] == kind]
        if last == _plural(kind):
            metadata = {"resourceVersion": "1"}
            return {"apiVersion": api_version, "kind": f"{kind}List", "metadata": metadata, "items": found}
        if start[-1] == _plural(kind):
            return next((each for each in found if each["metadata"]["name"] == last), None)
    return None


def _discovery() -> dict[str, Mapping[str, Any]]:
    groups = []
    answers: dict[str, Mapping[str, Any]] = {"/api": {"kind": "APIVersions", "versions": ["v1"]}}
    for api_version, kinds in _KINDS.items():
        group, _, version = api_version.rpartition("/")
        resources = [{"name": _plural(each), "kind": each, "namespaced": True} for each in kinds]
        listing = {"kind": "APIResourceList", "groupVersion": api_version, "resources": resources}
        answers[f"/apis/{api_version}" if group else "/api/v1"] = listing
        served = {"groupVersion": api_version, "version": version}
        groups += [{"name": group, "versions": [served], "preferredVersion": served}] * bool(group)
    return answers | {"/apis": {"kind": "APIGroupList", "groups": groups}}


def _plural(kind: str) -> str:
    return f"{kind.lower()}s"
