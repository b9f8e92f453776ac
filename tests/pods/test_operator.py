"""The operator as a user installs it: the image that the Dockerfile builds, the chart, and real pods.

Both namespaces enforce the `restricted` Pod Security Standard, and no pod can download anything.
"""

import json

import pytest
import requests
import yaml

from gitops import CHART_OF_CHARTS
from stacks.operator.resource import STACK_LABEL
from tests.pods.image import MIRROR, WITH_PROVIDERS
from tests.stacks.operator.harness import ACCOUNT, NAME, SYSTEM, Operator
from tests.stacks.operator.test_runs import SLOW
from tests.support.sandbox import push, wait_for

pytestmark = pytest.mark.slow

NAMESPACE, BUCKET, ADMIN = "infra", "state", "admin"
PARAMETER = """
variable "name" { type = string }
resource "aws_ssm_parameter" "this" {
  name  = var.name
  type  = "String"
  value = "from a pod"
}
output "arn" { value = aws_ssm_parameter.this.arn }
"""
AWS = {"aws": {"region": "us-west-2"}}


def mounting(claim, **more):
    """A patch that mounts the claim at /state."""
    container = {"name": "stacks", "volumeMounts": [{"name": "state", "mountPath": "/state"}]}
    volume = {"name": "state", "persistentVolumeClaim": {"claimName": claim}}
    return {"spec": {"containers": [container], "volumes": [volume], **more}}


@pytest.fixture(scope="module")
def operator(node, tmp_path_factory):
    kube = node.kube
    operator = Operator(kube, tmp_path_factory.mktemp("operator"), NAMESPACE)
    kube.client("s3", region="us-east-1").create_bucket(Bucket=BUCKET)
    container = {"name": "stacks", "envFrom": [{"secretRef": {"name": "cloud"}}]}
    grant = {
        "serviceAccounts": [ACCOUNT, ADMIN],
        "sources": [node.git_url],
        "images": [WITH_PROVIDERS],
        "podTemplate": {"spec": {"containers": [container]}},
        "podTemplatePatches": {
            "claim": mounting("claim", securityContext={"fsGroup": 65532}),
            "no-group": mounting("no-group"),
            # As on OpenShift, whose ids have no name in the image.
            "any-user": mounting("marks", securityContext={"runAsUser": 1000680000, "fsGroup": 1000680000}),
        },
        "state": f"s3://{BUCKET}/modules",
        "toolchain": {"providers": MIRROR},
    }
    operator.install(grant, pollInterval="2s", retryInterval="1h")
    aws = {name: value for name, value in kube.sandbox.variables().items() if name.startswith("AWS_")}
    del aws["AWS_CONFIG_FILE"]
    cloud = {**aws, "AWS_ENDPOINT_URL": node.aws_url, "PULUMI_CONFIG_PASSPHRASE": "test"}
    operator.put("secrets", "cloud", stringData=cloud)
    kube.kubectl("--namespace", SYSTEM, "rollout", "status", f"deployment/{NAME}", "--timeout=3m")
    return operator


def after_run(operator, name, previous=None):
    """The status that records the next run."""

    def recorded():
        status = operator.get(name)["status"]
        return status["lastRun"]["job"] != (previous and previous["lastRun"]["job"]) and status

    return wait_for(recorded, f"a run of {name}", 600)


def result(status):
    return status["lastRun"]["result"], status["lastRun"]["message"]


def selector(name):
    return f"--selector={STACK_LABEL}={name}"


def log_of(operator, name):
    """As the manual says to read it."""
    return operator.kube.kubectl("--namespace", NAMESPACE, "logs", "--tail=-1", selector(name))


def add_claim(node, operator, name):
    folder = node.add_volume(name)
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    operator.put("persistentvolumeclaims", name, spec={**spec, "volumeName": name})
    return folder


def push_project(node, name, state, cluster, files=None):
    """Returns the ClusterStack's keys that name its one cluster."""
    project = {
        "project": name,
        "state": state,
        "toolchain": {"providers": MIRROR},
        "clusters": {name: cluster},
    }
    commit = push(node.sandbox.git_url, {f"{name}/stacks.yaml": yaml.safe_dump(project), **(files or {})})
    return {"source": {"repository": node.git_url, "revision": commit, "path": name}, "cluster": name}


