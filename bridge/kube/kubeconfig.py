"""Turn a resolved Connection into a kubeconfig with one context, or into a Terraform provider's login."""

import base64
import os
import shutil
import sysconfig
from pathlib import Path
from typing import Any

import yaml

from bridge.errors import did_you_mean
from bridge.kube.connection import EXEC_API_VERSION, Connection, as_base64_pem
from bridge.kube.errors import KubeError

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_PROVIDER_KEYS = {
    "token": "token",
    "username": "username",
    "password": "password",
    "tls-server-name": "tls_server_name",
    "insecure-skip-tls-verify": "insecure",
    "proxy-url": "proxy_url",
}
_PROVIDER_PEMS = {
    "certificate-authority": "cluster_ca_certificate",
    "client-certificate": "client_certificate",
    "client-key": "client_key",
}

Entry = dict[str, Any]


def kubeconfig_for(connection: Connection, name: str, project_dir: Path) -> dict[str, Any]:
    """It works from any folder. The connection's `credentials`, if any, must have been filled in."""
    return document_of(*entries_of(connection, project_dir), name)


def document_of(cluster: Entry, user: Entry, name: str) -> dict[str, Any]:
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }


def entries_of(connection: Connection, project_dir: Path) -> tuple[Entry, Entry]:
    """A kubeconfig's entries for the cluster and for the user."""
    credentials: Any = connection.credentials or {}
    if connection.kubeconfig:
        cluster, user = _from_file(project_dir / Path(connection.kubeconfig).expanduser(), connection.context)
    elif "kubeconfigData" in credentials:
        cluster, user = from_text(credentials["kubeconfigData"], connection.context, project_dir)
        cluster["server"] = connection.endpoint
    else:
        cluster, user = {"server": connection.endpoint}, _user_with(credentials)
    if connection.token_command:
        command, *args = map(str, connection.token_command)  # type: ignore[arg-type]
        plugin = {"apiVersion": EXEC_API_VERSION, "command": locate(command), "args": args}
        user = {"exec": {**plugin, "interactiveMode": "Never"}}
    if connection.ca_data:
        cluster.pop("certificate-authority", None)
        cluster["certificate-authority-data"] = connection.ca_data
    if connection.proxy_url:
        cluster["proxy-url"] = connection.proxy_url
    return cluster, user


def from_text(text: str, context_name: str | None, folder: Path) -> tuple[Entry, Entry]:
    """From a whole kubeconfig. One that has a single context needs no name for it."""
    return _entries(text.encode(), context_name, "kubeconfigData", folder)


def provider_login(cluster: Entry, user: Entry) -> dict[str, Any]:
    """The settings of Terraform's `kubernetes` provider that do what these entries do."""
    both = cluster | user
    login = {setting: both[key] for key, setting in _PROVIDER_KEYS.items() if both.get(key)}
    for key, setting in _PROVIDER_PEMS.items():
        if data := both.get(f"{key}-data"):
            login[setting] = base64.b64decode(data).decode()
        elif both.get(key):
            login[setting] = Path(both[key]).read_text(encoding="utf-8")
    if both.get("tokenFile"):
        login["token"] = Path(both["tokenFile"]).read_text(encoding="utf-8").strip()
    if plugin := user.get("exec"):
        login["exec"] = {
            "api_version": plugin.get("apiVersion"),
            "command": plugin["command"],
            "args": plugin.get("args") or [],
            "env": {each["name"]: each["value"] for each in plugin.get("env") or ()},
        }
    return login


def locate(command: str) -> str:
    """Our own commands are beside the interpreter, which need not be on PATH."""
    return (os.sep not in command and shutil.which(command, path=sysconfig.get_path("scripts"))) or command


def _user_with(credentials: Entry) -> Entry:
    if "token" in credentials:
        return {"token": credentials["token"].strip()}
    keys = {"clientCertificate": "client-certificate-data", "clientKey": "client-key-data"}
    return {keys[name]: as_base64_pem(name, text) for name, text in credentials.items()}


def _from_file(path: Path, context_name: str | None) -> tuple[Entry, Entry]:
    if not context_name:
        raise KubeError(f"name a context of {path}: its current context is never used.")
    try:
        return _entries(path.read_bytes(), context_name, str(path), path.parent)
    except OSError as error:
        raise KubeError(f"cannot read the kubeconfig {path}: {error.strerror}.") from None


def _entries(content: bytes, context_name: str | None, origin: str, folder: Path) -> tuple[Entry, Entry]:
    try:
        document = yaml.safe_load(content)
        context = _named(document, "context", context_name or _default_context(document, origin), origin)
        cluster = _named(document, "cluster", context["cluster"], origin)
        user = _named(document, "user", context["user"], origin) if context.get("user") else {}
        for entry in (cluster, user):
            entry |= {key: str(folder / entry[key]) for key in _FILE_KEYS if entry.get(key)}
        if user.get("exec") and os.sep in user["exec"]["command"]:
            user["exec"]["command"] = str(folder / user["exec"]["command"])
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        # The parser's message would quote the file, which may hold a token.
        raise KubeError(f"{origin} is not a valid kubeconfig.") from None
    return cluster, user


def _default_context(document: Entry, origin: str) -> str:
    """With several, the current one could change under us and lead to another cluster."""
    names = [str(each["name"]) for each in document["contexts"]]
    if len(names) != 1:
        raise KubeError(f"{origin} has {len(names)} contexts. Set `context` to one of: {', '.join(names)}.")
    return names[0]


def _named(document: Entry, kind: str, name: str, origin: str) -> Entry:
    entries = {each["name"]: each[kind] for each in document.get(f"{kind}s") or ()}
    if name not in entries:
        raise KubeError(f'{origin} has no {kind} named "{name}".{did_you_mean(name, entries)}')
    return dict(entries[name] or {})
