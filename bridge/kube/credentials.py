"""Run a kubeconfig's exec plugin.

The `kubernetes` package can too, but only in this process's environment, and it hides a failure.
"""

import base64
import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from bridge.kube.errors import Unreachable

_MARGIN = timedelta(seconds=10)
_TIMEOUT = 120


@dataclass(frozen=True)
class Credential:
    user: Mapping[str, Any] = field(repr=False)
    """A kubeconfig's user entry that needs no plugin."""
    expires: datetime | None = None

    @property
    def stale(self) -> bool:
        return self.expires is not None and self.expires - _MARGIN < datetime.now(UTC)


def fetch(
    user: Mapping[str, Any], cluster: Mapping[str, Any], environ: Mapping[str, str], folder: Path
) -> Credential:
    plugin = user.get("exec")
    if not plugin:
        return Credential(user)
    spec = {"interactive": False, **({"cluster": cluster} if plugin.get("provideClusterInfo") else {})}
    request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    own = {each["name"]: each["value"] for each in plugin.get("env") or ()}
    command = plugin["command"]
    try:
        reply = subprocess.run(
            [command, *(plugin.get("args") or ())],
            env={**environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            cwd=folder,
            start_new_session=True,  # The first Ctrl-C lets what is in flight finish.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
            check=True,
        )
        return _parse(json.loads(reply.stdout)["status"])
    except subprocess.CalledProcessError as error:
        raise Unreachable(f"the token command {command} failed: {error.stderr.strip()}") from None
    except subprocess.TimeoutExpired:
        raise Unreachable(f"the token command {command} gave no answer in {_TIMEOUT} s.") from None
    except OSError as error:
        raise Unreachable(f"cannot run the token command {command}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        raise Unreachable(f"the token command {command} printed no ExecCredential.") from None


def _parse(status: Mapping[str, str]) -> Credential:
    if "token" in status:
        user = {"token": status["token"]}
    else:
        user = {
            "client-certificate-data": base64.b64encode(status["clientCertificateData"].encode()).decode(),
            "client-key-data": base64.b64encode(status["clientKeyData"].encode()).decode(),
        }
    expires = status.get("expirationTimestamp")
    return Credential(user, datetime.fromisoformat(expires).astimezone(UTC) if expires else None)