def apply_repeat_and_destroy(operator, name, stored_state, **spec):
    ssm, secret = operator.kube.client("ssm"), {"name": name}
    automatic = {"approvePlan": "auto", "destroyOnDeletion": True}
    operator.create(name, **spec, **automatic, image=WITH_PROVIDERS, writeOutputsToSecret=secret)
    first = after_run(operator, name)
    # The other is the handoff.
    assert result(first) == ("changed", "2 created."), log_of(operator, name)
    made = ssm.get_parameter(Name=name)["Parameter"]
    assert made["Value"] == "from a pod"
    outputs, state = operator.secret(name), json.loads(stored_state())
    assert outputs["arn" if "module" in spec else "parameter.arn"] == made["ARN"]
    assert "aws_ssm_parameter" in [each["type"] for each in state["resources"]]

    operator.run_now(name)
    assert result(after_run(operator, name, first)) == ("unchanged", "no changes."), log_of(operator, name)
    assert (ssm.get_parameter(Name=name)["Parameter"], operator.secret(name)) == (made, outputs)

    operator.delete(name)
    wait_for(lambda: operator.get(name) is None, "the teardown", 600)
    assert ssm.get_parameters(Names=[name])["InvalidParameters"] == [name]
    wait_for(lambda: not (operator.secret(name) or operator.jobs(name)), "the Secret and the Jobs to go")


def test_a_job_with_no_claim_keeps_its_state_in_s3(node, operator):
    def stored_state():
        key = f"modules/terraform/{NAMESPACE}.in-s3/in-s3/main.tfstate"
        return node.kube.client("s3", region="us-east-1").get_object(Bucket=BUCKET, Key=key)["Body"].read()

    commit = push(node.sandbox.git_url, {"parameter/main.tf": PARAMETER})
    source = {"repository": node.git_url, "revision": commit, "path": "parameter"}
    module = {"vars": {"name": "in-s3"}, "providers": AWS}
    apply_repeat_and_destroy(operator, "in-s3", stored_state, source=source, module=module)


def project_on_a_claim(node, name):
    modules = {"parameter": {"source": "./parameter", "vars": {"name": name}, "providers": AWS}}
    return push_project(
        node, name, "file:///state", {"modules": modules}, {f"{name}/parameter/main.tf": PARAMETER}
    )


def test_a_job_keeps_its_state_on_a_claim(node, operator):
    state = add_claim(node, operator, "claim") / "terraform/on-claim/on-claim/parameter.tfstate"
    spec = project_on_a_claim(node, "on-claim")
    apply_repeat_and_destroy(operator, "on-claim", state.read_text, **spec, podTemplatePatches=["claim"])


def test_a_job_says_why_it_cannot_write_to_a_claim(node, operator):
    add_claim(node, operator, "no-group")
    spec = project_on_a_claim(node, "no-group")
    operator.create(
        "no-group", **spec, image=WITH_PROVIDERS, approvePlan="auto", podTemplatePatches=["no-group"]
    )
    outcome, message = result(after_run(operator, "no-group"))
    assert outcome == "failed"
    assert "securityContext.fsGroup" in message
    operator.delete("no-group")


@pytest.fixture(scope="module")
def marks(node, operator):
    return add_claim(node, operator, "marks")


def delete_its_pod_in_mid_apply(node, operator, name, folder, *flags):
    folder.mkdir()
    commit = push(node.sandbox.git_url, {"slow/main.tf": SLOW})
    source = {"repository": node.git_url, "revision": commit, "path": "slow"}
    module = {"vars": {"folder": f"/state/{folder.name}"}}
    operator.create(name, source=source, module=module, approvePlan="auto", podTemplatePatches=["any-user"])
    wait_for((folder / "started").exists, "the apply", 600)
    node.kube.kubectl("--namespace", NAMESPACE, "delete", "pods", selector(name), "--wait=false", *flags)


def test_an_evicted_pod_finishes_what_is_in_flight(node, operator, marks):
    delete_its_pod_in_mid_apply(node, operator, "evicted", marks / "evicted")
    wait_for(lambda: "Stopping" in log_of(operator, "evicted"), "the signal to arrive")
    (marks / "evicted/go").touch()
    stopped = after_run(operator, "evicted")
    assert result(stopped)[0] == "failed"

    operator.run_now("evicted")
    assert result(after_run(operator, "evicted", stopped))[0] == "changed", log_of(operator, "evicted")
    assert (marks / "evicted/started").read_text() == "once\n"


def test_the_next_job_releases_the_locks_of_a_killed_pod(node, operator, marks):
    delete_its_pod_in_mid_apply(node, operator, "killed", marks / "killed", "--grace-period=1")
    killed = after_run(operator, "killed")
    assert "left no report" in result(killed)[1]
    keys = node.kube.client("s3", region="us-east-1").list_objects_v2(Bucket=BUCKET)["Contents"]
    assert any(each["Key"].endswith("killed/main.tfstate.tflock") for each in keys)

    (marks / "killed/go").touch()
    operator.run_now("killed")
    assert result(after_run(operator, "killed", killed))[0] == "changed", log_of(operator, "killed")


@pytest.fixture(scope="module")
def own_cluster(node, operator):
    """Argo CD, and an account with which a Job hands off to it."""
    node.kube.install_argocd()
    node.sandbox.push({"gitops/chart-of-charts": CHART_OF_CHARTS})
    operator.put("serviceaccounts", ADMIN)
    binding = ("--clusterrole=cluster-admin", f"--serviceaccount={NAMESPACE}:{ADMIN}")
    node.kube.kubectl("create", "clusterrolebinding", "jobs", *binding)

    def settings(**gitops):
        return {
            "kubernetes": {"kubeconfig": "~/.kube/in-cluster", "context": "in-cluster"},
            "gitops": {"install": False, "repo": node.sandbox.git_url, **gitops},
        }

    return settings


