"""Jobs that really run: Git, Pulumi and OpenTofu, with state in the emulator's S3.

The tests are the chapters of one story, and share its ClusterStacks.
"""

import json
import subprocess

import pytest
import yaml

from bridge.toolchain import TOFU, cache_dir, require
from tests.stacks.operator.harness import Operator
from tests.stacks.operator.kubelet import own_processes
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

AWKWARD = "$(HOME) $$ ${x} %{y} ${{ secretEnv.AWS_SECRET_ACCESS_KEY }}"
PASSWORD = "a-database-password"
NOTE = """
variable "file" { type = string }
variable "text" { type = string }
variable "big" { type = number }
variable "zones" { type = list(string) }
variable "password" { type = string }
resource "local_file" "this" {
  filename = var.file
  content  = "%s"
}
resource "terraform_data" "login" { input = var.password }
output "text" { value = var.text }
output "numbers" { value = { big = var.big, zones = var.zones } }
output "login" { value = "admin:${var.password}" }
output "nothing" { value = null }
"""
# If the signal ended the command, tofu could finish before it has begun to stop, and save an empty state.
SLOW = """
variable "folder" { type = string }
resource "terraform_data" "this" {
  provisioner "local-exec" {
    working_dir = var.folder
    command     = "trap '' INT; echo once >> started; until [ -e go ]; do sleep 0.2; done"
  }
}
output "id" { value = terraform_data.this.id }
"""


@pytest.fixture(scope="module")
def operator(kube, tmp_path_factory):
    operator = Operator(kube, tmp_path_factory.mktemp("operator"), "real")
    kube.client("s3", region="us-east-1").create_bucket(Bucket="operator")
    container = {
        "name": "stacks",
        "envFrom": [{"secretRef": {"name": "cloud"}}],
        "env": [{"name": "STACKS_CACHE_DIR", "value": str(cache_dir())}],
    }
    grant = {
        "sources": [kube.sandbox.git_url],
        "podTemplate": {"spec": {"containers": [container]}},
        "podTemplatePatches": {"hurried": {"spec": {"terminationGracePeriodSeconds": 4}}},
        "state": "s3://operator/real",
        "toolchain": {"providers": "conda-forge"},
    }
    operator.install(grant, pollInterval="1s", retryInterval="1h")
    aws = {name: value for name, value in kube.sandbox.variables().items() if name.startswith("AWS_")}
    operator.put("secrets", "cloud", stringData={**aws, "PULUMI_CONFIG_PASSPHRASE": "test"})
    operator.start()
    yield operator
    operator.clear()
    operator.stop()


@pytest.fixture(scope="module")
def note(tmp_path_factory):
    return tmp_path_factory.mktemp("cloud") / "note"


@pytest.fixture
def run(operator, tmp_path_factory):
    def run(name):
        pod = operator.next_pod(name).start(tmp_path_factory.mktemp("pod"))
        log = pod.wait()
        status = operator.result_of(pod)
        assert PASSWORD not in log + json.dumps([status, pod.manifest])
        return status, log

    return run


def result(status):
    return status["lastRun"]["result"], status["lastRun"]["message"]


def test_a_commit_is_applied_and_its_outputs_reach_a_secret(operator, kube, run, note):
    commit = push(kube.sandbox.git_url, {"note/main.tf": NOTE % "one"})
    operator.put("configmaps", "settings", data={"zones": '["a", "b"]', "text": "loses", "spare": "x"})
    operator.put("secrets", "database", stringData={"pw": PASSWORD})
    operator.create(
        "note",
        source={"repository": kube.sandbox.git_url, "revision": "main", "path": "note"},
        module={"vars": {"file": str(note), "text": AWKWARD, "big": 9007199254740993}},
        varsFrom=[
            {"configMap": "settings"},
            {"secret": "database", "varsKeys": ["pw:password"]},
            {"secret": "absent", "optional": True},
        ],
        writeOutputsToSecret={"name": "note"},
        approvePlan="auto",
        destroyOnDeletion=True,
        interval="10s",
    )
    status, log = run("note")
    assert (result(status)[0], status.get("appliedRevision")) == ("changed", commit), log
    assert note.read_text() == "one"
    assert operator.secret("note") == {
        "text": AWKWARD,
        "numbers": '{"big":9007199254740993,"zones":["a","b"]}',
        "login": f"admin:{PASSWORD}",
    }
    s3 = kube.client("s3", region="us-east-1")
    stored = (each["Key"] for each in s3.list_objects_v2(Bucket="operator")["Contents"])
    (key,) = (each for each in stored if "/.history/note/" in each)
    entry = json.load(s3.get_object(Bucket="operator", Key=key)["Body"])
    assert (entry["commit"], entry["dirty"], entry["result"]) == (commit, False, "changed")
    assert entry["onBehalfOf"] == "ClusterStack real/note"


def test_drift_is_repaired_at_the_interval(operator, run, note):
    note.unlink()
    pod = operator.next_pod("note")
    assert operator.get("note")["status"]["conditions"][0]["status"] == "True"
    # This run has its order. The edit is for the next.
    operator.edit("note", interval="1h", approvePlan=None, suspend=True)
    log = pod.start(note.parent / "pod").wait()
    assert result(operator.result_of(pod)) == ("changed", "1 created."), log
    assert note.read_text() == "one"


