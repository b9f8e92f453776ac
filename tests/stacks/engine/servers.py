"""Object stores on loopback: MinIO, Azurite, and an emulator of Google Cloud Storage."""

import base64
import json
import os
import socket
import subprocess
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from unittest.mock import patch

import botocore.config
import botocore.session
import trustme
from azure.storage.blob import ContainerClient
from filelock import FileLock
from gcp_storage_emulator import server as gcs_server
from gcp_storage_emulator.handlers import objects

from bridge.toolchain import Package, cache_dir, install
from tests.support.programs import run
from tests.support.proxy import http_proxy
from tests.support.sandbox import free_port, wait_for
from tests.support.web import answering

MINIO = Package("minio-server", "2025.01.20.14.49.07")
NODE = Package("nodejs", "22.13.0", with_dependencies=True)
AZURITE = "3.37.0"
BUCKET = "state"


@dataclass(frozen=True)
class Store:
    url: str
    environ: dict[str, str]
    """The login, in the variables that tofu reads."""
    versions: Callable[[], dict[str, str]]
    """By key, what changes whenever the object is written."""


@contextmanager
def _serving(command, port, environ):
    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    with subprocess.Popen(command, env=environ, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(listens, f"{command[0]} to listen")
            yield
        finally:
            server.kill()


@contextmanager
def minio(folder):
    port, user, password = free_port(), "platform", "platform-secret"
    address = f"127.0.0.1:{port}"
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": password, "UPDATE": "off", "BROWSER": "off"}
    environ = {"HOME": str(folder), **{f"MINIO_{name}": value for name, value in settings.items()}}
    with _serving(
        [install(MINIO) / "bin/minio", "server", "--address", address, folder / "data"], port, environ
    ):
        client = botocore.session.Session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=f"http://{address}",
            aws_access_key_id=user,
            aws_secret_access_key=password,
            config=botocore.config.Config(proxies={}, retries={"max_attempts": 10}),
        )
        client.create_bucket(Bucket=BUCKET)
        yield Store(
            f"s3://{BUCKET}/platform?endpoint={address}&disableSSL=true&s3ForcePathStyle=true",
            {"AWS_ACCESS_KEY_ID": user, "AWS_SECRET_ACCESS_KEY": password, "AWS_CONFIG_FILE": os.devnull},
            lambda: s3_versions(client, BUCKET),
        )


def s3_versions(client, bucket):
    listed = client.list_objects_v2(Bucket=bucket).get("Contents", ())
    return {each["Key"]: f"{each['ETag']} {each['LastModified']}" for each in listed}


@contextmanager
def azurite(folder):
    """Tofu insists on https://ACCOUNT.blob.SUFFIX, so a proxy leads that name to loopback."""
    port, account, key = free_port(), "acme", base64.b64encode(b"a key" * 8).decode()
    suffix, authority = f"storage.invalid:{port}", trustme.CA()
    certificate = authority.issue_cert("127.0.0.1", f"{account}.blob.storage.invalid")
    authority.cert_pem.write_to_path(ca := str(folder / "ca.pem"))
    certificate.private_key_and_cert_chain_pem.write_to_path(pem := folder / "server.pem")
    flags = [f"--blobPort={port}", "--blobHost=127.0.0.1", f"--cert={pem}", f"--key={pem}", "--silent"]
    flags += ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry"]
    command = [install(NODE) / "bin/node", _azurite_program(), *flags]
    with (
        _serving(command, port, {"AZURITE_ACCOUNTS": f"{account}:{key}"}),
        _azure_metadata(certificate, suffix) as metadata,
        http_proxy() as proxy,
    ):
        login = {"account_name": account, "account_key": key}
        address = f"https://127.0.0.1:{port}/{account}"
        container = ContainerClient(address, BUCKET, login, connection_verify=ca, use_env_settings=False)
        container.create_container()
        environ = {"ARM_ACCESS_KEY": key, "ARM_METADATA_HOST": metadata, "SSL_CERT_FILE": ca}
        environ |= dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY"), f"http://{proxy.address}")
        yield Store(
            f"azblob://{BUCKET}/platform?storage_account={account}&domain=blob.{suffix}",
            {**environ, "REQUESTS_CA_BUNDLE": ca, "NO_PROXY": "127.0.0.1"},
            lambda: {each.name: each.etag for each in container.list_blobs()},
        )


def _azurite_program():
    prefix, node = cache_dir() / "tools" / f"azurite-{AZURITE}", install(NODE) / "bin"
    with FileLock(f"{prefix}.lock"):
        if not (prefix / ".complete").exists():
            flags = [f"--prefix={prefix}", "--ignore-scripts", "--no-audit", "--no-update-notifier"]
            environ = {**os.environ, "PATH": f"{node}:{os.environ['PATH']}"}
            run(node / "npm", "install", *flags, f"azurite@{AZURITE}", env=environ)
            (prefix / ".complete").touch()
    return prefix / "node_modules/.bin/azurite-blob"


def _azure_metadata(certificate, suffix):
    login = {"loginEndpoint": "https://login.invalid", "audiences": ["https://manager.invalid"]}
    cloud = {
        "authentication": login,
        "resourceManager": "https://manager.invalid",
        "suffixes": {"storage": suffix},
    }

    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(cloud).encode())

    return answering(Metadata, certificate)


def _or_empty(body):
    return b"" if body is None else body


@contextmanager
def gcs(_folder):
    upload, read_body = objects._multipart_upload, gcs_server._read_data

    def upload_if_absent(request, response, storage):
        """The emulator ignores the precondition on which tofu's lock rests."""
        if request.query.get("ifGenerationMatch") == ["0"] and request.query["name"][0] in versions_in(
            storage
        ):
            response.status = objects.HTTPStatus.PRECONDITION_FAILED
            return response.json({"error": {"code": 412, "message": "conditionNotMet"}})
        return upload(request, response, storage)

    def versions_in(storage):
        return {name: each["generation"] for name, each in storage.objects.get(BUCKET, {}).items()}

    address = f"127.0.0.1:{(port := free_port())}"
    with (
        patch.object(objects, "_multipart_upload", upload_if_absent),
        # It takes an empty object for a missing body.
        patch.object(gcs_server, "_read_data", lambda *request: _or_empty(read_body(*request))),
        gcs_server.create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET) as server,
    ):
        environ = {
            "STORAGE_EMULATOR_HOST": address,
            "GOOGLE_STORAGE_CUSTOM_ENDPOINT": f"http://{address}/storage/v1/",
            "GOOGLE_OAUTH_ACCESS_TOKEN": "any",
        }
        yield Store(f"gs://{BUCKET}/platform", environ, lambda: versions_in(server._storage))
