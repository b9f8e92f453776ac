"""The gRPC method names of Terraform's plugin protocols 5 and 6, for the calls that the pool intercepts."""

from typing import NamedTuple


class Protocol(NamedTuple):
    """One version of the protocol, with the full names of its methods."""

    version: int
    service: str
    get_schema: str
    validate_settings: str
    configure: str
    stop: str


def _protocol(version: int, *methods: str) -> Protocol:
    service = f"/tfplugin{version}.Provider/"
    return Protocol(version, service, *(service + each for each in methods))


PROTOCOLS = {
    5: _protocol(5, "GetSchema", "PrepareProviderConfig", "Configure", "Stop"),
    6: _protocol(6, "GetProviderSchema", "ValidateProviderConfig", "ConfigureProvider", "StopProvider"),
}
