"""The controller on a real API server, under its chart's RBAC. Pods end with scripted reports."""

import json
from datetime import datetime

import pytest
import yaml

from stacks.operator.resource import FINALIZER, GROUP, PLURAL, PendingPlan
from tests.stacks.operator.harness import ACCOUNT, NAME, SYSTEM, Operator, stacks
from tests.support.paths import ROOT
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

EXAMPLES = ROOT / "examples/operator/clusterstacks.yaml"
MODULE = {"module": {"source": "acme/queue/aws"}}
PLAN = PendingPlan(id="plan-0123456789ab", summary="1 to create", changes=["create main: aws_sqs_queue.this"])
LARGE = {"spec": {"containers": [{"name": "stacks", "resources": {"requests": {"memory": "4Gi"}}}]}}


@pytest.fixture(scope="module")
def installed(kube, tmp_path_factory):
    operator = Operator(kube, tmp_path_factory.mktemp("operator"), "scripted")
    grant = {
        "serviceAccounts": [ACCOUNT, "absent"],
        "sources": [kube.sandbox.git_url, "acme/*"],
        "repositorySecrets": ["argocd/shared"],
        "images": ["example.com/extra:*"],
        "podTemplatePatches": {"large": LARGE, "misspelt": {"spec": {"nodeSelektor": {}}}},
        "state": "s3://state/scripted",
    }
    operator.install(grant, maxJobs=2, pollInterval="1s", retryInterval="2s")
    # A namespace in which it has lost its rights must not keep it from serving the other.
    settings = operator.manifests["ConfigMap", NAME]["data"]
    values = json.loads(settings["settings.yaml"])
    settings["settings.yaml"] = json.dumps({**values, "namespaces": {"deleted": grant, "scripted": grant}})
    operator.start()
    yield operator
    operator.stop()


@pytest.fixture
def operator(installed):
    yield installed
    installed.clear()


@pytest.fixture
def from_git(kube):
    return {"source": {"repository": kube.sandbox.git_url, "revision": "main"}, "module": {}}


def conditions(status):
    return {each["type"]: each["status"] for each in status["conditions"]}


def applied(operator, name, **spec):
    operator.create(name, **spec)
    operator.next_pod(name).report("changed")
    return operator.reaches(name, "Applied")


def test_a_spec_a_commit_and_a_request_each_make_one_job_and_leave_no_pod(operator, kube, from_git):
    first = push(kube.sandbox.git_url, {"a": "1"})
    operator.create("web", **from_git)
    pod = operator.next_pod("web")
    assert (pod.action, pod.order["revision"]) == ("reconcile", first)
    assert conditions(operator.reaches("web", "Running")) == {"Ready": "Unknown", "Reconciling": "True"}
    pod.report("changed")
    status = operator.reaches("web", "Applied")
    assert (conditions(status), status["appliedRevision"]) == ({"Ready": "True"}, first)

    second = push(kube.sandbox.git_url, {"a": "2"})
    operator.next_pod("web").report("unchanged")
    assert operator.reaches("web", "UpToDate")["appliedRevision"] == second

    push(kube.sandbox.git_url, {"a": "not applied"})
    (pod := operator.next_pod("web")).report("unchanged", only_watched=True)
    assert operator.result_of(pod)["appliedRevision"] == second

    operator.run_now("web")
    (pod := operator.next_pod("web")).report("changed")
    operator.result_of(pod)
    wait_for(lambda: not operator.pods() and operator.secret(pod.job) is None, "no pod and no Secret")
    assert operator.events("web") == ["Started", "Applied", "Started", "Started", "Started", "Applied"]
    metrics = operator.metrics()
    assert 'stacks_ready{name="web",namespace="scripted",reason="Applied"} 1.0' in metrics
    assert 'stacks_runs_total{action="reconcile",namespace="scripted",result="unchanged"} 2.0' in metrics
    table = kube.kubectl("get", "cstack", "-n", "scripted").splitlines()
    assert (table[0].split()[:4], table[1].split()[:3]) == (
        ["NAME", "READY", "REASON", "PLAN"],
        ["web", "True", "Applied"],
    )


