"""Other platforms than Linux on x86-64: their lock files, and the tools that they must bring."""

import io
import json
import os
import platform
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from http.server import BaseHTTPRequestHandler

import pytest

from bridge import toolchain
from bridge.errors import BridgeError, ToolchainError
from bridge.providers import provider_package
from tests.support.module import Module
from tests.support.web import answering

ADDRESS = "registry.opentofu.org/hashicorp/null"
FROM_A_MAC = "h1:" + "A" * 43 + "="


@pytest.mark.parametrize(
    ("system", "machine", "command"),
    [("Darwin", "arm64", "brew install pulumi"), ("Linux", "aarch64", "https://get.pulumi.com | sh")],
)
def test_where_pulumi_cannot_be_fetched_the_message_has_the_command(
    tmp_path, monkeypatch, system, machine, command
):
    monkeypatch.setenv("STACKS_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(ToolchainError) as error:
        toolchain.require(toolchain.PULUMI)
    assert command in str(error.value)


@pytest.fixture
def registry(project, tmp_path, monkeypatch):
    """The provider registry's protocol, for one provider. Yields its archive's hash and its downloads."""
    (program,) = toolchain.install(provider_package("null")).glob("plugins/*/*/null/*/*/terraform-provider-*")
    project.environ["PATH"] = f"{toolchain.require(toolchain.TOFU).parent}:{project.environ['PATH']}"
    monkeypatch.setenv("PATH", project.environ["PATH"])
    monkeypatch.setenv("STACKS_CACHE_DIR", str(tmp_path / "cache"))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.write(program, program.name)
    digest, downloads = sha256(packed.getvalue()).hexdigest(), []
    where = {"os": "linux", "arch": "amd64"}
    urls = {"download_url": "/null.zip", "shasums_url": "/sums", "shasums_signature_url": "/signature"}
    answers = {
        "versions": json.dumps({"versions": [{"version": "3.3.0", "platforms": [where]}]}).encode(),
        "amd64": json.dumps({**where, **urls, "filename": "null.zip", "shasum": digest}).encode(),
        "sums": f"{digest}  null.zip\n".encode(),
        "signature": b"",
        "null.zip": packed.getvalue(),
    }

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path.rpartition("/")[2]
            downloads.extend([name] * (name == "null.zip"))
            self.send_response(200)
            self.send_header("Content-Length", str(len(answers[name])))
            self.end_headers()
            self.wfile.write(answers[name])

    with answering(Registry) as address:
        services = f'services = {{ "providers.v1" = "http://{address}/" }}'
        config = project.write("tofurc", f'host "registry.opentofu.org" {{ {services} }}')
        project.environ["TF_CLI_CONFIG_FILE"] = str(config)
        yield digest, downloads


@pytest.mark.slow
def test_a_lock_from_another_platform_is_checked_and_costs_one_download(project, registry):
    digest, downloads = registry
    project.write("m/main.tf", 'resource "null_resource" "this" {}')

    def preview(name, archive_hash):
        pins = {ADDRESS: {"version": "3.3.0", "hashes": [FROM_A_MAC, f"zh:{archive_hash}"]}}
        module = Module(project, name)
        module.preview(provider_source="registry", pins=pins)
        return module.changes

    assert preview("first", digest) == [("null_resource.this", "create")]
    shutil.rmtree(project.path / ".stacks")
    assert preview("second", digest) == [("null_resource.this", "create")]
    assert len(downloads) == 1
    with pytest.raises(BridgeError, match="checksums"):
        preview("forged", "0" * 64)


@pytest.mark.slow
def test_modules_that_start_together_install_a_provider_that_has_no_hash_once(project, registry):
    project.write("m/main.tf", 'resource "null_resource" "this" {}')

    def preview(name):
        Module(project, name).preview(provider_source="registry", pins={ADDRESS: {"version": "3.3.0"}})

    with ThreadPoolExecutor(3) as workers:
        list(workers.map(preview, "abc"))
    assert len(registry[1]) == 1
