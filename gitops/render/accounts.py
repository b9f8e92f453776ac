"""Render the service accounts of apps that are not charts, and so cannot take an identity as a value."""

from gitops.spec import HandoffSpec, Manifest


def objects(handoff: HandoffSpec) -> list[Manifest]:
    return [
        handoff.manifest(
            "v1",
            "ServiceAccount",
            each.account["name"],
            {"namespace": each.namespace, "annotations": dict(each.account["annotations"]) or None},
        )
        for each in handoff.releases
        if each.account
    ]
