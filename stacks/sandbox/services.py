"""What runs in a sandbox. A new service is a function here and a line in `always` or `stages`."""

import base64
import json
import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from urllib.request import urlopen

from bridge import toolchain
from bridge.files import write_atomically
from bridge.toolchain import HELM, KUSTOMIZE, Package, install, require
from stacks.sandbox import control, kubernetes
from stacks.sandbox.azure.openshift import HELM_VARIABLE
from stacks.sandbox.control import Service, python_module
from stacks.sandbox.environment import DEFAULT_ACCOUNT, aws_variables
from stacks.sandbox.home import LOOPBACK, Home

ETCD = Package("etcd", "3.4.16")
KUBERNETES = Package("kubernetes-server", "1.34.3")
ARGOCD, REDIS = toolchain.ARGOCD.package, toolchain.REDIS.package
CLUSTER_PACKAGES = (KUBERNETES, ARGOCD, ETCD, REDIS)
CONTROLLERS = (
    "namespace",
    "garbage-collector",
    "serviceaccount",
    "serviceaccount-token",
    "job",
    "clusterrole-aggregation",
    "persistentvolumeclaim-protection",
)


def always(home: Home) -> list[Service]:
    return [aws(home), web_server(home, "repositories")]


def stages(home: Home, clusters: Sequence[str]) -> Iterator[list[Service]]:
    """Groups of services. Those of one group start together, once the group before is ready."""
    if not clusters:
        yield always(home)
        return
    yield [
        *always(home),
        web_server(home, "proxy"),
        etcd(home),
        *(api_server(home, cluster) for cluster in clusters),
    ]
    yield [service(home, cluster) for cluster in clusters for service in (controller_manager, argocd)]


def install_cluster_packages() -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(install, CLUSTER_PACKAGES))
    require(HELM)
    require(KUSTOMIZE)


def empty_if_deleted(home: Home, name: str) -> None:
    """A deleted cluster's objects stay, to be looked at, until another cluster takes its name."""
    if (mark := home.cluster(name) / "deleted").exists():
        empty_cluster(home, name)
        mark.unlink()


def empty_cluster(home: Home, cluster: str) -> None:
    """Make it a new cluster, at the same address."""
    server, *clients = (
        f"{name}.{cluster}" for name in ("kube-apiserver", "kube-controller-manager", "argocd")
    )
    with control.exclusive(home):
        for name in (*clients, server):
            control.pause(home, name)
        bounds = {"key": f"/{cluster}/", "range_end": f"/{cluster}0"}  # "0" follows "/".
        body = json.dumps({name: base64.b64encode(key.encode()).decode() for name, key in bounds.items()})
        urlopen(f"http://{home.address('etcd')}/v3/kv/deleterange", body.encode()).close()
        control.resume(home, server)
        control.wait_until(home, server, partial(kubernetes.is_ready, home, cluster))
        for name in clients:
            control.resume(home, name)


def aws(home: Home) -> Service:
    environment = {
        "MINISTACK_HOST": LOOPBACK,
        "MINISTACK_ACCOUNT_ID": DEFAULT_ACCOUNT,
        "GATEWAY_PORT": str(home.reserve("aws")),
        "MINISTACK_AUTOCREATE_AWS_MANAGED": "1",
        "LOG_LEVEL": "WARNING",
        # ministack would start containers for some services if it found Docker.
        "DOCKER_HOST": f"unix://{home.root}/no-docker",
        "TMPDIR": str(home.root),
    }
    return web_server(home, "aws", environment)


def azure(home: Home) -> Service:
    return web_server(home, "azure", {HELM_VARIABLE: str(require(HELM).absolute())})


def web_server(home: Home, name: str, environment: Mapping[str, str] | None = None) -> Service:
    """The module of that name in this package, on the port of that name."""
    command = python_module(f"stacks.sandbox.{name}", home.root)
    return Service(name, command, partial(_listens, home.reserve(name)), environment or {})


