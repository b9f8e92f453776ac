"""The versions of Terraform's plugin protocol, as far as the pool looks into them."""

from typing import NamedTuple


class Protocol(NamedTuple):
    """With the full names of its methods."""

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
