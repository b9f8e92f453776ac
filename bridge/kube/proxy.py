"""The proxy to an API server, chosen and understood as kubectl does."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import SplitResult, unquote, urlsplit

from bridge.kube.errors import KubeError

_EXPECTED = "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"


@dataclass(frozen=True)
class Proxy:
    parts: SplitResult = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises a ValueError that does not quote the URL, which may hold a password."""
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https", "socks5") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound or any(each.isspace() for each in url):
            raise ValueError(f"a proxy is written as {_EXPECTED}")
        return cls(parts)

    def __str__(self) -> str:
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}"

    @property
    def url(self) -> str:
        """For urllib3, where only socks5h lets the proxy resolve a private endpoint's name."""
        return f"socks5h://{self.parts.netloc}" if self.parts.scheme == "socks5" else str(self)

    @property
    def headers(self) -> dict[str, str]:
        if self.parts.username is None or self.parts.scheme == "socks5":
            return {}
        login = unquote(f"{self.parts.username}:{self.parts.password or ''}")
        return {"Proxy-Authorization": f"Basic {b64encode(login.encode()).decode()}"}


def proxy_for(cluster: Mapping[str, Any], environ: Mapping[str, str]) -> Proxy | None:
    """The proxy for a kubeconfig's cluster entry: its `proxy-url`, or else the environment's."""
    own, server = cluster.get("proxy-url"), str(cluster.get("server"))
    url = own or _ambient(server, environ)
    try:
        return Proxy.parse(url) if url else None
    except ValueError as error:
        raise KubeError(
            f"cannot use {'the proxy' if own else 'HTTPS_PROXY'} for {server}: {error}."
        ) from None


def _ambient(server: str, environ: Mapping[str, str]) -> str | None:
    """HTTPS_PROXY, except for loopback and NO_PROXY."""
    url = environ.get("HTTPS_PROXY") or environ.get("https_proxy")
    if not url:
        return None
    from kubernetes.client.rest import should_bypass_proxies  # Slow to import.

    exempt = f"localhost,127.0.0.0/8,::1,{environ.get('NO_PROXY') or environ.get('no_proxy') or ''}"
    if should_bypass_proxies(server, exempt.replace("*.", ".")):
        return None
    return url.replace("socks5h://", "socks5://") if "://" in url else f"http://{url}"
