"""Where to sign in, and where Resource Manager is."""

from collections.abc import Mapping

import requests

from bridge.entra import TIMEOUT
from components.azure.clouds import CLOUDS, Endpoints


def endpoints(environment: str, environ: Mapping[str, str]) -> Endpoints:
    host = environ.get("ARM_METADATA_HOSTNAME")
    if not host:
        return CLOUDS[environment].endpoints
    reply = requests.get(f"https://{host}/metadata/endpoints", {"api-version": "2022-09-01"}, timeout=TIMEOUT)
    reply.raise_for_status()
    found = reply.json()
    return Endpoints(found["authentication"]["loginEndpoint"], found["resourceManager"].rstrip("/"))
