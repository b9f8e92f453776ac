"""The error for a run that reaches another account, subscription or cluster than the recorded one.

`gate.world` raises it for modules, and `kube.identity` for clusters.
"""

from bridge.errors import Refused
from bridge.gate.record import Place

NEW_WORLD = "If the resources have really moved or gone, pass --accept-new-world."
_KINDS = {"aws": "AWS account", "azurerm": "Azure subscription"}


def another_place(provider: str, subject: str, was: Place, now: Place) -> Refused:
    def named(place: Place) -> str:
        return place.id if place.name in ("", place.id) else f"{place.name} ({place.id})"

    kind = _KINDS.get(provider.partition(".")[0], "Kubernetes cluster")
    return Refused(
        f"{subject} in the {kind} {named(was)}, but this run reaches {named(now)}. "
        f"Check the credentials and the settings that lead there. {NEW_WORLD}"
    )