def test_an_edit_waits_for_the_running_job_and_a_plan_keeps_its_log(operator):
    operator.create("one", **MODULE)
    first = operator.next_pod("one").mark_running()
    operator.edit("one", module={"vars": {"size": 2}})
    assert first.job in operator.reaches("one", "Queued")["conditions"][0]["message"]
    assert operator.jobs("one") == [first.job]

    first.report("changed")
    second = operator.next_pod("one")
    assert second.order["spec"]["module"]["vars"] == {"size": 2}
    second.report("pending", plan=PLAN)
    assert operator.reaches("one", "PlanPending")["pendingPlan"] == PLAN.as_json()
    wait_for(lambda: operator.jobs("one") == [second.job], "only the last Job")

    operator.edit("one", suspend=True)
    assert "activeRun" not in operator.reaches("one", "Suspended")


def test_jobs_beyond_the_cap_wait_in_turn(operator):
    for name in ("a", "b", "c", "d"):
        operator.create(name, **MODULE)
        operator.reaches(name, "Running" if name < "c" else "Queued")
    assert len(operator.jobs()) == 2
    operator.next_pod("b").report()
    operator.next_pod("c")
    assert operator.jobs("d") == []


def test_a_job_past_its_deadline_fails_only_once_its_pod_has_ended(operator):
    operator.create("slow", **MODULE)
    pod = operator.next_pod("slow").mark_running()
    job = f"{operator.jobs_path}/{pod.job}"
    assert operator.admin.call("GET", job)["spec"]["activeDeadlineSeconds"] == 3 * 3600

    operator.admin.call("PATCH", job, {"spec": {"activeDeadlineSeconds": 1}})
    wait_for(lambda: operator.admin.call("GET", pod.path)["metadata"]["deletionTimestamp"], "its SIGTERM")
    operator.edit("slow", module={"vars": {"size": 2}})
    operator.reaches("slow", "Queued")
    assert operator.jobs("slow") == [pod.job]

    pod.end(137)
    assert "longer than jobTimeout" in operator.result_of(pod)["lastRun"]["message"]


def test_failures_back_off_and_say_why(operator):
    operator.create("flaky", **MODULE)
    (pod := operator.next_pod("flaky")).end(137, reason="OOMKilled")
    runs = [operator.result_of(pod)["lastRun"]]
    assert runs[0]["message"] == "the Job left no report: OOMKilled, exit status 137."
    for result in ("failed", "changed"):
        (pod := operator.next_pod("flaky")).report(result)
        runs.append(operator.result_of(pod)["lastRun"])
        assert pod.order["afterFailure"]
    assert [each["failures"] for each in runs] == [1, 2, 0]
    waited = datetime.fromisoformat(runs[2]["startedAt"]) - datetime.fromisoformat(runs[1]["finishedAt"])
    assert waited.total_seconds() >= 4


def test_a_killed_controller_neither_repeats_nor_loses_a_run(operator):
    applied(operator, "idle", **MODULE)
    for name in ("ends", "goes-on"):
        operator.create(name, **MODULE)
    ends, goes_on = operator.next_pod("ends").mark_running(), operator.next_pod("goes-on").mark_running()
    idle = operator.get("idle")["status"]
    operator.kill()
    ends.report("changed")
    for name in ("new-1", "new-2"):
        operator.create(name, **MODULE)
    operator.start()

    assert operator.reaches("ends", "Applied")["lastRun"]["job"] == ends.job
    operator.next_pod("new-1")
    operator.reaches("new-2", "Queued")
    assert operator.jobs("goes-on") == [goes_on.job]
    goes_on.report("changed")
    operator.reaches("goes-on", "Applied")
    assert operator.get("idle")["status"] == idle
    assert [operator.events(name).count("Started") for name in ("idle", "ends", "goes-on")] == [1, 1, 1]


