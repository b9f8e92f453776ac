"""What a change to a Kubernetes role or binding grants and revokes, however its rules are grouped."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any, NamedTuple

from stacks.manifests.objects import dig, maps

_GROUP = "rbac.authorization.k8s.io"


class Right(NamedTuple):
    group: str
    resource: str
    name: str
    verb: str

    def includes(self, other: "Right") -> bool:
        return all(ours in (theirs, "*") for ours, theirs in zip(self, other, strict=True))


@dataclass(frozen=True)
class Access:
    granted: tuple[str, ...] = ()
    """Each as `get, list on deployments.apps`."""
    revoked: tuple[str, ...] = ()
    widens: bool = False


def between(before: Mapping[str, Any] | None, after: Mapping[str, Any]) -> Access:
    """A new role grants nothing until it is bound, or aggregated into another."""
    if not str(after.get("apiVersion")).startswith(f"{_GROUP}/"):
        return Access()
    if after["kind"].endswith("Binding"):
        is_new = (each not in maps(dig(before, "subjects")) for each in maps(after.get("subjects")))
        return Access(widens=any(is_new) or dig(before, "roleRef") != after.get("roleRef"))
    is_aggregated = not _aggregation(after) <= _aggregation(before)
    if before is None:
        return Access(widens=is_aggregated)
    old, new = _rights(before), _rights(after)
    granted, revoked = _in_words(_beyond(new, old)), _in_words(_beyond(old, new))
    return Access(granted, revoked, is_aggregated or bool(granted))


def _aggregation(role: Mapping[str, Any] | None) -> set[str]:
    labels = (dig(role, "metadata", "labels") or {}).items()
    selectors = maps(dig(role, "aggregationRule", "clusterRoleSelectors"))
    return {*(f"{key}={value}" for key, value in labels if "aggregate-to" in key), *map(str, selectors)}


def _rights(role: Mapping[str, Any]) -> set[Right]:
    return {
        Right(*map(str, each))
        for rule in maps(role.get("rules"))
        for each in product(
            rule.get("apiGroups") or [""],
            rule.get("resources") or rule.get("nonResourceURLs") or (),
            rule.get("resourceNames") or ["*"],
            rule.get("verbs") or (),
        )
    }


def _beyond(rights: set[Right], others: set[Right]) -> Iterator[Right]:
    return (each for each in sorted(rights - others) if not any(other.includes(each) for other in others))


def _in_words(rights: Iterable[Right]) -> tuple[str, ...]:
    return tuple(
        f"{', '.join(each.verb for each in verbs)} on {resource}"
        + f".{group}" * bool(group)
        + f" named {name}" * (name != "*")
        for (group, resource, name), verbs in groupby(rights, key=lambda each: each[:3])
    )