def test_a_plan_waits_for_its_approval(operator, kube, run, note):
    commit = push(kube.sandbox.git_url, {"note/main.tf": NOTE % "two"})
    operator.edit("note", suspend=False)
    status, log = run("note")
    plan = status["pendingPlan"]
    assert (plan["summary"], plan["changes"]) == ("1 to replace", ["replace main: local_file.this"]), log
    assert '"one" -> "two"' in log
    assert (note.read_text(), status["appliedRevision"] == commit) == ("one", False)

    operator.edit("note", approvePlan=plan["id"])
    status, log = run("note")
    assert (note.read_text(), status["appliedRevision"], status.get("pendingPlan")) == (
        "two",
        commit,
        None,
    ), log


def test_drift_is_only_reported_when_applying_is_disabled(operator, run, note):
    note.write_text("by hand")
    operator.edit("note", approvePlan="disable")
    status, log = run("note")
    assert status["drift"] == {"summary": "1 drifted", "changes": ["create main: local_file.this"]}, log
    assert (status["conditions"][0]["reason"], note.read_text()) == ("Drifted", "by hand")
    note.write_text("two")


def test_deletion_destroys_although_its_files_and_variables_went_first(operator, kube, note, tmp_path):
    operator.delete("note")
    push(kube.sandbox.git_url, {"note/main.tf": None})
    operator.admin.call("DELETE", f"{operator.core_path}/secrets/database")
    log = operator.next_pod("note").start(tmp_path).wait()
    assert not note.exists(), log
    wait_for(lambda: operator.get("note") is None and operator.secret("note") is None, "both to go")


def project(state, folder):
    modules = {"slow": {"source": "./slow", "vars": {"folder": str(folder)}}}
    document = {
        "project": "fleet",
        "state": state,
        "clusters": {"dev": {"approvePlan": "auto", "modules": modules}},
    }
    return {"fleet/stacks.yaml": yaml.safe_dump(document), "fleet/slow/main.tf": SLOW}


@pytest.mark.long
def test_a_cluster_survives_a_killed_controller_and_a_stopped_pod(operator, kube, run, tmp_path):
    push(kube.sandbox.git_url, project("file://state", tmp_path))
    source = {"repository": kube.sandbox.git_url, "path": "fleet"}
    operator.create("fleet", source=source, cluster="dev", writeOutputsToSecret={"name": "fleet"})
    assert result(run("fleet")[0])[1].startswith("the state in file://state would die with this pod.")

    push(kube.sandbox.git_url, project("s3://operator/fleet", tmp_path))
    pod = operator.next_pod("fleet").start(tmp_path / "pod")
    wait_for(lambda: (tmp_path / "started").exists() or pod.process.poll() is not None, "the apply", 600)
    operator.kill()
    pod.stop()
    wait_for(lambda: "Stopping" in (tmp_path / "pod" / "log").read_text(), "the signal to arrive")
    (tmp_path / "go").touch()
    pod.wait()
    operator.start()
    assert result(operator.result_of(pod))[0] == "failed"

    operator.run_now("fleet")
    status, log = run("fleet")
    assert (result(status)[0], status["state"]) == ("changed", "fleet/dev in s3://operator/fleet"), log
    assert (tmp_path / "started").read_text() == "once\n"
    assert operator.secret("fleet").keys() == {"slow.id", "handoff.json"}

    push(kube.sandbox.git_url, project("s3://operator/elsewhere", tmp_path))
    assert result(run("fleet")[0])[1].startswith("it is deployed as fleet/dev in s3://operator/fleet, and")
    operator.delete("fleet")


@pytest.fixture
def unrelated_tofu(tmp_path_factory):
    """On the node, but in no pod."""
    if not own_processes():
        pytest.skip("a pod cannot have a PID namespace here, and would see other tests' tofu")
    folder = tmp_path_factory.mktemp("unrelated")
    with subprocess.Popen(
        [require(TOFU), "console"], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ):
        yield


def test_the_locks_of_a_killed_pod_are_released(operator, kube, run, tmp_path, unrelated_tofu):
    commit = push(kube.sandbox.git_url, {"slow/main.tf": SLOW})
    source = {"repository": kube.sandbox.git_url, "revision": commit, "path": "slow"}
    operator.create("killed", source=source, module={"vars": {"folder": str(tmp_path)}}, approvePlan="auto")
    pod = operator.next_pod("killed").start(tmp_path / "pod")
    wait_for(lambda: (tmp_path / "started").exists() or pod.process.poll() is not None, "the apply", 600)
    pod.kill()
    assert "left no report" in result(operator.result_of(pod))[1]

    (tmp_path / "go").touch()
    operator.run_now("killed")
    status, log = run("killed")
    assert result(status)[0] == "changed", log
    assert log.count("releasing the lock of a Job that died") == 2


def test_tofu_is_interrupted_and_saves_before_the_grace_period_ends(operator, kube, tmp_path):
    commit = push(kube.sandbox.git_url, {"slow/main.tf": SLOW})
    source = {"repository": kube.sandbox.git_url, "revision": commit, "path": "slow"}
    module = {"vars": {"folder": str(tmp_path)}}
    operator.create(
        "hurried", source=source, module=module, approvePlan="auto", podTemplatePatches=["hurried"]
    )
    pod = operator.next_pod("hurried").start(tmp_path / "pod")
    wait_for(lambda: (tmp_path / "started").exists() or pod.process.poll() is not None, "the apply", 600)
    pod.stop()
    pod.wait()

    assert result(operator.result_of(pod))[0] == "failed"
    s3, prefix = kube.client("s3", region="us-east-1"), "real/terraform/real.hurried/hurried/main.tfstate"
    assert [each["Key"] for each in s3.list_objects_v2(Bucket="operator", Prefix=prefix)["Contents"]] == [
        prefix
    ]
    assert b"terraform_data" in s3.get_object(Bucket="operator", Key=prefix)["Body"].read()