def test_a_run_whose_job_was_never_made_or_never_starts_is_tried_again(operator):
    def backdate(**run):
        changes = {"status": {"activeRun": {"startedAt": "2020-01-01T00:00:00Z", **run}}}
        operator.admin.call("PATCH", f"{operator.stacks_path}/lost/status", changes)

    applied(operator, "lost", **MODULE)
    backdate(job="lost-never", action="reconcile", inputs="other")
    pod = operator.next_pod("lost")
    pod.mark_waiting("ImagePullBackOff")
    backdate()
    assert operator.result_of(pod)["lastRun"]["message"] == "the Job did not start in time: ImagePullBackOff"
    assert operator.next_pod("lost").job != pod.job


def test_a_job_outlives_its_deleted_stack_and_holds_back_a_new_one(operator):
    operator.create("again", **MODULE)
    old = operator.next_pod("again").mark_running()
    assert "finalizers" not in operator.get("again")["metadata"]
    operator.delete("again", "Foreground")
    wait_for(lambda: operator.get("again") is None, "the deletion")
    operator.create("again", **MODULE)
    operator.reaches("again", "Queued")
    assert operator.jobs("again") == [old.job]
    old.report("changed")
    assert operator.next_pod("again").action == "reconcile"


def test_dependants_run_after_and_are_destroyed_before(operator, kube, from_git):
    spec = {**from_git, "destroyOnDeletion": True}
    operator.create("app", **spec, dependsOn=["base"])
    assert operator.reaches("app", "DependencyNotReady")["conditions"][0]["message"] == "base does not exist."
    applied(operator, "base", **spec)
    operator.next_pod("app").report()
    operator.reaches("app", "Applied")

    commit = push(kube.sandbox.git_url, {"a": "3"})
    base = operator.next_pod("base")
    assert "activeRun" not in operator.reaches("app", "DependencyNotReady")
    base.report("unchanged")
    operator.next_pod("app").report("unchanged")
    operator.reaches("app", "UpToDate")

    operator.run_now("base")
    operator.next_pod("base").report("changed")
    operator.next_pod("app").report("changed")  # What it reads may have changed.
    operator.reaches("app", "Applied")

    operator.delete("base", "Foreground")
    operator.reaches("base", "DependantsRemain")
    push(kube.sandbox.git_url, {"a": None})
    operator.delete("app", "Foreground")
    (pod := operator.next_pod("app")).report("failed")
    assert (pod.action, pod.order["revision"]) == ("destroy", commit)
    operator.result_of(pod)
    assert FINALIZER in operator.get("app")["metadata"]["finalizers"]
    assert operator.jobs("base") == []
    for name in ("app", "base"):
        operator.next_pod(name).report("changed")
    wait_for(lambda: not (operator.get("app") or operator.get("base") or operator.jobs()), "both to go")


def test_a_suspended_stack_is_not_destroyed_and_can_be_let_go(operator):
    applied(operator, "spared", **MODULE, destroyOnDeletion=True)
    operator.edit("spared", suspend=True)
    operator.delete("spared")
    operator.reaches("spared", "Suspended")
    operator.edit("spared", destroyOnDeletion=False)
    wait_for(lambda: operator.get("spared") is None, "it to go")
    assert operator.events("spared").count("Started") == 1


def test_a_cycle_is_named(operator):
    operator.create("x", **MODULE, dependsOn=["y"])
    operator.create("y", **MODULE, dependsOn=["x"])
    status = operator.reaches("x", "DependencyCycle")
    assert status["conditions"][0]["message"] == "these need each other: x -> y -> x."


