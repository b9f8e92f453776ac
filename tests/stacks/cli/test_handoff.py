"""The handoff through the real command line, Pulumi, OpenTofu, Helm provider and Argo CD."""

import json

import pytest

from tests.support.programs import git
from tests.support.project import Project
from tests.support.sandbox import Kube

pytestmark = pytest.mark.slow

MODULE = """
    variable "round" { default = 1 }
    resource "terraform_data" "this" { triggers_replace = var.round }
    output "id" { value = terraform_data.this.id }
    output "port" { value = terraform_data.this.id == "" ? 0 : 443 }
    output "big" { value = 9007199254740993 }
    output "arn" { value = null }
    output "login" {
      value     = { user = "a", key = sensitive("hunter2-${terraform_data.this.id}") }
      sensitive = true
    }
"""
HANDOFF = {key: f"${{{{ modules.m.{key} }}}}" for key in ("id", "port", "big", "arn")}
CONSUMER = """
    apiVersion: argoproj.io/v1alpha1
    kind: ApplicationSet
    metadata: {name: orders}
    spec:
      generators: [{clusters: {}}]
      template:
        metadata: {name: "orders-{{metadata.annotations.custom_port}}"}
"""


@pytest.fixture(scope="module")
def shared_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("gitops") / "my project")
    project.write("m/main.tf", MODULE)
    project.write("appsets/orders.yaml", CONSUMER)
    yield project
    project.sandbox.down()


def configure(project, **changes):
    cluster = {
        "sandbox": True,
        "kubernetes": {},
        "modules": {"m": {"source": "./m"}},
        "handoff": HANDOFF,
        "gitops": {"consumers": ["appsets"]},
        "secrets": {"db": {"namespace": "shop", "data": {"key": "${{ modules.m.login.key }}"}}},
        "addons": {"metricsServer": {"createRelease": True, "values": {"port": "${{ modules.m.port }}"}}},
    }
    project.configure({"dev": cluster | changes})


@pytest.fixture(scope="module")
def deployed(shared_project):
    """Applied under an approval of its plan, in which nearly every value was unknown."""
    configure(shared_project, approvePlan=None)
    plan = shared_project.run("up", "--json", status=2)
    ran = shared_project.run("up", "-v", "--approve", plan.cluster()["planId"])
    assert "hunter2" not in plan.output + ran.output
    return shared_project


@pytest.fixture
def project(deployed):
    configure(deployed)
    return deployed


@pytest.fixture
def cluster(deployed):
    return Kube(deployed.sandbox, "dev")


def test_a_modules_values_reach_the_handoff_exactly_and_its_secret_does_not(project, cluster):
    data = cluster.get("configmap", "dev-handoff", "argocd")["data"]
    values = (project.path / "gitops/values/dev.yaml").read_text()

    assert (data["custom_port"], data["custom_big"]) == ("443", "9007199254740993")
    assert "big: 9007199254740993\n" in values
    assert "arn" not in json.loads(data["handoff_json"])["custom"]
    assert cluster.get("secret", "db", "shop")["data"]["key"].startswith("aHVudGVyMi")
    states = [path.read_text() for path in project.sandbox.state_dir.glob(".pulumi/stacks/*/dev.json")]
    assert states
    assert "hunter2" not in repr([data, values, states])


def test_a_sensitive_output_is_refused_and_status_shows_what_was_left_unpublished(project, cluster):
    modules = {"m": {"source": "./m", "vars": {"round": 2}}}
    configure(project, modules=modules, handoff={**HANDOFF, "login": "${{ modules.m.login }}"})

    ran = project.run("up", status=1)

    assert "handoff.login is sensitive" in ran.stderr
    assert "hunter2" not in ran.output + json.dumps(cluster.get("configmap", "dev-handoff", "argocd"))
    configure(project)
    trails = project.run("status", "--json", status=1).cluster()["values"]
    broken = [(each["path"], each["links"][0]["stage"]) for each in trails if each["links"][0]["problem"]]
    assert broken == [("custom.id", "ConfigMap")]


