"""Render the service accounts of apps that are not charts, and so cannot take an identity as a value."""

from gitops.spec import HandoffSpec, Manifest

# The app's manifests may declare the account too. If they stop doing so, its pods still need it.
_KEPT = {
    "argocd.argoproj.io/sync-options": "Prune=false",
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
}


def objects(handoff: HandoffSpec) -> list[Manifest]:
    return [
        handoff.manifest(
            "v1",
            "ServiceAccount",
            each.account["name"],
            {"namespace": each.namespace, "annotations": {**each.account["annotations"], **_KEPT}},
        )
        for each in handoff.releases
        if each.account
    ]