def test_only_what_the_administrator_lists_is_used(operator, from_git):
    operator.create(
        "asks", **MODULE, serviceAccountName="default", image="other:1", podTemplatePatches=["larg"]
    )
    status = operator.reaches("asks", "NotAllowed")
    assert conditions(status) == {"Ready": "False", "Stalled": "True"}
    assert status["conditions"][0]["message"] == (
        'the service account "default" is not allowed. the image "other:1" is not allowed. '
        'there is no patch named "larg". Did you mean "large"?'
    )
    operator.edit(
        "asks", serviceAccountName=ACCOUNT, image="example.com/extra:2", podTemplatePatches=["large"]
    )
    container = operator.next_pod("asks").container
    assert container["image"] == "example.com/extra:2"
    assert container["resources"]["requests"] == {"cpu": "500m", "memory": "4Gi"}

    operator.create("typo", **MODULE, podTemplatePatches=["misspelt"])
    assert "nodeSelektor" in operator.reaches("typo", "RunFailed")["lastRun"]["message"]
    operator.create("gone", module={}, source={**from_git["source"], "revision": "nope"})
    assert (
        'no branch or tag "nope"' in operator.reaches("gone", "SourceUnavailable")["conditions"][0]["message"]
    )


def test_a_job_gets_argo_cds_credentials_only_from_a_listed_secret(operator, kube, from_git):
    for name in ("shared", "unlisted"):
        metadata = {"name": name, "labels": {"argocd.argoproj.io/secret-type": "repository"}}
        data = {"url": kube.sandbox.git_url, "username": "git", "password": name, "project": "default"}
        operator.admin.call(
            "POST", "/api/v1/namespaces/argocd/secrets", {"metadata": metadata, "stringData": data}
        )
    operator.create("private", **from_git)
    pod = operator.next_pod("private")
    assert json.loads(operator.secret(pod.job)["credentials.json"])["password"] == "shared"
    assert "shared" not in json.dumps(pod.manifest)
    for name in ("shared", "unlisted"):
        operator.admin.call("DELETE", f"/api/v1/namespaces/argocd/secrets/{name}")


@pytest.mark.parametrize(
    ("who", "verb", "resource", "namespace", "name", "allowed"),
    [
        ("controller", "get", "secrets", "argocd", "shared", True),
        ("controller", "get", "secrets", "argocd", "unlisted", False),
        ("controller", "get", "secrets", "scripted", "any", False),
        ("controller", "list", "secrets", "scripted", "", False),
        ("controller", "create", "jobs.batch", "scripted", "", True),
        ("controller", "create", "jobs.batch", "default", "", False),
        ("job", "get", "secrets", "argocd", "shared", False),
        ("job", "create", "jobs.batch", "scripted", "", False),
        ("job", "patch", f"{PLURAL}.{GROUP}", "scripted", "", False),
    ],
)
def test_rights(installed, who, verb, resource, namespace, name, allowed):
    account = f"{SYSTEM}:{NAME}" if who == "controller" else f"scripted:{ACCOUNT}"
    resource, _, group = resource.partition(".")
    asked = {"verb": verb, "group": group, "resource": resource, "namespace": namespace, "name": name}
    review = {"spec": {"user": f"system:serviceaccount:{account}", "resourceAttributes": asked}}
    answer = installed.admin.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
    assert answer["status"]["allowed"] is allowed


def test_a_job_writes_no_secret_but_outputs(installed):
    def send(method, name, **fields):
        path = f"{installed.core_path}/secrets" + (f"/{name}" if method == "PATCH" else "")
        metadata = {"name": name, "labels": {f"{GROUP}/stack": "any"}}
        return installed.admin.send(method, path, {"metadata": metadata, **fields}, token)

    token = installed.admin.token("scripted", ACCOUNT)
    installed.put("secrets", "theirs")
    assert send("POST", "outputs").ok
    assert "only the Secrets that hold" in send("PATCH", "theirs").text
    assert "only the Secrets that hold" in send("POST", "typed", type="example.com/other").text


