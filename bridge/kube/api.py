"""The few Kubernetes requests that we make."""

import json
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlencode

from bridge.kube import credentials, late_credentials, transport
from bridge.kube.connection import Connection
from bridge.kube.errors import KubeError, Unreachable
from bridge.kube.kubeconfig import kubeconfig_for
from bridge.kube.proxy import proxy_for
from bridge.plugin.call import Call

FIELD_MANAGER = "gitops-bridge"
_DISCOVERY = ("/api", "/apis")
_ALL_AT_ONCE = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"

Manifest = dict[str, Any]


class Ref(NamedTuple):
    api_version: str
    kind: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> "Ref":
        metadata = manifest["metadata"]
        return cls(manifest["apiVersion"], manifest["kind"], metadata.get("namespace"), metadata["name"])

    def __str__(self) -> str:
        return "/".join(part for part in (self.kind, self.namespace, self.name) if part)


class Api:
    """One API server, to read from, for one thread."""

    def __init__(self, connection: Connection, environ: Mapping[str, str], project_dir: Path) -> None:
        self.kubeconfig = kubeconfig_for(connection, "cluster", project_dir)
        self.cluster: dict[str, Any] = self.kubeconfig["clusters"][0]["cluster"]
        self.environ, self._project_dir = environ, project_dir
        self._proxy = proxy_for(self.cluster, environ)
        self._credential: credentials.Credential | None = None
        self._plurals: dict[tuple[str, str], str] = {}
        self._renewed: Callable[[], Connection] = lambda: connection
        self._logins: dict[str, credentials.Credential] = {}
        """By kubeconfig. A run shares them, since a token command takes half a second or more."""

    @classmethod
    def of(cls, call: Call, connection: Connection) -> Self:
        """It reads the connection's `credentials`, and reads them anew when the server refuses them."""
        api = cls(late_credentials.filled(call, connection), call.environ, call.project_dir)
        read_at = time.monotonic()

        def renewed() -> Connection:
            nonlocal read_at
            fresh, read_at = late_credentials.filled(call, connection, read_at), time.monotonic()
            return fresh

        api._renewed, api._logins = renewed, call.memo.setdefault("logins", {})
        return api

    @property
    def server(self) -> str:
        return str(self.cluster.get("server")).rstrip("/")

    def serves(self, api_version: str, kind: str) -> bool:
        if (api_version, kind) not in self._plurals:
            listing = self._request("GET", _group_path(api_version), absent_ok=True) or {"resources": []}
            for each in listing["resources"]:
                if "/" not in each["name"]:
                    self._plurals[api_version, each["kind"]] = each["name"]
        return (api_version, kind) in self._plurals

    def version(self) -> str:
        """Such as `1.34.3`, without what a distribution adds."""
        return re.split("[-+]", str((self._request("GET", "/version") or {})["gitVersion"]).lstrip("v"))[0]

    def kinds(self) -> dict[tuple[str, str], bool]:
        """For each kind that can be watched, whether it is namespaced. Empty before Kubernetes 1.30."""
        groups = [each for path in _DISCOVERY for each in (self._request("GET", path) or {}).get("items", ())]
        return {
            (
                f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/"),
                each["responseKind"]["kind"],
            ): each["scope"] == "Namespaced"
            for group in groups
            for version in group.get("versions", ())
            for each in version.get("resources", ())
            if "watch" in each.get("verbs", ())
        }

    def get(self, ref: Ref) -> Manifest | None:
        if not self.serves(ref.api_version, ref.kind):
            return None
        return self._request("GET", self._path(ref), absent_ok=True)

    def find(self, api_version: str, kind: str, namespace: str | None, selector: str = "") -> list[Manifest]:
        if not self.serves(api_version, kind):
            return []
        path = self._path(Ref(api_version, kind, namespace, ""))
        listing = self._request("GET", f"{path}?{urlencode({'labelSelector': selector})}") or {}
        return [{**each, "apiVersion": api_version, "kind": kind} for each in listing.get("items") or ()]

    def _path(self, ref: Ref) -> str:
        if not self.serves(ref.api_version, ref.kind):
            raise KubeError(
                f"{self.server} has no {ref.kind} ({ref.api_version}): is the GitOps engine installed?"
            )
        scope = ("namespaces", ref.namespace) if ref.namespace else ()
        parts = (*scope, self._plurals[ref.api_version, ref.kind], ref.name)
        return "/".join((_group_path(ref.api_version), *(quote(part, safe="") for part in parts if part)))

    def _request(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        content_type: str = "application/json",
        *,
        absent_ok: bool = False,
    ) -> Manifest | None:
        status, data = self._send(method, path, body, content_type)
        if status == 401:
            # A token may end before the time that it gave, or give none.
            self._logins.pop(repr(self.kubeconfig), None)
            self.kubeconfig = kubeconfig_for(self._renewed(), "cluster", self._project_dir)
            self._credential = None
            status, data = self._send(method, path, body, content_type)
        if status == 404 and absent_ok:
            return None
        if status >= 300:
            failure = Unreachable if status in (401, 502, 503, 504) else KubeError
            raise failure(f"{self.server} answered {status}: {_message(data)}", status)
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError):
            raise Unreachable(f"{self.server} does not answer like a Kubernetes API server.") from None

    def _send(self, method: str, path: str, body: object, content_type: str) -> tuple[int, bytes]:
        import urllib3

        if self._credential is None or self._credential.stale:
            self._log_in()
        accepted = _ALL_AT_ONCE if path in _DISCOVERY else "application/json"
        try:
            reply = self._pool.request(
                method,
                f"{self.server}{path}",
                body=None if body is None else _encode(body),
                headers={"Accept": accepted, "Content-Type": content_type, **self._headers},
                timeout=urllib3.Timeout(connect=10, read=60),
                # Every request of ours is safe to repeat.
                retries=urllib3.Retry(
                    total=3,
                    backoff_factor=0.3,
                    allowed_methods=None,
                    status_forcelist=(429, 502, 503, 504),
                    raise_on_status=False,
                ),
                redirect=False,
            )
        except urllib3.exceptions.HTTPError as error:
            way = f" through {self._proxy}" if self._proxy else ""
            raise Unreachable(f"cannot reach the cluster at {self.server}{way}: {_reason(error)}") from None
        return reply.status, reply.data

    def _log_in(self) -> None:
        user = self.kubeconfig["users"][0]["user"]
        credential = self._logins.get(repr(self.kubeconfig))
        if credential is None or credential.stale:
            credential = credentials.fetch(user, self.cluster, self.environ, self._project_dir)
            self._logins[repr(self.kubeconfig)] = credential
        self._pool, self._headers = transport.to(self.cluster, credential.user, self._proxy)
        self._credential = credential


