"""A git server, a module registry and an sshd on loopback."""

import base64
import getpass
import io
import json
import os
import ssl
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

from bridge.toolchain import Package, install
from tests.support.programs import git
from tests.support.sandbox import free_port, wait_for

OPENSSH = Package("openssh", "10.5p1", with_dependencies=True)
TOKEN = "a-git-token"
VERSIONS = ("1.0.0", "1.1.0", "2.0.0")


def module_text(version):
    return f'variable "name" {{ type = string }}\noutput "said" {{ value = "${{var.name}} {version}" }}\n'


def make_repository(folder):
    """`modules/greet` at a tag for each version."""
    file = folder / "modules" / "greet" / "main.tf"
    file.parent.mkdir(parents=True)

    git(folder, "init")
    for version in VERSIONS:
        file.write_text(module_text(version))
        git(folder, "add", ".")
        git(folder, "commit", "-m", version)
        git(folder, "tag", f"v{version}")


def archive(version):
    content, packed = module_text(version).encode(), io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        entry = tarfile.TarInfo("main.tf")
        entry.size = len(content)
        tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path.startswith("/git/"):
            self._git(path.removeprefix("/git"), query)
        elif path == "/.well-known/terraform.json":
            self._reply(200, b'{"modules.v1": "/v1/"}', {"Content-Type": "application/json"})
        elif path.endswith("/versions"):
            listing = {"modules": [{"versions": [{"version": each} for each in self.server.versions]}]}
            self._reply(200, json.dumps(listing).encode(), {"Content-Type": "application/json"})
        elif path.endswith("/download"):
            self._reply(204, b"", {"X-Terraform-Get": f"/archives/{path.split('/')[-2]}.tar.gz"})
        else:
            self._reply(200, archive(path.rpartition("/")[2].removesuffix(".tar.gz")))

    do_POST = do_HEAD = do_GET

    def _git(self, path, query):
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if given.partition(":")[2] != TOKEN:
            self._reply(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
            return
        environ = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = subprocess.run(
            ["git", "http-backend"], input=request, env=environ, capture_output=True, check=True
        )
        head, _, body = answer.stdout.partition(b"\r\n\r\n")
        self._reply(200, body, dict(line.split(": ", 1) for line in head.decode().splitlines()))

    def _reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@contextmanager
def https_server(folder):
    """Git under /git/, a module registry, and archives. Its CA is in `folder`/ca.pem."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.folder, server.versions, server.host = folder, VERSIONS, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def sshd(folder):
    """Yields `user@host:port`. The client's key and known hosts are `id` and `known_hosts` in `folder`."""
    prefix = install(OPENSSH)
    for key in ("id", "host"):
        subprocess.run(
            [prefix / "bin/ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True
        )
    port = free_port()
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "id.pub",
        "StrictModes": "no",
        "PidFile": "none",
        "LogLevel": "DEBUG",
        "PerSourcePenalties": "no",
    }
    command = [prefix / "bin/sshd", "-D", "-f", os.devnull, "-E", folder / "sshd.log"]
    command += [f"-o{name}={value}" for name, value in settings.items()]
    user = getpass.getuser()
    if os.geteuid() == 0:
        # As root, sshd wants a system user of its own. Let it see an ordinary user, in a namespace.
        user = "tester"
        (folder / "passwd").write_text(f"tester:*:1000:1000::{folder}:/bin/sh\n")
        script = 'mount --bind "$0" /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder / "passwd", *command]
    with subprocess.Popen(command) as server:
        try:
            log = folder / "sshd.log"
            wait_for(lambda: log.exists() and "Server listening" in log.read_text(), "sshd", 60)
            yield f"{user}@127.0.0.1:{port}"
        finally:
            server.terminate()