def etcd(home: Home) -> Service:
    client, peer = (f"http://{LOOPBACK}:{home.reserve(name)}" for name in ("etcd", "etcd-peer"))
    flags = _flags(
        data_dir="etcd",
        listen_client_urls=client,
        advertise_client_urls=client,
        listen_peer_urls=peer,
        initial_advertise_peer_urls=peer,
        initial_cluster=f"default={peer}",
        unsafe_no_fsync="true",
        # It has no peers, and each beat of the default ten a second costs an idle sandbox CPU time.
        heartbeat_interval=500,
        election_timeout=2500,
    )
    return Service("etcd", [_program(ETCD, "etcd"), *flags], partial(_listens, home.port("etcd")))


def api_server(home: Home, cluster: str) -> Service:
    name = f"kube-apiserver.{cluster}"
    port = home.reserve(name)
    folder = home.cluster(cluster)
    if not folder.exists():
        webhook = {"server": f"http://{home.address('aws')}/_sandbox/token-review/{cluster}"}
        write_atomically(folder / "webhook", json.dumps(kubernetes.kubeconfig({"eks": webhook}, {})).encode())
    flags = _flags(
        etcd_servers=f"http://{home.address('etcd')}",
        etcd_prefix=f"/{cluster}",
        bind_address=LOOPBACK,
        advertise_address=LOOPBACK,
        secure_port=port,
        endpoint_reconciler_type="none",
        service_cluster_ip_range="172.20.0.0/16",
        tls_cert_file="tls/server.crt",
        tls_private_key_file="tls/server.key",
        client_ca_file="tls/ca.crt",
        token_auth_file="tls/tokens.csv",
        authentication_token_webhook_config_file=folder / "webhook",
        authentication_token_webhook_version="v1",
        authorization_mode="RBAC",
        service_account_issuer=home.api_server(cluster),
        service_account_key_file="tls/service-accounts.key",
        service_account_signing_key_file="tls/service-accounts.key",
        allow_privileged="true",
        profiling="false",
        # Both serve large clusters, and here only cost CPU time.
        watch_cache="false",
        enable_priority_and_fairness="false",
    )
    command = [_program(KUBERNETES, "kube-apiserver"), *flags]
    return Service(name, command, partial(kubernetes.is_ready, home, cluster), {"GOGC": "200"})


def controller_manager(home: Home, cluster: str) -> Service:
    folder = home.cluster(cluster)
    kubernetes.write_kubeconfig(home, [cluster], folder / "kubeconfig")
    flags = _flags(
        kubeconfig=folder / "kubeconfig",
        secure_port=0,
        leader_elect="false",
        service_account_private_key_file="tls/service-accounts.key",
        root_ca_file="tls/ca.crt",
        flex_volume_plugin_dir=folder / "volume-plugins",
        controllers=",".join(f"{name}-controller" for name in CONTROLLERS),
    )
    command = [_program(KUBERNETES, "kube-controller-manager"), *flags]
    return Service(f"kube-controller-manager.{cluster}", command)


def argocd(home: Home, cluster: str) -> Service:
    home.reserve(f"redis.{cluster}")
    home.reserve(f"argocd-repo-server.{cluster}")
    renderers = (str(require(each).absolute()) for each in (HELM, KUSTOMIZE))
    programs = (_program(ARGOCD, "argocd"), _program(REDIS, "redis-server"), *renderers)
    proxy_url = f"http://{home.address('proxy')}"
    environment = {
        **aws_variables(home),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy_url),
        "GIT_CONFIG_SYSTEM": os.devnull,
    }
    command = python_module("stacks.sandbox.argocd", home.root, cluster, *programs)
    return Service(f"argocd.{cluster}", command, environment=environment)


def _program(package: Package, name: str) -> str:
    return str(package.prefix.absolute() / "bin" / name)


def _flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


def _listens(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False