class WritingApi(Api):
    def apply(self, manifest: Manifest, *, dry_run: bool = False) -> Manifest | None:
        """Server-side apply. It takes back fields that were edited by hand, and refuses misspelt ones."""
        query = {"fieldManager": FIELD_MANAGER, "force": "true", "fieldValidation": "Strict"}
        path = f"{self._path(Ref.of(manifest))}?{urlencode(query | ({'dryRun': 'All'} if dry_run else {}))}"
        return self._request("PATCH", path, manifest, "application/apply-patch+yaml")

    def patch(self, ref: Ref, changes: Mapping[str, Any]) -> Manifest | None:
        return self._request(
            "PATCH", self._path(ref), changes, "application/merge-patch+json", absent_ok=True
        )

    def delete(self, ref: Ref, **options: Any) -> None:
        if self.serves(ref.api_version, ref.kind):
            self._request("DELETE", self._path(ref), options, absent_ok=True)


def _reason(error: Exception) -> str:
    """Without urllib3's wrappers for retries, proxies and connections."""
    reason = getattr(error, "reason", error)
    return str(getattr(reason, "original_error", reason)).rpartition("): ")[2]


def _encode(body: object) -> bytes:
    # An apply is read as YAML, which takes neither surrogate pairs nor raw control characters.
    text = json.dumps(body, ensure_ascii=False)
    return text.translate(_YAML_ESCAPES).encode()


_YAML_ESCAPES = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
}


def _group_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def _message(data: bytes) -> str:
    try:
        return str(json.loads(data)["message"])
    except (ValueError, KeyError, TypeError):
        return data.decode(errors="replace")[:200]
