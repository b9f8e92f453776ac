"""A web server on loopback, for one test."""

import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def answering(handler, certificate=None):
    """Yields `host:port`. With one of trustme's certificates, it speaks HTTPS."""
    quiet = type(handler.__name__, (handler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), quiet) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def http_backend():
    """For tofu. Yields its settings, and a dict with its `state` and whether it `refuses` writes."""
    held = {"state": b"", "refuses": False}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if held["state"] else 404)
            self.end_headers()
            self.wfile.write(held["state"])

        def do_POST(self):
            sent = self.rfile.read(int(self.headers["Content-Length"]))
            held["state"] = held["state"] if held["refuses"] else sent
            self.send_response(403 if held["refuses"] else 200)
            self.end_headers()

    with answering(Handler) as address:
        yield {"http": {"address": f"http://{address}/state", "retry_max": 0}}, held
