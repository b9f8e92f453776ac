"""Fill in a connection's `credentials` when it is used. What is stored says only where each comes from."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.kube.connection import CREDENTIALS, FROM_OUTPUT, Connection, as_https_url
from bridge.kube.errors import Unreachable
from bridge.kube.kubeconfig import entries_of, from_text, provider_login
from bridge.plugin.call import Call
from bridge.terraform.spec import FROM_ENVIRONMENT
from bridge.values import UNKNOWN, Secret, dotted, is_known, reveal, transform

ENDPOINT, SERVER_IN = "endpoint", "serverIn"
"""Beside the credentials: where their cluster's address comes from, as itself or inside a kubeconfig."""
_SECRET_KEYS = ("token", "password", "client-key-data", "clientKey")
_GOOD_FOR_SECONDS = 60
"""A Terraform provider cannot ask again when its token ends, so it gets one that is at most this old."""


def filled(call: Call, connection: Connection, planned_after: float | None = None) -> Connection:
    """With `planned_after`, a module is planned again unless it has been since that time."""
    if not connection.credentials:
        return connection
    sources: Any = connection.credentials
    values = {name: _value(call, name, each, planned_after) for name, each in sources.items()}
    address = values.pop(ENDPOINT, connection.endpoint)
    if text := values.pop(SERVER_IN, None):
        address = from_text(text, connection.context, call.project_dir)[0].get("server")
    if (now := as_https_url("endpoint", address)) != connection.endpoint:
        raise Unreachable(
            f"the credentials are now those of {now}, so they are not sent to {connection.endpoint}."
        )
    if len(values.get("token", "").split()) > 1:
        raise Unreachable("the cluster's token has white space inside it.")
    result = replace(connection, credentials=values)
    # Not a whole kubeconfig, whose ordinary lines would then be hidden wherever they occur.
    user = entries_of(result, call.project_dir)[1] | values
    call.hide(str(user[key]) for key in _SECRET_KEYS if user.get(key))
    return result


def provider_settings(call: Call, providers: Mapping[str, Any]) -> dict[str, Any]:
    """Terraform providers' settings, with a login in the place of each `$credentials`."""

    def signed_in(settings: Any) -> Any:
        if not isinstance(settings, dict):
            return settings
        others = {key: signed_in(each) for key, each in settings.items() if key != CREDENTIALS}
        if CREDENTIALS not in settings:
            return others
        if not is_known(settings):
            return {"token": UNKNOWN} | others
        fields = Connection(**reveal(settings[CREDENTIALS]))
        login = _login(filled(call, fields, time.monotonic() - _GOOD_FOR_SECONDS), call.project_dir)
        return login | {key: each for key, each in others.items() if each is not None}

    return {key: signed_in(each) for key, each in providers.items()}


def _login(connection: Connection, project_dir: Path) -> dict[str, Any]:
    login = provider_login(*entries_of(connection, project_dir))
    return dict(transform(login, lambda leaf: Secret(leaf) if isinstance(leaf, str) else leaf))


def _value(call: Call, name: str, source: Any, planned_after: float | None) -> str:
    value, origin = source, ""
    if isinstance(source, Mapping) and FROM_OUTPUT in source:
        from bridge.terraform import credential_outputs  # It imports the gate, which imports this.

        value = credential_outputs.read(call, source[FROM_OUTPUT], planned_after)
        origin = f", {dotted(('modules', source[FROM_OUTPUT]['module'], *source[FROM_OUTPUT]['keys']))},"
    elif isinstance(source, Mapping) and (value := call.environ.get(source[FROM_ENVIRONMENT])) is None:
        raise Unreachable(f"the cluster's {name} is in {source[FROM_ENVIRONMENT]}, which is not set.")
    if not isinstance(value, str) or not value.strip():
        raise Unreachable(f"the cluster's {name}{origin} is empty, or is not text.")
    return value
