"""Reaching a real API server through an HTTP proxy and through `ssh -D`."""

import base64
import json
import subprocess

import pytest

from bridge import Connection
from bridge.kube.api import Api, Ref
from bridge.kube.errors import KubeError, Unreachable
from bridge.kube.proxy import proxy_for
from bridge.toolchain import install
from tests.support import servers
from tests.support.proxy import http_proxy
from tests.support.sandbox import free_port, wait_for

NAMESPACE = Ref("v1", "Namespace", None, "kube-system")


@pytest.mark.parametrize(
    ("server", "environ", "chosen"),
    [
        ("https://api.invalid", {}, None),
        ("https://api.invalid", {"https_proxy": "proxy:3128"}, "http://proxy:3128"),
        ("https://api.invalid", {"HTTPS_PROXY": "socks5h://me:pw@proxy:1080"}, "socks5://proxy:1080"),
        ("https://api.invalid", {"HTTPS_PROXY": "proxy", "NO_PROXY": "other.invalid"}, "http://proxy"),
        ("https://api.invalid", {"HTTPS_PROXY": "proxy", "NO_PROXY": "a, *.invalid"}, None),
        ("https://api.invalid", {"HTTPS_PROXY": "proxy", "no_proxy": "*"}, None),
        ("https://10.1.2.3:6443", {"HTTPS_PROXY": "proxy", "NO_PROXY": "10.0.0.0/8"}, None),
        ("https://127.0.0.1:6443", {"HTTPS_PROXY": "proxy"}, None),
    ],
)
def test_the_environments_proxy_is_chosen_as_by_kubectl(server, environ, chosen):
    proxy = proxy_for({"server": server}, environ)
    assert (proxy and str(proxy)) == chosen


def test_a_malformed_variable_is_named():
    with pytest.raises(KubeError, match="cannot use HTTPS_PROXY"):
        proxy_for({"server": "https://api.invalid"}, {"HTTPS_PROXY": "ftp://proxy"})


@pytest.mark.slow
def test_a_proxy_gets_its_login_and_a_refusal_does_not_show_it(kube, tmp_path):
    def read_as(login):
        url = f"http://{login}@{proxy.address}"
        connection = Connection(kubeconfig=str(kube.kubeconfig), context=kube.context, proxy_url=url)
        return Api(connection, {}, tmp_path).get(NAMESPACE)

    with http_proxy(f"Basic {base64.b64encode(b'me:p@ss').decode()}") as proxy:
        assert read_as("me:p%40ss")["kind"] == "Namespace"
        with pytest.raises(Unreachable, match=f"through http://{proxy.address}: .*407") as refusal:
            read_as("me:hunter2")
    assert "hunter2" not in str(refusal.value)


@pytest.fixture
def socks_url(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    log = tmp_path / "ssh.log"
    ssh = [install(servers.OPENSSH) / "bin/ssh", "-vNF", "none", "-E", log, "-D", address]
    ssh += ["-i", tmp_path / "id", f"-oUserKnownHostsFile={tmp_path / 'known_hosts'}", "-oIdentityAgent=none"]
    with servers.sshd(tmp_path) as host, subprocess.Popen([*ssh, f"ssh://{host}"]) as tunnel:
        try:
            wait_for(lambda: log.exists() and "Local forwarding listening" in log.read_text(), "ssh", 60)
            yield f"socks5://{address}"
        finally:
            tunnel.terminate()


@pytest.mark.slow
def test_up_goes_through_an_ssh_tunnel_whose_far_end_resolves_the_name(kube, project, socks_url, tmp_path):
    kubeconfig = json.loads(kube.kubeconfig.read_text())
    for entry in kubeconfig["clusters"]:
        entry["cluster"] = {"server": entry["cluster"]["server"].replace("127.0.0.1", "localhost")}
    project.write("kubeconfig", json.dumps(kubeconfig))
    project.write("ca.pem", base64.b64decode(kube.ca_data).decode())
    cluster = {
        "kubernetes": {"kubeconfig": "kubeconfig", "context": kube.context},
        "access": {"proxyUrl": socks_url, "caFile": "ca.pem"},
        "gitops": {"engine": "none", "namespace": "tunnelled"},
    }
    project.configure({"private": cluster})

    assert "reached https://localhost" in project.run("doctor").stdout
    project.run("up")

    assert kube.get("configmap", "private-handoff", "tunnelled")["data"]["cluster_name"] == "private"
    forwards = [line for line in (tmp_path / "sshd.log").read_text().splitlines() if " target " in line]
    assert len(forwards) > 1
    assert all("target localhost port" in line for line in forwards)
