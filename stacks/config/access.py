"""The `access` section: a proxy and a CA for a Kubernetes API that cannot be reached directly."""

import base64
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from bridge.kube.proxy import Proxy
from bridge.settings import Settings
from stacks.config.document import fail, read_text
from stacks.config.errors import Place

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def _storable_proxy(url: str) -> str:
    if Proxy.parse(url).parts.username is not None:
        raise ValueError("this URL is kept in state as plain text. Give a proxy with a login as HTTPS_PROXY")
    return url


class Access(Settings):
    """How to reach a private endpoint. A sandbox cluster has no use for it."""

    proxy_url: Annotated[str, AfterValidator(_storable_proxy)] | None = None
    """An `http://`, `https://` or `socks5://` proxy to the Kubernetes API."""
    ca_file: str | None = None
    """A PEM file, in place of the cluster's own CA."""

    def ca_data(self, project_dir: Path) -> str | None:
        """The file's certificates alone, in base64: it may hold a private key too, and this is stored."""
        if not self.ca_file:
            return None
        file = project_dir / Path(self.ca_file).expanduser()
        certificates = _CERTIFICATE.findall(read_text(file))
        if not certificates:
            fail(Place(file, 0), "holds no BEGIN CERTIFICATE block.")
        return base64.b64encode("".join(f"{each}\n" for each in certificates).encode()).decode()
