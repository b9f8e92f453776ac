"""`access`, as it is written and as it reaches a cluster's connection."""

import base64
import json

import pytest
import trustme

from bridge.run import RunOptions
from stacks.config import ConfigError
from stacks.config.access import Access
from stacks.forecast.dry_run import NothingExists, dry_run
from stacks.program.cluster import declare
from stacks.program.context import ProgramContext, SandboxRepositories

AUTHORITY = trustme.CA()
PEM = AUTHORITY.cert_pem.bytes()
PROXY = "socks5://bastion.invalid:1080"


class Recording(NothingExists):
    def __init__(self):
        self.inputs = []

    def new_resource(self, args):
        self.inputs.append(args.inputs)
        return super().new_resource(args)


def declared_inputs(config):
    repositories = SandboxRepositories("http://git.invalid", "http://charts.invalid")
    context = ProgramContext(
        project=config.project,
        project_dir=config.dir,
        clusters=config.clusters,
        stack_output=None,
        options=RunOptions(),
        sandbox=repositories if config.clusters["dev"].sandbox else None,
        chart_versions={},
    )
    recording = Recording()
    dry_run(lambda: declare(config.clusters["dev"], context).plan(), config.project, "dev", recording)
    return json.dumps(recording.inputs, default=str)


@pytest.mark.parametrize("sandbox", [False, True])
@pytest.mark.parametrize(
    "cloud",
    [
        "kubernetes: {kubeconfig: config, context: dev}",
        "aws: {region: us-west-2, network: {cidr: 10.0.0.0/16}, eks: {}}",
    ],
)
def test_it_reaches_a_real_cluster_and_no_rehearsal(loaded, tmp_path, monkeypatch, cloud, sandbox):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    access = f"access: {{caFile: ~/ca.pem, proxyUrl: '{PROXY}'}}"
    text = f"clusters: {{dev: {{{cloud}, {access}, sandbox: {sandbox}, gitops: {{rootApp: false}}}}}}"

    config = loaded(text, **{"home/ca.pem": PEM.decode()})
    inputs = declared_inputs(config)

    assert (PROXY in inputs) is not sandbox
    assert (base64.b64encode(PEM).decode() in inputs) is not sandbox
    if not sandbox:
        (tmp_path / "home/ca.pem").unlink()
        with pytest.raises(ConfigError, match=r"home/ca\.pem: cannot be read"):
            declared_inputs(config)


@pytest.mark.parametrize(
    "saved",
    [
        PEM.rstrip(),
        b"\xef\xbb\xbf" + PEM.replace(b"\n", b"\r\n"),
        "subject=Société\n".encode() + PEM,
        AUTHORITY.private_key_pem.bytes() + PEM,
    ],
    ids=["no last newline", "windows", "with a heading", "with its key"],
)
def test_only_the_certificates_of_a_ca_file_are_taken(tmp_path, saved):
    (tmp_path / "ca.pem").write_bytes(saved)
    assert base64.b64decode(Access(ca_file="ca.pem").ca_data(tmp_path)) == PEM


@pytest.mark.parametrize(
    ("saved", "message"),
    [(None, "cannot be read"), (b"", "holds no BEGIN CERTIFICATE"), (b"\x30\x82\x01\xff", "is not UTF-8")],
)
def test_a_file_that_is_no_ca_is_named(tmp_path, saved, message):
    if saved is not None:
        (tmp_path / "ca.pem").write_bytes(saved)
    with pytest.raises(ConfigError, match=rf"ca\.pem.*: {message}"):
        Access(ca_file="ca.pem").ca_data(tmp_path)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("bastion:3128", "socks5://HOST:PORT"),
        ("ftp://bastion", "socks5://HOST:PORT"),
        ("http://me:hunter2@bastion:port", "socks5://HOST:PORT"),
        ("http://me:hunter2@bastion:3128", "as HTTPS_PROXY"),
    ],
)
def test_a_proxy_that_cannot_be_used_is_refused_without_its_password(mistakes, url, message):
    [line] = mistakes(f"clusters: {{dev: {{access: {{proxyUrl: '{url}'}}}}}}")
    assert "access.proxyUrl" in line
    assert message in line
    assert "hunter2" not in line
