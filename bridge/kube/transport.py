"""A connection pool for one API server. The `kubernetes` client is imported late: it is slow to load."""

import ssl
import threading
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bridge.kube.errors import KubeError
from bridge.kube.kubeconfig import document_of
from bridge.kube.proxy import Proxy

_importing = threading.Lock()
"""The client's imports are circular, so a second thread would see it half loaded."""

Entry = Mapping[str, Any]


def to(cluster: Entry, user: Entry, proxy: Proxy | None) -> tuple[Any, dict[str, str]]:
    """The pool, and the headers for each request. The entries are a kubeconfig's."""
    with _importing:
        from kubernetes.client import Configuration
        from kubernetes.client.rest import RESTClientObject
        from kubernetes.config import ConfigException
        from kubernetes.config.kube_config import KubeConfigLoader

    # The client would keep what is inline in temporary files, which only an orderly exit removes.
    configuration, cluster = Configuration(), dict(cluster)
    try:
        if authority := cluster.pop("certificate-authority-data", None):
            cluster.pop("certificate-authority", None)
            configuration.ca_cert_data = b64decode(authority).decode("ascii", errors="ignore")
        with TemporaryDirectory() as private:
            KubeConfigLoader(document_of(cluster, _with_files(user, Path(private)), "only")).load_and_set(
                configuration
            )
            tls = _taking_the_certificate(configuration)
    except (ConfigException, ValueError, ssl.SSLError) as error:
        raise KubeError(f"cannot use the connection to {cluster.get('server')}: {error}") from None
    configuration.proxy = proxy and proxy.url
    configuration.proxy_headers = proxy and proxy.headers
    configuration.no_proxy = ""
    pool = RESTClientObject(configuration).pool_manager
    pool.connection_pool_kw["ssl_context"] = tls
    token = next(iter(configuration.api_key.values()), None)
    return pool, {"Authorization": token} if token else {}


def _with_files(user: Entry, folder: Path) -> dict[str, Any]:
    entry = dict(user)
    for name in ("client-certificate", "client-key"):
        if data := entry.pop(f"{name}-data", None):
            (folder / name).write_bytes(b64decode(data))
            entry[name] = str(folder / name)
    return entry


def _taking_the_certificate(configuration: Any) -> ssl.SSLContext | None:
    """A context that has the user's key in memory, so that no file is needed later."""
    from urllib3.util import create_urllib3_context

    if not configuration.cert_file:
        return None
    tls = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE)
    if not (configuration.ssl_ca_cert or configuration.ca_cert_data):
        tls.load_default_certs()
    tls.load_cert_chain(configuration.cert_file, configuration.key_file)
    configuration.cert_file = configuration.key_file = None
    return tls
