"""Switching off an addon uninstalls its operators, under the real Argo CD. The test does OLM's part."""

import json

import pytest
import yaml

from components.parts import Addon, Chart
from stacks.sandbox.stand_ins import CHARTS
from tests.support.deployment import actions
from tests.support.paths import ROOT
from tests.support.sandbox import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.long]

NAMESPACE = "openshift-operators"
CSV = "ClusterServiceVersion"


def test_an_operator_goes_with_its_subscription_but_argo_cds_own_stays(deployment):
    kube, packages = deployment.kube, ("web-terminal", "openshift-gitops-operator")
    crd = (CHARTS / "openshift/crds/subscriptions.yaml").read_text()
    kube.apply(
        yaml.safe_load(crd),
        yaml.safe_load(crd.replace("subscriptions", "clusterserviceversions").replace("Subscription", CSV)),
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}},
    )
    kube.sandbox.up(charts={"gitops/charts/openshift-operators": ROOT / "gitops/charts/openshift-operators"})
    values = {"subscriptions": {each: {} for each in packages}}
    chart = Chart(
        "operators", NAMESPACE, kube.sandbox.git_url, "openshift-operators", "main", values, packaged=True
    )
    deployment.up(addons=[Addon("operators", {}, [chart])])
    wait_for(lambda: deployment.application("operators")["status"]["sync"]["status"] == "Synced")
    for each in (*packages, "anothers"):
        metadata = {"name": f"{each}.v1", "namespace": NAMESPACE}
        kube.apply({"apiVersion": "operators.coreos.com/v1alpha1", "kind": CSV, "metadata": metadata})
    for each in packages:
        status = json.dumps({"status": {"installedCSV": f"{each}.v1"}})
        kube.kubectl("patch", "subscription", each, "-n", NAMESPACE, "--type=merge", "-p", status)

    changes = actions(deployment.up())

    listed = {address.rpartition("/")[2]: action for address, action in changes.items() if CSV in address}
    assert listed == {"web-terminal.v1": "delete"}
    left = [each["metadata"]["name"] for each in kube.list(CSV, NAMESPACE)]
    assert left == ["anothers.v1", "openshift-gitops-operator.v1"]