@pytest.mark.parametrize(
    ("name", "spec", "message"),
    [
        ("a", {}, "give either cluster or module"),
        ("a", {"cluster": "dev"}, "give either source or module.source"),
        ("a", {**MODULE, "interval": "1s"}, "give at least 10s"),
        ("a", {**MODULE, "approvePlan": "yes"}, "spec.approvePlan"),
        ("a", {**MODULE, "dependsOn": ["other/a"]}, "spec.dependsOn[0]"),
        ("a", {**MODULE, "varsFrom": [{"secret": "s", "namespace": "argocd"}]}, "unknown field"),
        ("a", {**MODULE, "varsFrom": [{}]}, "give either configMap or secret"),
        ("a", {"module": {"source": "../up"}}, "spec.module.source"),
        ("a", {"module": {}, "source": {"repository": "file:///srv/repo"}}, "spec.source.repository"),
        (
            "a",
            {"module": {}, "source": {"repository": "https://me:pw@example.com/r"}},
            "spec.source.repository",
        ),
        ("a" * 64, MODULE, "at most 63 characters"),
    ],
)
def test_the_api_server_refuses_a_bad_spec(installed, name, spec, message):
    assert message in installed.submit(name, **spec).json()["message"]


def test_the_cluster_cannot_change_and_the_examples_are_valid(operator, from_git):
    operator.create("a" * 63, source=from_git["source"], cluster="dev")
    operator.next_pod("a" * 63)
    changed = operator.admin.send(
        "PATCH", f"{operator.stacks_path}/{'a' * 63}", {"spec": {"cluster": "prod"}}
    )
    assert "cluster cannot change" in changed.text
    for example in yaml.safe_load_all(EXAMPLES.read_text()):
        operator.create(example["metadata"]["name"], **example["spec"])
        operator.reaches(example["metadata"]["name"], "NotAllowed")


def test_argo_cd_holds_the_next_wave_until_the_stack_is_ready(operator, kube):
    def manifest(api_version, kind, name, wave, **fields):
        metadata = {"name": name, "annotations": {"argocd.argoproj.io/sync-wave": str(wave)}}
        return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})

    patch = yaml.safe_load(stacks("operator", "health-check"))
    operator.admin.call("PATCH", "/api/v1/namespaces/argocd/configmaps/argocd-cm", patch)
    files = {
        "waves/stack.json": manifest(f"{GROUP}/v1alpha1", "ClusterStack", "first", 0, spec=MODULE),
        "waves/app.json": manifest("v1", "ConfigMap", "second", 1),
    }
    push(kube.sandbox.git_url, files)
    spec = {
        "project": "default",
        "source": {"repoURL": kube.sandbox.git_url, "path": "waves"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": "scripted"},
        "syncPolicy": {"automated": {}},
    }
    apps = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications"
    operator.admin.call(
        "POST", apps, json.loads(manifest("argoproj.io/v1alpha1", "Application", "waves", 0, spec=spec))
    )

    operator.next_pod("first").report("pending", plan=PLAN)
    wait_for(lambda: operator.admin.call("GET", f"{apps}/waves")["status"]["health"]["status"] == "Suspended")
    assert operator.admin.data("configmaps", "scripted", "second") is None
    operator.edit("first", approvePlan=PLAN.id)
    operator.next_pod("first").report("changed")
    wait_for(lambda: operator.admin.data("configmaps", "scripted", "second") is not None, "the next wave")
    operator.admin.call("DELETE", f"{apps}/waves")


def test_deleting_the_crd_destroys_nothing(operator):
    """It comes last, since it takes the CRD away."""
    applied(operator, "kept", **MODULE, destroyOnDeletion=True)
    crd = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{PLURAL}.{GROUP}"
    operator.admin.call("DELETE", crd)
    assert "activeRun" not in operator.reaches("kept", "Uninstalling")
    operator.stop()
    operator.admin.call("PATCH", f"{operator.stacks_path}/kept", {"metadata": {"finalizers": []}})
    wait_for(lambda: operator.admin.call("GET", crd) is None, "the CRD to go")
    assert operator.jobs() == []
