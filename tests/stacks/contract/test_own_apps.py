"""What `check` and `render` make of the team's own apps, as the folders in the checkout have them."""

import json

import pytest

from tests.support.apps import ACCOUNT, WORKLOAD, write_chart

pytestmark = pytest.mark.slow

AWS = {"region": "us-west-2", "network": {"cidr": "10.0.0.0/16"}, "eks": {}}
AZURE = {"tenantId": "11111111-1111-4111-8111-111111111111", "aks": {"existing": "a", "resourceGroup": "a"}}
AZURE["subscriptionId"] = AZURE["tenantId"]
POD = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: %s, containers: [{}]}}"


def findings(project, cloud, apps):
    section = next(iter(cloud))
    apps = {name: {"path": f"apps/{name}", section: {}} | each for name, each in apps.items()}
    project.configure({"dev": {**cloud, "gitops": {"repo": "https://git.example.com/p.git"}, "apps": apps}})
    found = project.run("check", "--json", status=1).cluster()["findings"]
    return {each["key"].split(".")[1]: each["message"] for each in found}


def test_a_role_that_would_not_reach_the_pods_is_found(project):
    write_chart(project, "apps/sound")
    write_chart(project, "apps/none", account="")
    write_chart(project, "apps/bare", account=ACCOUNT.replace("{{ toJson .annotations }}", "{}"))
    write_chart(project, "apps/associated", account=ACCOUNT.replace("{{ toJson .annotations }}", "{}"))
    write_chart(project, "apps/unused", workload=WORKLOAD.replace("serviceAccountName", "hostname"))
    project.write("apps/plain/pod.yaml", POD % "plain")
    project.write("apps/other/kustomization.yaml", "resources: [../base]")
    project.write("apps/base/kustomization.yaml", "resources: [pod.yaml]")
    project.write("apps/base/pod.yaml", POD % "someone")
    own = "{name: copied, annotations: {eks.amazonaws.com/role-arn: by-hand}}"
    project.write("apps/copied/account.yaml", f"{{apiVersion: v1, kind: ServiceAccount, metadata: {own}}}")
    project.write("apps/elsewhere/kustomization.yaml", "{namespace: staging, resources: [pod.yaml]}")
    project.write("apps/elsewhere/pod.yaml", POD % "elsewhere")
    apps = {name: {} for name in ("sound", "elsewhere", "none", "bare", "unused", "plain", "other", "copied")}

    found = findings(project, {"aws": AWS}, apps | {"associated": {"aws": {"identity": "podIdentity"}}})

    assert found.keys() == {"none", "bare", "unused", "other", "copied", "elsewhere"}
    assert found["elsewhere"].endswith("elsewhere/elsewhere, but its pods run as staging/elsewhere.")
    assert "makes no service account none/none" in found["none"]
    assert "does not give the service account bare the annotations" in found["bare"]
    assert found["unused"].endswith("run as unused/default.")
    assert found["other"].endswith("run as other/someone.")
    assert "their own eks.amazonaws.com/role-arn" in found["copied"]


def test_on_azure_a_chart_is_given_the_pods_label_and_plain_manifests_must_have_it(project):
    write_chart(project, "apps/chart")
    project.write("apps/plain/pod.yaml", POD % "plain")
    found = findings(project, {"azure": AZURE}, {"chart": {}, "plain": {}})
    assert found == {
        "plain": 'a pod that runs as plain/plain needs the label azure.workload.identity/use: "true".'
    }


def reader(name, key=None, **more):
    source = {"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": name, "key": key, **more}}}]}
    container = source if key else {"envFrom": [{"configMapRef": {"name": name, **more}}]}
    return json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [container]}}
    )


def configure(project, apps):
    apps = {name: {"path": f"apps/{name}"} | each for name, each in apps.items()}
    project.configure(
        {"dev": {"aws": AWS, "gitops": {"repo": "https://git.example.com/p.git"}, "apps": apps}}
    )


def test_a_pod_that_could_not_read_its_config_map_is_found(project):
    for name, text in {
        "sound": reader("sound-handoff", "aws_region"),
        "optional": reader("optional-handoff", optional=True),
        "none": reader("none-handoff"),
        "renamed": reader("renamed-handoff"),
        "typo": reader("typo-handoff", "QUEUE_ULR"),
    }.items():
        project.write(f"apps/{name}/pod.yaml", text)
    given = {"values": {"QUEUE_URL": "a"}, "handoff": ["aws.region"]}
    configure(
        project,
        {"sound": given, "optional": {}, "none": {}, "typo": given, "renamed": given | {"movedFrom": "old"}},
    )

    found = {
        each["key"]: each["message"]
        for each in project.run("check", "--json", status=1).cluster()["findings"]
    }

    assert found.keys() == {"none-handoff", "renamed-handoff", "QUEUE_ULR"}
    assert found["renamed-handoff"].endswith("first name: old-handoff.")
    assert found["QUEUE_ULR"].endswith('Did you mean "QUEUE_URL"?')


def test_settings_that_do_not_fit_the_folder_are_refused_before_anything_runs(project):
    write_chart(project, "apps/chart")
    project.write("apps/plain/pod.yaml", POD % "plain")
    overlaid = {"path": "apps/chart", "kustomize": {"images": ["a=b"]}}
    configure(
        project, {"chart": {"type": "directory"}, "overlaid": overlaid, "plain": {"values": {"db url": 1}}}
    )
    found = project.run("validate", "--json", status=1).json["errors"]
    assert [each["path"][3:] for each in found] == [
        ["chart", "type"],
        ["overlaid", "kustomize"],
        ["plain", "values", "db url"],
    ]
    assert "these values become a ConfigMap" in project.run("render", status=1).stderr
