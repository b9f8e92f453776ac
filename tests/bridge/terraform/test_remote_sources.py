"""Modules from a registry, git and archives, served on loopback."""

import shutil

import pytest

from bridge.errors import BridgeError
from bridge.toolchain import install
from tests.support import servers

pytestmark = pytest.mark.slow

NAME = {"vars": {"name": "hello"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("servers")
    servers.make_repository(made / "catalog")
    return made


@pytest.fixture(scope="module")
def web(folder):
    with servers.https_server(folder) as server:
        yield server


@pytest.fixture(scope="module")
def ssh(folder):
    with servers.sshd(folder) as address:
        yield address


@pytest.fixture(autouse=True)
def trusting(project, folder):
    project.environ |= {"SSL_CERT_FILE": str(folder / "ca.pem"), "GIT_SSL_CAINFO": str(folder / "ca.pem")}


def test_a_registry_module_stays_at_the_version_that_was_applied(project, module, web):
    source = f"{web.host}/acme/greet/aws"
    web.versions = ("1.0.0", "2.0.0")
    assert module.up(source, version="~> 1.0", **NAME) == {"said": "hello 1.0.0"}
    web.versions = servers.VERSIONS
    shutil.rmtree(project.path / ".stacks/work")
    assert module.up(source, version="~> 1.0", vars={"name": "again"}) == {"said": "again 1.0.0"}
    assert module.up(source, version="2.0.0", **NAME) == {"said": "hello 2.0.0"}


def test_a_remote_modules_inputs_are_checked(module, web):
    with pytest.raises(BridgeError, match=r'no variable "nmae"\. Did you mean "name"'):
        module.check(f"https://{web.host}/archives/1.0.0.tar.gz", vars={"nmae": "x"})


def test_an_archive(module, web):
    assert module.up(f"https://{web.host}/archives/1.1.0.tar.gz", **NAME) == {"said": "hello 1.1.0"}


def test_git_over_https_with_a_token_that_is_stored_nowhere(project, module, web):
    source = f"git::https://{web.host}/git/catalog//modules/greet?ref=v1.1.0"
    with pytest.raises(BridgeError, match="could not read Username"):
        module.check(source, **NAME)
    project.environ["MODULES_TOKEN"] = servers.TOKEN
    git = {"token": {"$env": "MODULES_TOKEN"}, "username": "x-access-token"}
    assert module.up(source, git=git, **NAME) == {"said": "hello 1.1.0"}
    assert servers.TOKEN not in repr(module.stored) + module.said
    files = [file for file in project.path.rglob("*") if file.is_file()]
    assert not [file for file in files if servers.TOKEN.encode() in file.read_bytes()]


@pytest.mark.parametrize("way", ["direct", "jumpHost", "proxyCommand"])
def test_git_over_ssh(project, module, folder, ssh, way):
    project.environ["PATH"] = f"{install(servers.OPENSSH) / 'bin'}:{project.environ['PATH']}"
    for name in ("id", "known_hosts"):
        shutil.copy(folder / name, project.path)
    proxy = f"ssh -i {folder}/id -o UserKnownHostsFile={folder}/known_hosts -W %h:%p ssh://{ssh}"
    route = {"direct": {}, "jumpHost": {"jumpHost": ssh}, "proxyCommand": {"proxyCommand": proxy}}[way]
    forwards_before = (folder / "sshd.log").read_text().count("server_request_direct_tcpip")
    source = f"git::ssh://{ssh}{folder}/catalog//modules/greet?ref=v1.0.0"
    outputs = module.up(source, git={"sshKey": "id", "knownHosts": "known_hosts", **route}, **NAME)
    assert outputs == {"said": "hello 1.0.0"}
    forwarded = (folder / "sshd.log").read_text().count("server_request_direct_tcpip") > forwards_before
    assert forwarded == (way != "direct")
