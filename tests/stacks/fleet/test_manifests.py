"""The apps' objects in a plan: in its id, under policies, in a pull request, and against a real Argo CD."""

import pytest
import yaml

from tests.support.programs import commit, git
from tests.support.sandbox import Kube, wait_for

pytestmark = pytest.mark.slow

SHOP = """
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  size: {{ quote .Values.size }}
  account: {{ quote .Values.account }}
  release: {{ .Release.Namespace }} {{ .Release.Service }} {{ .Capabilities.KubeVersion.Version }}
  served: {{ .Capabilities.APIVersions.Has "argoproj.io/v1alpha1/Application" | quote }}
  absent: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}
{{- if .Values.extras }}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: backup}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ b64enc "hunter2" }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: smoke, annotations: {helm.sh/hook: test}}}
"""
ADMIN = """
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: shop-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: shop}]
"""
UNKNOWN_SIZE = """
variable "size" { type = string }
resource "terraform_data" "this" { input = var.size }
output "size" { value = terraform_data.this.output }
"""
POLICY = """
package main

deny contains sprintf("%s goes", [change.address]) if {
    some change in input.changes
    change.action == "delete"
}

deny contains "cluster-admin" if {
    some object in input.manifests
    object.manifest.roleRef.name == "cluster-admin"
}
"""


def configure(project, values, **settings):
    project.configure(
        {"dev": {"apps": {"shop": {"path": "apps/shop", "values": values}}, **settings}, "other": {}}
    )


