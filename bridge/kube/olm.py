"""Uninstall an app's operators with it. `ownership` calls this, and `durable` lists them in the plan.

OLM keeps an operator running when its Subscription goes, and then cannot resolve a new Subscription to it.
"""

from collections.abc import Iterable, Iterator

from bridge.kube.api import Api, Manifest, Ref, WritingApi

_OLM = "operators.coreos.com"
_ENGINE = "openshift-gitops-operator"
"""Argo CD's own operator, which no drain removes."""


def operators(api: Api, objects: Iterable[Ref]) -> Iterator[tuple[Manifest, Manifest]]:
    """Each Subscription among the objects, with the ClusterServiceVersion that it has installed."""
    for ref in objects:
        if ref.kind != "Subscription" or not ref.api_version.startswith(f"{_OLM}/"):
            continue
        subscription = api.get(ref)
        if subscription is None or subscription["spec"]["name"] == _ENGINE:
            continue
        status = subscription.get("status") or {}
        # They differ during an upgrade.
        for name in sorted({status[key] for key in ("installedCSV", "currentCSV") if status.get(key)}):
            if version := api.get(ref._replace(kind="ClusterServiceVersion", name=name)):
                yield subscription, version


def tie_to_subscriptions(api: WritingApi, objects: Iterable[Ref]) -> None:
    """Then Kubernetes deletes each operator with its Subscription, even if this run ends first."""
    for subscription, version in operators(api, objects):
        owner = {key: subscription[key] for key in ("apiVersion", "kind")}
        owner |= {key: subscription["metadata"][key] for key in ("name", "uid")}
        others = [e for e in version["metadata"].get("ownerReferences", ()) if e["uid"] != owner["uid"]]
        # Blocking, so that the app is not gone, and cannot be added again, before its operator is.
        owners = [*others, {**owner, "blockOwnerDeletion": True}]
        api.patch(Ref.of(version), {"metadata": {"ownerReferences": owners}})