CHART = {
    "apps/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
    "apps/shop/templates/greeting.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: greeting}",
}


def test_a_job_renders_a_chart_and_hands_it_to_argo_cd(node, operator, own_cluster):
    cluster = {**own_cluster(), "apps": {"shop": {"path": "apps/shop"}}}
    spec = push_project(node, "shop", f"s3://{BUCKET}/shop", cluster, CHART)
    operator.create("shop", **spec, serviceAccountName=ADMIN)
    waiting = after_run(operator, "shop")
    assert result(waiting)[0] == "pending", result(waiting)
    assert "ConfigMap/shop/greeting" in log_of(operator, "shop")

    operator.edit("shop", approvePlan=waiting["pendingPlan"]["id"], destroyOnDeletion=True)
    assert result(after_run(operator, "shop", waiting))[0] == "changed", log_of(operator, "shop")
    wait_for(lambda: node.kube.get("configmap", "greeting", "shop"), "Argo CD to sync the app")
    operator.delete("shop")
    wait_for(lambda: operator.get("shop") is None, "the teardown", 600)
    assert node.kube.get("configmap", "greeting", "shop") is None


POLICY = """
package main
deny contains sprintf("%s is not welcome", [change.address]) if some change in input.changes
"""


def test_a_job_runs_the_policies(node, operator):
    cluster = {"policies": ["policy.rego"], "modules": {"data": {"source": "./data"}}}
    files = {"policed/policy.rego": POLICY, "policed/data/main.tf": 'resource "terraform_data" "this" {}'}
    operator.create(
        "policed",
        **push_project(node, "policed", f"s3://{BUCKET}/policed", cluster, files),
        approvePlan="auto",
    )
    assert "terraform_data.this is not welcome" in result(after_run(operator, "policed"))[1]
    operator.delete("policed")


# Which key it reads is known only from its Git generator, which needs Argo CD's repo server and Redis.
APPLICATION_SET = """
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: zones}
spec:
  goTemplate: true
  generators:
    - matrix:
        generators:
          - clusters: {}
          - git: {repoURL: "%s", revision: main, directories: [{path: guarded/web}]}
  template:
    metadata: {name: zones}
    spec:
      project: default
      source: {repoURL: "https://charts.example.com", chart: c, targetRevision: "1"}
      destination: {namespace: '{{ index .metadata.annotations (print "custom_" .path.basename) }}'}
"""
FLUX_KUSTOMIZATION = """
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: web, namespace: argocd}
spec:
  interval: 1h
  path: ./guarded/web
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild:
    substituteFrom: [{kind: ConfigMap, name: guarded-handoff}]
"""
WEB = "{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {tier: '${custom_tier}'}}"


def test_a_job_finds_who_reads_a_key_that_would_go(node, operator, own_cluster):
    """Kustomize, Argo CD and Flux each have a part in the answer."""
    files = {
        "guarded/consumers/set.yaml": APPLICATION_SET % node.sandbox.git_url,
        "guarded/consumers/flux.yaml": FLUX_KUSTOMIZATION,
        "guarded/consumers/kustomization.yaml": "{resources: [set.yaml], namePrefix: built-}",
        "guarded/web/web.yaml": WEB,
    }
    cluster, state = own_cluster(consumers=["consumers"]), f"s3://{BUCKET}/guarded"
    spec = push_project(node, "guarded", state, {**cluster, "handoff": {"web": "a", "tier": "b"}}, files)
    operator.create("guarded", **spec, serviceAccountName=ADMIN, approvePlan="auto")
    published = after_run(operator, "guarded")
    assert result(published)[0] == "changed", result(published)

    operator.edit("guarded", **push_project(node, "guarded", state, cluster))
    outcome, message = result(after_run(operator, "guarded", published))
    assert outcome == "failed"
    assert "custom_web, read by ApplicationSet built-zones" in message
    assert "custom_tier, read by Kustomization web" in message
    operator.delete("guarded")


def test_the_controller_serves_its_metrics_and_has_never_restarted(node, operator):
    """It comes last, to cover what the others had it do."""
    address = node.kube.get("service", f"{NAME}-metrics", SYSTEM)["spec"]["clusterIP"]
    with requests.Session() as session:
        session.trust_env = False
        assert "stacks_jobs_active" in session.get(f"http://{address}:8080/metrics", timeout=60).text
    (pod,) = node.kube.list("pods", SYSTEM)
    assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
    assert "Traceback" not in node.kube.kubectl("--namespace", SYSTEM, "logs", f"deployment/{NAME}")
