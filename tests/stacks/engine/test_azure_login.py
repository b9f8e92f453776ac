"""One Azure login for both engines, and OIDC tokens that outlast a run."""

import json
import time
from http.server import BaseHTTPRequestHandler
from itertools import count
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest

from bridge import entra
from bridge.errors import BridgeError
from bridge.run import restored
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import terraform_backend
from stacks.engine import backend
from tests.support.web import answering

STORE = StateStore(url="azblob://state?storage_account=acme")
APPLICATION = {"ARM_CLIENT_ID": "app", "ARM_TENANT_ID": "tenant"}
OIDC = {**APPLICATION, "ARM_USE_OIDC": "true"}


def token(seconds):
    return jwt.encode({"exp": time.time() + seconds}, "k" * 32)


@pytest.fixture
def issuer():
    """As GitHub Actions answers a GET, and Azure DevOps a POST."""
    numbers = count(1)

    class Issuer(BaseHTTPRequestHandler):
        def do_GET(self):
            self.issue("value", {"audience": "api://AzureADTokenExchange"})

        def do_POST(self):
            self.issue("oidcToken", {"api-version": "7.1", "serviceConnectionId": "connection"})

        def issue(self, key, query):
            if (
                self.headers["Authorization"] != "Bearer job"
                or dict(parse_qsl(urlsplit(self.path).query)) != query
            ):
                return self.send_error(403)
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(json.dumps({key: f"new-{next(numbers)}"}).encode())

    with answering(Issuer) as address:
        yield f"http://{address}/"


def github(url):
    return {"ACTIONS_ID_TOKEN_REQUEST_URL": url, "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "job"}


def azure_pipelines(url):
    connection = {"ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID": "connection"}
    return {"SYSTEM_OIDCREQUESTURI": url, "SYSTEM_ACCESSTOKEN": "job", **connection}


@pytest.mark.parametrize("system", [github, azure_pipelines])
def test_a_short_lived_token_gives_way_to_new_ones(issuer, system):
    environ = {**OIDC, **system(issuer), "ARM_OIDC_TOKEN": token(300)}
    assert [entra.oidc_token(environ) for _ in range(2)] == ["new-1", "new-2"]
    assert "ARM_OIDC_TOKEN" not in entra.renewing(environ)

    lasting = token(4 * 3600)
    assert entra.oidc_token(environ | {"ARM_OIDC_TOKEN": lasting}) == lasting


@pytest.mark.slow
def test_up_warns_of_a_token_that_nothing_can_renew(project):
    project.configure({"dev": {}})
    ran = project.run("up", environ={**OIDC, "ARM_OIDC_TOKEN": token(620)})
    assert "ARM_OIDC_TOKEN ends in 10 minutes and cannot be renewed" in ran.stderr


def test_pulumi_gets_an_oidc_token_in_a_file_that_is_renewed(issuer, tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "TOKEN_RENEWAL_SECONDS", 0)
    cli = backend.pulumi_for(STORE, tmp_path, {**OIDC, **github(issuer)}, tmp_path)
    seen = []
    for _ in range(2):
        cli.renew_credentials()
        seen.append(Path(cli.environ["AZURE_FEDERATED_TOKEN_FILE"]).read_text())
    assert seen == ["new-1", "new-2"]
    assert (cli.environ["AZURE_CLIENT_ID"], cli.environ["AZURE_TENANT_ID"]) == ("app", "tenant")


@pytest.mark.parametrize(
    ("login", "for_pulumi", "for_tofu"),
    [
        (
            {"ARM_ACCESS_KEY": "k"},
            {"AZURE_STORAGE_KEY": "k", "AZURE_STORAGE_ACCOUNT": "acme"},
            {"use_azuread_auth": False},
        ),
        ({"AZURE_STORAGE_SAS_TOKEN": "s"}, {"AZURE_STORAGE_SAS_TOKEN": "s"}, {"use_azuread_auth": False}),
        ({**APPLICATION, "ARM_CLIENT_SECRET": "s"}, {"AZURE_CLIENT_SECRET": "s"}, {"use_azuread_auth": True}),
        (
            {"ARM_ENVIRONMENT": "usgovernment"},
            {
                "AZURE_STORAGE_DOMAIN": "blob.core.usgovcloudapi.net",
                "AZURE_AUTHORITY_HOST": "https://login.microsoftonline.us",
            },
            {"environment": "usgovernment"},
        ),
    ],
)
def test_one_login_serves_both_engines(tmp_path, login, for_pulumi, for_tofu):
    environ = backend.pulumi_for(STORE, tmp_path, login, tmp_path).environ
    assert for_pulumi.items() <= environ.items()
    assert for_tofu.items() <= terraform_backend(STORE, "k", tmp_path, login)["azurerm"].items()
    assert {name for name in restored(environ) if name.startswith("AZURE_")} <= login.keys()


def test_a_url_without_an_account_says_so(tmp_path):
    with pytest.raises(BridgeError, match=r"Add \?storage_account=NAME"):
        terraform_backend(StateStore(url="azblob://state"), "k", tmp_path, {})
