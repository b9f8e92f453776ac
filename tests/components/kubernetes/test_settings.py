"""`kubernetes:` in stacks.yaml, and the forms in which modules give its values."""

import base64
import json
from pathlib import Path

import pytest

from bridge.kube.connection import Connection, as_base64_pem, as_https_url
from bridge.kube.errors import KubeError
from bridge.kube.kubeconfig import entries_of, provider_login
from tests.support.config import mistakes_in

OUTPUT = "${{ modules.made.value }}"
PEM = "-----BEGIN CERTIFICATE-----\nQUJD\n-----END CERTIFICATE-----\n"
IN_BASE64 = base64.b64encode(PEM.encode()).decode()


def cluster(**kubernetes):
    gitops = {"repo": "https://git.invalid/platform.git"}
    return {"modules": {"made": {"source": "./made"}}, "kubernetes": kubernetes, "gitops": gitops}


@pytest.mark.parametrize(
    "settings",
    [
        {"endpoint": OUTPUT, "caData": OUTPUT, "tokenCommand": ["gke-gcloud-auth-plugin"]},
        {"endpoint": "203.0.113.7", "caData": PEM, "tokenCommand": OUTPUT},
        {"endpoint": OUTPUT, "token": "${{ secretEnv.TOKEN }}"},
        {"endpoint": OUTPUT, "caData": IN_BASE64, "clientCertificate": OUTPUT, "clientKey": OUTPUT},
        {"kubeconfigData": OUTPUT, "context": "one", "endpoint": OUTPUT},
        {"kubeconfig": "~/.kube/config", "context": "one"},
    ],
)
def test_each_way_to_sign_in_is_accepted(tmp_path, settings):
    assert mistakes_in(tmp_path, dev=cluster(**settings)) == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "kubeconfig is required"),
        ({"endpoint": OUTPUT}, "give one way to sign in"),
        ({"endpoint": OUTPUT, "token": OUTPUT, "tokenCommand": ["x"]}, "give one way to sign in"),
        ({"token": OUTPUT}, "endpoint is required"),
        ({"endpoint": OUTPUT, "clientKey": OUTPUT}, "give both clientCertificate and clientKey"),
        ({"endpoint": OUTPUT, "token": "hunter2-hunter2"}, "it must be one reference"),
        ({"endpoint": OUTPUT, "token": f"hunter2 {OUTPUT}"}, "it must be one reference"),
        ({"endpoint": "http://api.invalid", "token": OUTPUT}, "must be an https:// URL"),
        ({"endpoint": OUTPUT, "caData": "ca.crt", "token": OUTPUT}, "must be PEM"),
        ({"endpoint": OUTPUT, "tokenCommand": []}, "name a program"),
        ({"endpoint": OUTPUT, "tokenCommand": ["x", "--key=${{ secretEnv.KEY }}"]}, "stored in clear"),
        ({"endpoint": OUTPUT, "token": OUTPUT, "context": "one"}, "context is for kubeconfig"),
        ({"kubeconfig": "file", "context": "one", "token": OUTPUT}, "give kubeconfig or token"),
    ],
)
def test_a_mistake_is_named_without_the_credential(tmp_path, settings, said):
    (mistake,) = mistakes_in(tmp_path, dev=cluster(**settings))
    assert said in mistake
    assert "hunter2" not in mistake


def test_a_hub_cannot_keep_its_credentials_where_its_spokes_cannot_read(tmp_path):
    spoke = cluster(kubeconfig="file", context="one") | {"gitops": {"hub": "hub", "rootApp": False}}
    (mistake,) = mistakes_in(tmp_path, hub=cluster(endpoint=OUTPUT, token=OUTPUT), spoke=spoke)
    assert "this is the hub of spoke" in mistake
    assert mistakes_in(tmp_path, hub=cluster(endpoint=OUTPUT, tokenCommand=["x"]), spoke=spoke) == []


@pytest.mark.parametrize("given", ["203.0.113.7", "https://203.0.113.7", " https://203.0.113.7/\n"])
def test_an_endpoint_may_be_a_bare_address(given):
    assert as_https_url("endpoint", given) == "https://203.0.113.7"


@pytest.mark.parametrize("given", ["", None, 7, "https://me:hunter2@host", "a b", "host:port", "https://["])
def test_what_is_no_endpoint_is_refused(given):
    with pytest.raises(KubeError, match=r"^endpoint must be an https"):
        as_https_url("endpoint", given)


@pytest.mark.parametrize("given", [PEM, IN_BASE64, f"{IN_BASE64[:20]}\n{IN_BASE64[20:]}\n"])
def test_a_certificate_may_be_in_base64(given):
    assert as_base64_pem("caData", given) == IN_BASE64


def kubeconfig(user, *names):
    return json.dumps(
        {
            "clusters": [{"name": "c", "cluster": {"server": "https://a", "tls-server-name": "kubernetes"}}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": name, "context": {"cluster": "c", "user": "u"}} for name in names],
            "current-context": names[0],
        }
    )


def login(text, context=None):
    connection = Connection(endpoint="https://b", context=context, credentials={"kubeconfigData": text})
    return provider_login(*entries_of(connection, Path()))


def test_a_provider_gets_all_that_a_kubeconfig_says_of_signing_in():
    plugin = {"apiVersion": "v", "command": "kubelogin", "env": [{"name": "A", "value": "1"}]}
    assert login(kubeconfig({"exec": plugin}, "one")) == {
        "tls_server_name": "kubernetes",
        "exec": {"api_version": "v", "command": "kubelogin", "args": [], "env": {"A": "1"}},
    }
    assert login(kubeconfig({"client-key-data": IN_BASE64}, "one"))["client_key"] == PEM


def test_of_several_contexts_none_is_guessed():
    text = kubeconfig({"token": "t"}, "one", "two")
    with pytest.raises(KubeError, match="Set `context` to one of: one, two"):
        login(text)
    assert login(text, "two")["token"] == "t"


@pytest.mark.parametrize("text", ["token: [hunter2", "hunter2", "[]", "contexts: [hunter2]"])
def test_a_broken_kubeconfig_is_not_quoted(text):
    with pytest.raises(KubeError, match=r"^kubeconfigData is not a valid kubeconfig\.$"):
        login(text)