def test_a_key_that_a_consumer_reads_is_guarded_by_check_and_by_up(project):
    project.run("check")
    configure(project, handoff={"id": HANDOFF["id"]})

    (finding,) = project.run("check", "--json", status=1).cluster()["findings"]
    assert (finding["file"], finding["line"], finding["key"]) == ("appsets/orders.yaml", 7, "custom_port")
    assert (
        "custom_port, read by ApplicationSet orders in appsets/orders.yaml"
        in project.run("up", status=1).stderr
    )


def test_values_are_checked_written_and_pushed_once(project, tmp_path):
    file = project.path / "gitops/values/dev.yaml"
    written = file.read_text()
    file.write_text(written.replace("\n", "\r\n"))
    project.run("values", "--check")
    file.write_text(written.replace("port: 443", "port: 444"))
    assert "edited by hand" in project.run("values", "--check", status=1).stderr
    configure(project, handoff={**HANDOFF, "again": HANDOFF["id"]})
    assert "differs in custom.again." in project.run("values", "--check", status=1).stderr

    git(tmp_path, "init", "--bare")
    for command in (["init"], ["config", "user.name", "t"], ["config", "user.email", "t@localhost"]):
        git(project.path, *command)
    git(project.path, "remote", "add", "origin", tmp_path)
    git(project.path, "add", "stacks.yaml")
    commits = [project.run("values", "--push", "--json").json["commit"] for _ in range(2)]

    assert file.read_text() == written
    assert commits[1] is None
    assert git(tmp_path, "log", "--all", "--format=%h", "--name-only").split() == [
        commits[0],
        "gitops/values/dev.yaml",
    ]


def test_a_release_passes_from_terraform_to_argo_cd_and_back_with_its_objects(project, cluster):
    def objects():
        found = cluster.get("configmap", "metrics-server-values", "kube-system")
        return found["metadata"]["uid"], json.loads(found["data"]["values.json"])["port"]

    def helm_records():
        return cluster.kubectl(
            "get", "secret", "-n", "kube-system", "-lowner=helm,name=metrics-server", "-oname"
        )

    def up(*flags, status=0, **settings):
        configure(project, addons={"metricsServer": {"values": {"port": 443}, **settings}})
        return project.run("up", *flags, status=status)

    def application():
        return cluster.get("application", "dev-metrics-server", "argocd")

    before = objects()
    assert (before[1], application()) == (443, None)
    assert helm_records()

    up("--wait")
    assert (objects(), helm_records()) == (before, "")
    assert application()["status"]["sync"]["status"] == "Synced"
    assert "every value has arrived" in project.run("status").stdout

    assert "first `app: false`, then `createRelease: true`" in up(createRelease=True, status=1).stderr
    assert helm_records() == ""

    up(app=False)
    up(createRelease=True)
    assert (objects(), application()) == (before, None)
    assert helm_records()


def test_a_hand_edit_shows_in_drift_and_status_and_is_repaired(project, cluster):
    cluster.kubectl("annotate", "--overwrite", "secret", "dev-cluster", "-n", "argocd", "custom_port=80")

    assert project.run("drift", "--json", status=2).changes() == [
        ("handoff", "Secret/argocd/dev-cluster", "update")
    ]
    assert (
        "breaks at Secret dev-cluster, which has 80 in custom_port" in project.run("status", status=1).stdout
    )
    project.run("up", "--refresh")

    assert cluster.get("secret", "dev-cluster", "argocd")["metadata"]["annotations"]["custom_port"] == "443"


def test_destroy_uninstalls_terraforms_release_and_leaves_the_engine(project, cluster):
    """The last test: it ends the shared deployment."""
    project.run("destroy", "--yes")

    assert cluster.get("configmap", "metrics-server-values", "kube-system") is None
    assert cluster.kubectl("get", "configmap,secret,applicationset", "-A", "-lgitops-bridge/cluster") == ""
    assert cluster.get("configmap", "argocd-cm", "argocd")
