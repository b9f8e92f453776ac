"""Real clusters, as far as `stacks` knows, whose address and credentials come from a module."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml

import gitops
from bridge.kube.api import Api
from bridge.kube.connection import Connection
from bridge.kube.errors import Unreachable
from components.gitops.engines import ENGINES
from stacks.sandbox import StandIn, control, services
from stacks.sandbox.home import Home
from tests.support.paths import ROOT
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples" / "k3s"

# Nothing here is marked sensitive, and the endpoint is a bare address, as GKE's is.
CLUSTER = """
    terraform {
      required_providers {
        external = { source = "hashicorp/external" }
      }
    }
    variable "cloud" { type = string }
    resource "terraform_data" "cluster" { input = var.cloud }
    data "external" "login" { program = ["cat", terraform_data.cluster.output] }
    output "login" { value = data.external.login.result }
    output "endpoint" { value = data.external.login.result.endpoint }
    output "ca" { value = base64decode(data.external.login.result.ca) }
"""
READER = """
    variable "colour" { type = string }
    resource "terraform_data" "each" { for_each = toset([var.colour]) }
"""
SSH = """
    #!/bin/sh
    case "$2" in
    *k3s.yaml*) printf '{"base64": "%s"}' "$(base64 -w0 "$MACHINE/k3s.yaml")" ;;
    *uninstall*) "$MACHINE/look" > "$MACHINE/left-at-uninstall" ;;
    esac
"""


class Tokens:
    """A cloud that hands out an administrator's token, and ends the one before."""

    def __init__(self, kube, file):
        self.kube, self.file, self.issued = kube, file, []
        binding = ("clusterrolebinding", "short-lived", "--clusterrole=cluster-admin")
        kube.kubectl("create", *binding, "--serviceaccount=default:short-lived")
        self.renew()

    def renew(self):
        self.kube.kubectl("delete", "serviceaccount", "short-lived", "--ignore-not-found")
        self.kube.kubectl("create", "serviceaccount", "short-lived")
        wait_for(lambda: all(map(self._is_refused, self.issued[-1:])), "the old token to end")
        self.issued.append(self.kube.kubectl("create", "token", "short-lived").strip())
        address = self.kube.endpoint.removeprefix("https://")
        self.file.write_text(
            json.dumps({"endpoint": address, "ca": self.kube.ca_data, "token": self.issued[-1]})
        )

    def _is_refused(self, token):
        way = Connection(endpoint=self.kube.endpoint, ca_data=self.kube.ca_data, credentials={"token": token})
        try:
            return not Api(way, {}, Path()).serves("v1", "Namespace")
        except Unreachable:
            return True


@pytest.fixture(scope="module")
def bare(emulator):
    """A cluster with no Argo CD, and repositories that have what it needs."""
    charts = {"gitops/chart-of-charts": gitops.CHART_OF_CHARTS, "apps/hello": EXAMPLE / "apps/hello"}
    engine = StandIn("argo-cd", ENGINES["argocd"].version)
    emulator.sandbox.up(kubernetes=["bare"], charts=charts, stand_ins=[engine])
    return Kube(emulator.sandbox, "bare")


def repositories(kube):
    return {"repo": kube.sandbox.git_url, "bootstrap": {"repo": kube.sandbox.chart_repo_url}}


