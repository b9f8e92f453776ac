"""Plans made by hand, small modules, and web servers on loopback."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bridge.changes import Change, compare
from bridge.run import Event
from stacks.config import ClusterConfig
from stacks.fleet.results import ClusterPlan, Outcome

VALUE = """
variable "value" { type = any }
variable "trigger" { default = null }
resource "terraform_data" "this" {
  input            = var.value
  triggers_replace = var.trigger
}
output "id" { value = terraform_data.this.id }
output "value" { value = var.value }
"""

FILES = """
terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "folder" { type = string }
resource "local_file" "this" {
  for_each = toset(["kept", "scratch"])
  filename = "${var.folder}/${each.key}"
  content  = "as applied"
}
"""


def module(value, source="./value", **more):
    return {"source": source, "vars": {"value": value, **more}}


def cluster(name="dev", **settings):
    return ClusterConfig.model_validate({"name": name, "id": name, **settings})


def change(action="update", before=None, after=None, *, module="queue", address="aws_sqs_queue.this"):
    return Change(module=module, address=address, action=action, attributes=compare(before, after))


def planned(*changes, cluster_id="dev", deferred=None, status="changed", **more):
    plan = ClusterPlan(cluster_id)
    plan.add(Event(kind="planned", module="any", changes=changes))
    for name, reason in (deferred or {}).items():
        plan.add(Event(kind="planned", module=name, text=reason))
    return Outcome(status if plan else "unchanged", plan, **more)


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    json: object


@contextmanager
def serving(answer):
    """Yields the URL. `answer` takes a Request, and gives a status, a JSON body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, headers = answer(
                Request(self.command, self.path, self.headers, json.loads(sent or "null"))
            )
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Site:
    """Keeps what it is sent. A path answers 200 unless `statuses` has another."""

    def __init__(self):
        self.url, self.requests, self.statuses = "", [], {}

    def __call__(self, request):
        self.requests.append(request)
        return self.statuses.get(request.path, 200), {}, {}

    def posts(self, path):
        return [each.json for each in self.requests if (each.method, each.path) == ("POST", path)]
