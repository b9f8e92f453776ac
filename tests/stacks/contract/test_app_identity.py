"""What `check` and `render` make of the team's own apps, as the folders in the checkout have them."""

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
    apps = {name: {} for name in ("sound", "none", "bare", "unused", "plain", "other", "copied")}

    found = findings(project, {"aws": AWS}, apps | {"associated": {"aws": {"identity": "podIdentity"}}})

    assert found.keys() == {"none", "bare", "unused", "other", "copied"}
    assert "makes no service account none/none" in found["none"]
    assert "does not give the service account bare the annotations" in found["bare"]
    assert found["unused"].endswith("run as default.")
    assert found["other"].endswith("run as someone.")
    assert "their own eks.amazonaws.com/role-arn" in found["copied"]


def test_on_azure_a_chart_is_given_the_pods_label_and_plain_manifests_must_have_it(project):
    write_chart(project, "apps/chart")
    project.write("apps/plain/pod.yaml", POD % "plain")
    found = findings(project, {"azure": AZURE}, {"chart": {}, "plain": {}})
    assert found == {"plain": 'a pod that runs as plain needs the label azure.workload.identity/use: "true".'}