@pytest.fixture
def shop(project):
    project.write("apps/shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
    project.write("apps/shop/templates/shop.yaml", SHOP)
    return project


def objects(ran):
    return {
        (each["kind"], each["namespace"], each["name"]): each["action"]
        for each in ran.cluster("dev")["manifests"]
    }


def test_an_edited_template_from_its_pull_request_to_its_approval(shop):
    settings = {"gitops": {"repo": "https://git.example.com/platform.git"}, "approvePlan": None}
    configure(shop, {"extras": True}, **settings)
    assert "+ ServiceAccount/shop/backup" in shop.run("up", "--yes").stdout
    base = commit(shop.path)

    shop.write("apps/shop/templates/admin.yaml", ADMIN)
    shop.write("apps/shop/templates/shop.yaml", SHOP.replace("name: backup", "name: restore"))
    planned = shop.run("preview", "--changed-since", base, "--json", "--detailed-exitcode", status=2)
    assert list(planned.json["clusters"]) == ["dev"]
    assert objects(planned) == {
        ("ClusterRoleBinding", None, "shop-admin"): "create",
        ("ServiceAccount", "shop", "backup"): "delete",
        ("ServiceAccount", "shop", "restore"): "create",
    }
    assert ("handoff", "app.shop/ServiceAccount/shop/backup", "delete") in planned.changes()
    comment = shop.run("preview", "dev", "--format=markdown", "--html=plan.html").stdout
    for form in (comment, (shop.path / "plan.html").read_text()):
        assert all(
            each in form for each in ("shop-admin  (WIDENS)", "name: cluster-admin", "backup  (DELETE)")
        )

    commit(shop.path)
    plan_id = planned.cluster()["planId"]
    assert shop.run("up", "--json", status=2).cluster("dev")["planId"] == plan_id
    assert shop.run("up", "--json", "--approve", plan_id).cluster("dev")["status"] == "changed"
    assert shop.run("preview", "--json").cluster("dev") == {
        "status": "unchanged",
        "planId": None,
        "changes": [],
        "manifests": [],
        "notRendered": [],
    }

    shop.write("apps/shop/templates/admin.yaml", '{{ fail "a typo" }}')
    broken = shop.run("preview", "dev").stdout
    assert "dev: would change" in broken
    assert "a typo" in broken
    assert "a typo" in shop.run("render", status=1).stderr

    shop.run("up", "dev", "--yes")
    assert shop.run("preview", "dev", "--json").cluster()["notRendered"]
    (shop.path / "apps/shop/templates/admin.yaml").unlink()
    assert objects(shop.run("preview", "dev", "--json")) == {
        ("ClusterRoleBinding", None, "shop-admin"): "delete"
    }


@pytest.mark.thorough
def test_an_unknown_value_that_turns_out_to_delete_is_not_published(shop):
    def configure_with(trigger):
        modules = {"m": {"source": "./m", "vars": {"size": trigger}}}
        configure(shop, {"size": "${{ modules.m.size }}"}, modules=modules, approvePlan=None)

    shop.write("m/main.tf", UNKNOWN_SIZE)
    shop.write(
        "apps/shop/templates/shop.yaml", SHOP.replace("if .Values.extras", 'if ne .Values.size "none"')
    )
    configure_with("big")
    shop.run("up", "dev", "--yes")
    configure_with("none")
    planned = shop.run("preview", "dev", "--json").cluster()
    assert planned["provisional"] == {"shop": ["size"]}

    refused = shop.run("up", "dev", "--approve", planned["planId"], status=1).stderr

    assert "delete ServiceAccount/shop/backup" in refused
    assert "size: big" in (shop.path / "gitops/values/dev.yaml").read_text()


@pytest.mark.thorough
def test_policies_see_the_objects_although_only_a_file_was_edited(shop):
    shop.write("policy/main.rego", POLICY)
    configure(shop, {"extras": True}, policies=["policy"])
    shop.run("up")
    shop.write("apps/shop/templates/shop.yaml", ADMIN)

    denied = shop.run("up", status=1).stderr

    assert "- app.shop/ServiceAccount/shop/backup goes" in denied
    assert "- cluster-admin" in denied


@pytest.mark.thorough
def test_without_a_kept_copy_the_branch_is_compared_with_or_nothing_is_claimed(shop):
    """As for a cluster that an earlier release deployed."""
    configure(shop, {})
    shop.run("up")
    next(shop.path.rglob(".app-files.zip")).unlink()
    (unseen,) = shop.run("preview", "--json").cluster("dev")["notRendered"]
    assert "kept a copy" in unseen["reason"]

    commit(shop.path)
    shop.write("apps/shop/templates/admin.yaml", ADMIN)
    assert list(objects(shop.run("preview", "--json")).values()) == ["create"]


def within(ours, live):
    """The API server adds defaults, and Argo CD its marks."""
    if isinstance(ours, dict):
        return all(within(each, live.get(key)) for key, each in ours.items())
    return ours == live or ours == "(sensitive)"


def test_what_render_prints_is_what_argo_cd_applies(shop):
    sandbox = {"sandbox": True, "kubernetes": {}, "addons": {"metricsServer": True}}
    configure(shop, {"size": 1, "account": "012345678901", "extras": True}, **sandbox)
    shop.run("up", "dev", "--wait")
    kube = Kube(shop.sandbox, "dev")

    def assert_that_they_agree():
        printed = shop.run("render", "dev").stdout
        assert "hunter2" not in printed and "aHVudGVyMg" not in printed
        rendered = {
            (e["kind"], e["metadata"].get("namespace"), e["metadata"]["name"]): e
            for e in yaml.safe_load_all(printed)
        }
        applications = (
            kube.get("application", f"dev-{each}", "argocd") for each in ("shop", "metrics-server")
        )
        synced = (
            one
            for each in applications
            for one in each["status"]["resources"]
            if not one.get("requiresPruning")
        )
        assert rendered.keys() == {(each["kind"], each.get("namespace"), each["name"]) for each in synced}
        for (kind, namespace, name), manifest in rendered.items():
            assert within(manifest, kube.get(kind, name, namespace or "default")), manifest

    assert_that_they_agree()

    served = git(shop.path, "ls-remote", shop.sandbox.git_url)
    shop.write("apps/shop/templates/admin.yaml", ADMIN)
    configure(shop, {"size": 2, "account": "012345678901"}, **sandbox)
    assert objects(shop.run("preview", "dev", "--json")) == {
        ("ClusterRoleBinding", None, "shop-admin"): "create",
        ("ConfigMap", "shop", "shop"): "update",
        ("PersistentVolumeClaim", "shop", "data"): "forget",
        ("ServiceAccount", "shop", "backup"): "delete",
    }
    assert git(shop.path, "ls-remote", shop.sandbox.git_url) == served

    shop.run("up", "dev", "--wait")
    wait_for(
        lambda: (
            kube.get("clusterrolebinding", "shop-admin") and not kube.get("serviceaccount", "backup", "shop")
        )
    )
    assert kube.get("persistentvolumeclaim", "data", "shop")
    shop.run("up", "dev", "--wait")
    assert_that_they_agree()
