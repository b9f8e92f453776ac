"""Git credentials in Argo CD's format, against servers that demand them."""

import asyncio
import base64
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from bridge.toolchain import TOFU, require
from stacks.operator import git
from stacks.operator.controller import github_app
from stacks.operator.controller.credentials import credentials_for
from stacks.operator.git import Credentials, GitError
from stacks.operator.policy import Policy
from stacks.operator.resource import Source
from tests.support import programs
from tests.support.programs import run
from tests.support.servers import TOKEN, https_server, make_repository, sshd


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    make_repository(folder / "repo")
    programs.git(folder / "repo", "tag", "-am", "annotated", "stable", "v1.1.0")
    return folder


def commit_of(folder, name):
    return programs.git(folder / "repo", "rev-parse", f"{name}^{{commit}}").strip()


def tofu_can_fetch(source, credentials, folder):
    variables = git.for_modules(source, credentials, folder)
    assert TOKEN not in str(variables)
    (folder / "main.tf").write_text(f'module "m" {{ source = "git::{source.repository}//modules/greet" }}')
    return "Downloading" in run(require(TOFU), "get", env={**os.environ, **variables}, cwd=folder)


@pytest.mark.slow
def test_https_with_a_password(folder, tmp_path, monkeypatch):
    with https_server(folder) as server:
        source = Source(repository=f"https://{server.host}/git/repo", revision="stable")
        credentials = Credentials(username="git", password=TOKEN)
        with pytest.raises(GitError, match="certificate"):
            git.resolve(source, credentials)
        assert git.resolve(source, Credentials(password=TOKEN, insecure=True)) == commit_of(folder, "v1.1.0")

        monkeypatch.setenv("GIT_SSL_CAINFO", str(folder / "ca.pem"))
        with pytest.raises(GitError, match="wants credentials"):
            git.resolve(source, Credentials())
        git.check_out(source, git.resolve(source, credentials), credentials, tmp_path)
        assert tofu_can_fetch(source, credentials, tmp_path / "shared")
    assert "1.1.0" in (tmp_path / "modules/greet/main.tf").read_text()
    assert "Authorization" not in (tmp_path / ".git/config").read_text()


@pytest.mark.slow
def test_ssh_with_a_key_and_a_known_host(folder, tmp_path):
    with sshd(folder) as address:
        source = Source(repository=f"ssh://{address}{folder}/repo")
        key = (folder / "id").read_text().strip()
        with pytest.raises(GitError, match="Host key verification failed"):
            git.resolve(source, Credentials(ssh_private_key=key))
        credentials = Credentials(ssh_private_key=key, known_hosts=(folder / "known_hosts").read_text())
        assert git.resolve(source, credentials) == commit_of(folder, "HEAD")
        assert tofu_can_fetch(source, credentials, tmp_path)


class Secrets(dict):
    async def get(self, path):
        kind, data = self[path.rpartition("/")[2]]
        encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
        return {"metadata": {"labels": {"argocd.argoproj.io/secret-type": kind}}, "data": encoded}

    def credentials_for(self, repository):
        grant = {
            "serviceAccounts": ["a"],
            "sources": ["*"],
            "repositorySecrets": [f"argocd/{each}" for each in self],
        }
        return asyncio.run(credentials_for(self, Policy(image="i", namespaces={"n": grant}), "n", repository))


@pytest.mark.parametrize(
    ("repository", "password"),
    [
        ("https://git.example.com/team/Exact", "exact"),
        ("https://git.example.com/team/exact/more", "team"),
        ("https://git.example.com/team/bare.git", "team"),
        ("https://git.example.com/teams/a", "host"),
        ("ssh://git@git.example.com/team/a.git", "ssh"),
        ("https://git.example.com.example.org/team/a", ""),
        ("http://git.example.com/team/a", ""),
    ],
)
def test_credentials_serve_only_the_url_that_they_name(repository, password):
    secrets = Secrets(
        host=("repo-creds", {"url": "https://git.example.com", "password": "host"}),
        team=("repo-creds", {"url": "https://git.example.com/team/", "password": "team"}),
        ssh=("repo-creds", {"url": "git@git.example.com:team", "password": "ssh"}),
        exact=("repository", {"url": "https://git.example.com/team/exact.git", "password": "exact\n"}),
        bare=("repository", {"url": "https://git.example.com/team/bare.git"}),
        helm=("repo-creds", {"url": "https://git.example.com/teams", "password": "helm", "type": "helm"}),
    )
    assert secrets.credentials_for(repository).password == password


def test_a_github_app_is_traded_for_a_token(monkeypatch):
    key, asked = rsa.generate_private_key(65537, 2048), []

    class GitHub(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append((self.path, self.headers["Authorization"].removeprefix("Bearer "), body))
            self.send_response(201)
            self.end_headers()
            self.wfile.write(b'{"token": "ghs_short"}')

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pem = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    with HTTPServer(("127.0.0.1", 0), GitHub) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        app = {
            "url": "https://github.example.com/acme",
            "githubAppID": "1",
            "githubAppInstallationID": "2",
            "githubAppPrivateKey": pem.decode(),
            "githubAppEnterpriseBaseUrl": f"http://127.0.0.1:{server.server_port}/api/v3",
        }
        credentials = Secrets(app=("repo-creds", app)).credentials_for(
            "https://github.example.com/acme/infra"
        )

    ((path, jwt, body),) = asked
    signed, _, signature = jwt.rpartition(".")
    key.public_key().verify(
        base64.urlsafe_b64decode(f"{signature}=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
    )
    assert json.loads(base64.urlsafe_b64decode(f"{signed.split('.')[1]}=="))["iss"] == "1"
    assert (path, body) == (
        "/api/v3/app/installations/2/access_tokens",
        {"permissions": {"contents": "read"}},
    )
    assert (credentials.user, credentials.password) == ("x-access-token", "ghs_short")
    assert "PRIVATE KEY" not in credentials.model_dump_json()


@pytest.mark.parametrize("kind", ["no key", "public", "elliptic"])
def test_a_github_app_needs_a_private_rsa_key(kind):
    pem = serialization.Encoding.PEM
    keys = {
        "no key": b"hunter2",
        "public": rsa.generate_private_key(65537, 2048)
        .public_key()
        .public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
        "elliptic": ec.generate_private_key(ec.SECP256R1()).private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ),
    }
    secret = {
        "githubAppID": "1",
        "githubAppInstallationID": "2",
        "githubAppPrivateKey": keys[kind].decode(),
        "githubAppEnterpriseBaseUrl": "http://127.0.0.1:1",
    }
    with pytest.raises(GitError, match="not a private RSA key"):
        github_app.token(secret)
