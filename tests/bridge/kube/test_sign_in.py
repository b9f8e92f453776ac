"""Signing in to a real API server with what a kubeconfig holds, or has a command print."""

import base64
import json
import os
import sys
import tempfile

import pytest

from bridge import Connection
from bridge.kube.api import Api, Ref
from bridge.kube.errors import KubeError
from bridge.plugin.call import Call

pytestmark = pytest.mark.slow

NAMESPACE = Ref("v1", "Namespace", None, "kube-system")


@pytest.fixture
def certificate(kube):
    (key,) = kube.kubeconfig.parent.rglob("admin.key")
    return {"client-certificate": key.with_suffix(".crt"), "client-key": key}


def inline(files):
    return {f"{name}-data": base64.b64encode(file.read_bytes()).decode() for name, file in files.items()}


def api_of(folder, cluster, user):
    entries = {"cluster": cluster, "user": user, "context": {"cluster": "a", "user": "a"}}
    document = {f"{kind}s": [{"name": "a", kind: entry}] for kind, entry in entries.items()}
    (folder / "kubeconfig").write_text(json.dumps(document, default=str))
    return Api(Connection(kubeconfig="kubeconfig", context="a"), {"PATH": os.defpath}, folder)


@pytest.mark.parametrize("form", [inline, dict])
@pytest.mark.parametrize("verifies", [True, False])
@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_a_client_certificate_leaves_no_file(kube, certificate, tmp_path, monkeypatch, form, verifies):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    trust = {"certificate-authority-data": kube.ca_data} if verifies else {"insecure-skip-tls-verify": True}

    api = api_of(tmp_path, {"server": kube.endpoint, **trust}, form(certificate))

    assert api.get(NAMESPACE)["kind"] == "Namespace"
    assert not list(temporary.iterdir())


def test_a_client_certificate_is_no_reason_to_trust_the_server(kube, certificate, tmp_path):
    with pytest.raises(KubeError, match="CERTIFICATE_VERIFY_FAILED"):
        api_of(tmp_path, {"server": kube.endpoint}, inline(certificate)).get(NAMESPACE)


def test_a_damaged_key_is_a_clear_error(kube, certificate, tmp_path):
    user = inline(certificate) | {"client-key-data": base64.b64encode(b"no key").decode()}

    with pytest.raises(KubeError, match="cannot use the connection"):
        api_of(tmp_path, {"server": kube.endpoint}, user).get(NAMESPACE)


def test_a_token_command_runs_in_the_project_and_out_of_reach_of_ctrl_c(kube, certificate, tmp_path):
    texts = (each.read_text() for each in certificate.values())
    status = dict(zip(("clientCertificateData", "clientKeyData"), texts, strict=True))
    (tmp_path / "credential.json").write_text(json.dumps({"status": status}))
    script = "import os; assert os.getpgrp() == os.getpid(); print(open('credential.json').read())"
    user = {"exec": {"command": sys.executable, "args": ["-c", script]}}

    api = api_of(tmp_path, {"server": kube.endpoint, "certificate-authority-data": kube.ca_data}, user)

    assert api.get(NAMESPACE)["kind"] == "Namespace"


def test_a_run_asks_a_token_command_once_and_again_when_its_token_is_refused(kube, tmp_path):
    good = json.loads(kube.kubeconfig.read_text())["users"][0]["user"]["token"]
    (tmp_path / "tokens").write_text(f"ended\n{good}\nspare\n")
    script = """read token < tokens; sed -i 1d tokens; printf '{"status": {"token": "%s"}}' "$token" """
    connection = Connection(endpoint=kube.endpoint, ca_data=kube.ca_data, token_command=["sh", "-c", script])
    call = Call("urn:pulumi:a::b::c::d", tmp_path, {"PATH": os.defpath}, lambda event: None)

    assert [Api.of(call, connection).get(NAMESPACE)["kind"] for _ in range(3)] == ["Namespace"] * 3
    assert (tmp_path / "tokens").read_text() == "spare\n"
