"""A module registry on loopback, in the place of the public one."""

import io
import json
import os
import tarfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from bridge.providers import mirror
from tests.support.web import answering

VERSIONS = {"eks": "21.19.0", "kms": "4.0.0", "vpc": "6.6.0"}


def folder_of(name):
    """PUBLIC_MODULES names a folder with terraform-aws-eks, -kms and -vpc, at those versions."""
    public = os.environ.get("PUBLIC_MODULES")
    return Path(public, f"terraform-aws-{name}") if public else Path(__file__).with_name(name)


class _Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, name, *_, wanted = self.path.split("/")
        body = io.BytesIO()
        if wanted == "versions":
            body.write(json.dumps({"modules": [{"versions": [{"version": VERSIONS[name]}]}]}).encode())
        elif wanted == "download":
            body.write(json.dumps({"location": f"/archives/{name}/module.tar.gz"}).encode())
        else:
            with tarfile.open(fileobj=body, mode="w:gz") as archive:
                archive.add(folder_of(name), ".")
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.getvalue())

    do_HEAD = do_GET


@contextmanager
def cli_config(file):
    """Yields a file for TF_CLI_CONFIG_FILE, with which tofu downloads from loopback alone."""
    providers = mirror(["aws", "helm", "tls", "time", "null", "cloudinit"]).read_text()
    with answering(_Registry) as address:
        services = f'services = {{ "modules.v1" = "http://{address}/" }}'
        file.write_text(f'{providers}host "registry.opentofu.org" {{ {services} }}\n')
        yield str(file)
