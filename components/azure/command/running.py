"""What `stacks-aro` and `stacks-aks` share: the flags for signing in, and the way they answer or fail."""

import argparse
import base64
import json
import logging
import sys
from collections.abc import Callable, Iterator
from typing import Any

from azure.core.exceptions import AzureError, ODataV4Format

from bridge.errors import BridgeError
from components.azure.clouds import CLOUDS

_REPEATED = "\nCode: "


def sign_in_flags() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(add_help=False)
    flags.add_argument("--tenant-id", required=True)
    flags.add_argument("--client-id", help="default: ARM_CLIENT_ID")
    flags.add_argument("--environment", choices=list(CLOUDS), default="public")
    return flags


def cluster_flags() -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(add_help=False, parents=[sign_in_flags()])
    flags.add_argument("--cluster-id", required=True, help="the cluster's resource id")
    return flags


def run(parser: argparse.ArgumentParser, work: Callable[[argparse.Namespace], Any]) -> None:
    """Print the result as JSON. A failure is one line and exit status 1."""
    given = parser.parse_args()
    logging.disable()  # The Azure libraries log each failure that they also raise.
    try:
        result = work(given)
    except (AzureError, BridgeError, OSError, ValueError) as error:
        # Resource Manager's errors say their code and message again on lines of their own.
        said = str(error).partition(_REPEATED)[0]
        sys.exit(f"{parser.prog}: {' '.join([said, *_details(getattr(error, 'error', None))])}")
    if result is not None:
        print(json.dumps(result))


def _details(error: ODataV4Format | None) -> Iterator[str]:
    """Where Resource Manager says why it refuses a template."""
    for each in error.details if error else ():
        yield f"({each.code}) {each.message}"
        yield from _details(each)


def exec_credential(status: dict[str, str]) -> dict[str, Any]:
    return {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": status}


def certificate_in(user: dict[str, Any]) -> dict[str, str]:
    """An ExecCredential's status, from a kubeconfig's user."""
    return {
        "clientCertificateData": base64.b64decode(user["client-certificate-data"]).decode(),
        "clientKeyData": base64.b64decode(user["client-key-data"]).decode(),
    }