def test_the_example_makes_a_cluster_in_one_run_and_drains_it_first(project, bare, tmp_path):
    """`ssh` is a stand-in, and the cluster a real API server with k3s's kind of kubeconfig."""
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    cluster = yaml.safe_load((EXAMPLE / "stacks.yaml").read_text())["clusters"]["shop-42"]
    cluster["modules"]["k3s"]["vars"] = {"host": "127.0.0.1", "port": int(bare.endpoint.rpartition(":")[2])}
    project.configure({"shop-42": cluster | {"gitops": repositories(bare)}})
    tls = bare.kubeconfig.parent / "tls"
    key, certificate = (base64.b64encode((tls / f"admin.{e}").read_bytes()).decode() for e in ("key", "crt"))
    entries = {
        "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority-data": bare.ca_data},
        "user": {"client-certificate-data": certificate, "client-key-data": key},
        "context": {"cluster": "default", "user": "default"},
    }
    machine = project.write("../machine/ssh", SSH, executable=True).parent
    (machine / "k3s.yaml").write_text(
        yaml.safe_dump({f"{kind}s": [{"name": "default", kind: each}] for kind, each in entries.items()})
    )
    look = bare.command("get", "configmaps", "--namespace=hello", "--output=name")
    project.write("../machine/look", f"#!/bin/sh\n{look}\necho looked\n", executable=True)
    project.environ |= {"PATH": f"{machine}:{project.environ['PATH']}", "MACHINE": str(machine)}

    planned = project.run("preview", "--json")
    assert ("k3s", "terraform_data.k3s", "create") in planned.changes()
    assert ("handoff", "app.hello", "create") in planned.changes()
    assert bare.get("namespace", "argocd") is None

    applied = project.run("up", "--wait", "-v")
    assert bare.get("configmap", "greeting", "hello")["data"] == {"cluster": "shop-42"}
    assert key not in applied.output
    assert project.run("kubeconfig", "shop-42", "--json").json["users"][0]["user"] == entries["user"]

    project.run("destroy", "--yes")
    assert (machine / "left-at-uninstall").read_text() == "looked\n"


@pytest.mark.long
def test_a_token_that_has_ended_is_fetched_again_and_is_never_shown(project, bare, tmp_path):
    tokens = Tokens(bare, tmp_path / "login.json")
    bare.kubectl("create", "configmap", "paint", "--from-literal=colour=red")
    project.write("cluster/main.tf", CLUSTER)
    project.write("reader/main.tf", READER)
    cluster = {
        "modules": {
            "made": {"source": "./cluster", "vars": {"cloud": str(tokens.file)}},
            "reader": {"source": "./reader", "varsFrom": [{"configMap": "paint"}]},
        },
        "kubernetes": {
            "endpoint": "${{ modules.made.endpoint }}",
            "caData": "${{ modules.made.ca }}",
            "token": "${{ modules.made.login.token }}",
        },
        "gitops": repositories(bare) | {"engine": "flux", "rootApp": False},
        "handoff": {"colour": "red"},
    }
    flux = ENGINES["flux"]
    bare.sandbox.up(stand_ins=[StandIn(flux.chart, flux.version)])
    project.configure({"dev": cluster})
    said = [project.run("up", "-v")]
    assert bare.get("configmap", "dev-handoff", "flux-system")

    tokens.renew()
    said += [project.run("drift", "-v"), project.run("status", "-v"), project.run("doctor")]
    assert f"reached {bare.endpoint}" in said[-1].output
    project.configure({"dev": cluster | {"handoff": {"colour": "blue"}}})
    said += [project.run("up", "--json", "-v")]
    assert {module for module, *_ in said[-1].changes()} == {"handoff"}

    files = [each for each in project.path.rglob("*") if each.is_file() and each.stat().st_size < 2**20]
    holding = {each.name for each in files if any(it.encode() in each.read_bytes() for it in tokens.issued)}
    assert holding <= {"made.tfstate", "made.tfstate.backup"}

    tokens.renew()
    said += [project.run("destroy", "--yes", "-v")]
    assert bare.get("configmap", "dev-handoff", "flux-system") is None
    assert not any(token in each.output for each in said for token in tokens.issued)


MACHINE = """
    terraform {
      required_providers {
        external = { source = "hashicorp/external" }
      }
    }
    variable "cloud" { type = string }
    variable "built" { type = number }
    resource "terraform_data" "machine" { triggers_replace = var.built }
    data "external" "login" { program = ["cat", var.cloud] }
    output "endpoint" { value = data.external.login.result.endpoint }
    output "ca" { value = data.external.login.result.ca }
    output "token" { value = data.external.login.result.token }
    output "hidden" { value = sensitive("words") }
    output "nothing" { value = null }
"""
OBJECTS = """
    terraform {
      required_providers {
        kubernetes = { source = "hashicorp/kubernetes" }
      }
    }
    resource "kubernetes_config_map_v1" "this" {
      metadata { name = "of-a-module" }
    }
"""
SIGN_IN = {
    "endpoint": "${{ modules.made.endpoint }}",
    "caData": "${{ modules.made.ca }}",
    "token": "${{ modules.made.token }}",
}


