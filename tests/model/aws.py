"""As much of S3, STS and SSM as the model needs, kept in files. An access key is its account's id."""

import json
import re
import threading
from hashlib import md5
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

BUCKET = "state"


class Outage:
    """After a number of writes, the bucket refuses everything or is full."""

    def __init__(self, kind, writes):
        self.kind, self.writes = kind, writes

    def error(self, method):
        if self.writes > 0:
            self.writes -= method == "PUT"
            return None
        if self.kind == "refuses":
            return 403, "AccessDenied"
        return (403, "QuotaExceeded") if method == "PUT" else None


def handler_for(world):
    """`world` has the folders `store` and `cloud`, and an `outage` or None."""
    one_at_a_time = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def serve(self):
            size = int(self.headers.get("Content-Length", 0))
            self.body = self.rfile.read(size)
            if len(self.body) < size:  # Its sender was killed.
                return
            with one_at_a_time:
                status, text, headers = _aws(self, world) if self.path == "/" else _s3(self, world)
            content = text if isinstance(text, bytes) else text.encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

        def handle(self):
            try:
                super().handle()
            except ConnectionError:
                self.close_connection = True

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = serve

    return Handler


def _s3_error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>", {}


def _s3(request, world):
    url, method = urlsplit(request.path), request.command
    bucket, _, key = unquote(url.path[1:]).partition("/")
    if error := (bucket != BUCKET and (404, "NoSuchBucket")) or (world.outage and world.outage.error(method)):
        return _s3_error(*error)
    if not key:
        return 200, _listing(world.store, dict(parse_qsl(url.query))), {}
    file = world.store / key
    if method == "DELETE":
        file.unlink(missing_ok=True)
        return 204, "", {}
    if method == "PUT":
        if request.headers.get("If-None-Match") == "*" and file.exists():
            return _s3_error(412, "PreconditionFailed")
        source = request.headers.get("x-amz-copy-source")
        source = source and world.store / unquote(source).lstrip("/").partition("/")[2]
        if source and not source.is_file():
            return _s3_error(404, "NoSuchKey")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source.read_bytes() if source else request.body)
        return 200, "<CopyObjectResult/>" if source else "", {"ETag": _etag(file)}
    if not file.is_file():
        return _s3_error(404, "NoSuchKey")
    return 200, file.read_bytes(), {"ETag": _etag(file), "Last-Modified": request.date_time_string()}


def _etag(file):
    return f'"{md5(file.read_bytes()).hexdigest()}"'


def _listing(store, query):
    prefix, entries = query.get("prefix", ""), {}
    for file in sorted(each for each in store.rglob("*") if each.is_file()):
        key = file.relative_to(store).as_posix()
        folder, slash, _ = key.removeprefix(prefix).partition("/")
        if not key.startswith(prefix):
            continue
        if slash and query.get("delimiter"):
            entries[folder] = f"<CommonPrefixes><Prefix>{escape(prefix + folder)}/</Prefix></CommonPrefixes>"
        else:
            entries[key] = (
                f"<Contents><Key>{escape(key)}</Key><Size>{file.stat().st_size}</Size>"
                "<LastModified>2026-01-01T00:00:00.000Z</LastModified></Contents>"
            )
    return f"<ListBucketResult><IsTruncated>false</IsTruncated>{''.join(entries.values())}</ListBucketResult>"


def _aws(request, world):
    account = re.search(r"Credential=(\d+)", request.headers["Authorization"])[1]
    action = request.headers.get("X-Amz-Target", "").rpartition(".")[2]
    if not action:
        identity = f"<Account>{account}</Account><Arn>arn:aws:iam::{account}:root</Arn><UserId>root</UserId>"
        result = f"<GetCallerIdentityResult>{identity}</GetCallerIdentityResult>"
        return 200, f"<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>", {}
    given = json.loads(request.body)
    name = given.get("Name") or given.get("ResourceId") or given["ParameterFilters"][0]["Values"][0]
    file, arn = world.cloud / f"{name}@{account}", f"arn:aws:ssm:us-east-1:{account}:parameter/{name}"
    if action == "PutParameter":
        file.write_text(given["Value"])
    if not file.exists():
        return 400, json.dumps({"__type": "ParameterNotFound"}), {}
    parameter = {"Name": name, "ARN": arn, "Type": "String", "DataType": "text", "Tier": "Standard"}
    found = {"Parameter": parameter | {"Value": file.read_text(), "Version": 1}, "Parameters": [parameter]}
    if action == "DeleteParameter":
        file.unlink()
    return 200, json.dumps({**found, "TagList": [], "Version": 1}), {}
