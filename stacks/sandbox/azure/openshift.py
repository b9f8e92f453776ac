"""Make an API server look like OpenShift: its kinds, its first objects, and OLM's part for GitOps."""

import json
import os
import subprocess
import threading
import time
from typing import Any

from stacks.sandbox import kubernetes
from stacks.sandbox.azure.store import Resource, guid
from stacks.sandbox.home import Home
from stacks.sandbox.stand_ins import StandIn

HELM_VARIABLE = "STACKS_SANDBOX_HELM"

OPENSHIFT = StandIn(
    "openshift",
    "4.0.0",
    crds=(
        "argocds.argoproj.io/v1beta1/ArgoCD/Namespaced",
        "clusterautoscalers.autoscaling.openshift.io/v1/ClusterAutoscaler/Cluster",
        "clusterlogforwarders.observability.openshift.io/v1/ClusterLogForwarder/Namespaced",
        "clusterserviceversions.operators.coreos.com/v1alpha1/ClusterServiceVersion/Namespaced",
        "configs.imageregistry.operator.openshift.io/v1/Config/Cluster",
        "images.config.openshift.io/v1/Image/Cluster",
        "infrastructures.config.openshift.io/v1/Infrastructure/Cluster",
        "klusterletaddonconfigs.agent.open-cluster-management.io/v1/KlusterletAddonConfig/Namespaced",
        "machineautoscalers.autoscaling.openshift.io/v1beta1/MachineAutoscaler/Namespaced",
        "machinesets.machine.openshift.io/v1beta1/MachineSet/Namespaced",
        "managedclusters.cluster.open-cluster-management.io/v1/ManagedCluster/Cluster",
        "oauths.config.openshift.io/v1/OAuth/Cluster",
        "operatorgroups.operators.coreos.com/v1/OperatorGroup/Namespaced",
    ),
    ready=True,
)
_SUBSCRIPTIONS = "/apis/operators.coreos.com/v1alpha1/subscriptions"


def install(home: Home, cluster: Resource) -> None:
    name, properties = cluster["name"], cluster["properties"]
    workers = properties["workerProfiles"][0]
    subnet = workers["subnetId"].split("/")
    values = {
        "infrastructureName": f"{name.lower().replace('_', '-')[:21].rstrip('-')}-{guid(cluster['id'])[:5]}",
        "location": cluster["location"],
        "resourceGroup": properties["clusterProfile"]["resourceGroupId"].rpartition("/")[2],
        "network": {"resourceGroup": subnet[4], "vnet": subnet[8], "subnet": subnet[10]},
        "workers": workers,
    }
    _helm(home, name, OPENSHIFT.chart, "openshift-config", values)
    threading.Thread(target=_await_subscription, args=(home, name), daemon=True).start()


def _await_subscription(home: Home, name: str) -> None:
    while not (home.cluster(name) / "deleted").exists():
        found = json.loads(kubernetes.call(home, name, _SUBSCRIPTIONS) or "{}").get("items", ())
        if any(each["spec"]["name"] == "openshift-gitops-operator" for each in found):
            _helm(home, name, "argo-cd", "openshift-gitops", {})
            return
        time.sleep(1)


def _helm(home: Home, cluster: str, chart: str, namespace: str, values: dict[str, Any]) -> None:
    subprocess.run(
        [
            *(os.environ[HELM_VARIABLE], "upgrade", "--install", chart, chart, "--values=-"),
            f"--repo=http://{home.address('repositories')}/helm",
            f"--kubeconfig={home.cluster(cluster) / 'kubeconfig'}",
            *(f"--namespace={namespace}", "--create-namespace"),
        ],
        input=json.dumps(values).encode(),
        check=True,
    )