def on_a_machine(project, kubernetes=SIGN_IN, built=1, **modules):
    project.write("machine/main.tf", MACHINE)
    made = {"source": "./machine", "vars": {"cloud": str(project.path.parent / "login.json"), "built": built}}
    cluster = {"modules": {"made": made, **modules}, "kubernetes": kubernetes, "gitops": {"engine": "none"}}
    project.configure({"dev": cluster})


def give_login(project, kube, **changes):
    token = json.loads(kube.kubeconfig.read_text())["users"][0]["user"]["token"]
    login = {"endpoint": kube.endpoint, "ca": kube.ca_data, "token": token}
    project.write("../login.json", json.dumps(login | changes))
    return token


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {"token": "${{ secretEnv.NOT_SET }}"},
            "${{ secretEnv.NOT_SET }}: that environment variable is not set.",
        ),
        ({"caData": "${{ modules.made.nothing }}"}, "kubernetes: caData must be PEM, or PEM in base64."),
        ({"token": "${{ modules.made.nothing }}"}, "token, modules.made.nothing, is empty, or is not text."),
        ({"token": None, "tokenCommand": ["x", "${{ modules.made.hidden }}"]}, "with nonsensitive()."),
    ],
)
def test_a_value_that_cannot_work_ends_the_preview_with_its_cause(project, bare, changes, said):
    give_login(project, bare)
    on_a_machine(project, {key: each for key, each in (SIGN_IN | changes).items() if each})
    assert project.run("preview", "--json", status=1).cluster()["error"].endswith(said)


@pytest.mark.long
def test_a_cluster_that_is_rebuilt_at_its_address_and_then_lost(project, emulator):
    emulator.sandbox.up(kubernetes=["rebuilt"])
    kube, home = Kube(emulator.sandbox, "rebuilt"), Home(emulator.sandbox.kubeconfig.parent)
    token = give_login(project, kube)
    project.write("objects/main.tf", OBJECTS)
    objects = {"source": "./objects", "allowKubernetes": True}
    on_a_machine(project, objects=objects)
    project.run("up")

    services.empty_cluster(home, "rebuilt")
    on_a_machine(project, built=2, objects=objects)
    project.run("up")
    assert kube.get("configmap", "of-a-module")
    assert [each for each in kube.list("configmaps") if each["metadata"]["name"] == "dev-handoff"]

    failing = {"endpoint": SIGN_IN["endpoint"], "caData": SIGN_IN["caData"], "tokenCommand": ["false"]}
    on_a_machine(project, failing, built=2, objects=objects)
    project.run("up", status=1)
    assert token not in (project.path / ".stacks/state/.pulumi/stacks/test/dev.json").read_text()
    on_a_machine(project, built=2, objects=objects)
    assert token in project.run("kubeconfig", "dev").stdout

    give_login(project, kube, endpoint="https://127.0.0.1:1")
    assert "so they are not sent to" in project.run("kubeconfig", "dev", status=1).stderr

    (project.path.parent / "login.json").unlink()
    for service in ("argocd", "kube-controller-manager", "kube-apiserver"):
        control.pause(home, f"{service}.rebuilt")
    try:
        changes = project.run("destroy", "--yes", "--skip-unreachable", "--json").changes()
    finally:
        for service in ("kube-apiserver", "kube-controller-manager", "argocd"):
            control.resume(home, f"{service}.rebuilt")
    assert ("objects", "kubernetes_config_map_v1.this", "forget") in changes
    assert ("made", "terraform_data.machine", "delete") in changes
