"""Ask every cluster's platform what is wrong with its settings, and compare the platforms' answers."""

from collections.abc import Iterator, Mapping

from bridge.errors import Problem, did_you_mean
from bridge.values import dotted
from components.platform import Platform
from gitops import path_problem
from stacks.config.graph import references_in_use
from stacks.config.model import ClusterConfig


def platform_problems(clusters: Mapping[str, ClusterConfig]) -> Iterator[Problem]:
    fleet = {name: cluster.platform for name, cluster in clusters.items()}
    holders: dict[object, str] = {}
    for name, platform in fleet.items():
        problems = [
            *platform.problems(fleet),
            *_taken_names(platform, holders),
            *_missing_facts(clusters[name], fleet),
        ]
        yield from (Problem(("clusters", name, *each.path), each.message) for each in problems)


def _taken_names(platform: Platform, holders: dict[object, str]) -> Iterator[Problem]:
    """`holders` has the setting that first led to each name, and gains this platform's."""
    for name in platform.unique_names():
        key = (platform.entry.sandbox, name.scope, name.what.lower())
        if key in holders:
            yield Problem(name.path, f"{name.what} is taken by {holders[key]}. {name.advice}".rstrip())
        holders.setdefault(key, dotted((platform.entry.name, *name.path)))


def _missing_facts(cluster: ClusterConfig, fleet: Mapping[str, Platform]) -> Iterator[Problem]:
    """References to what will not be handed over, such as the role of an addon that has none."""
    for at, reference in references_in_use(cluster):
        keys = tuple(map(str, reference.keys))
        owner, path = (keys[1], keys[2:]) if keys[0] == "clusters" and keys[1:] else (cluster.name, keys)
        for section, known in fleet[owner].handoff_keys().items() if owner in fleet else ():
            if path[: len(section)] != section or len(path) == len(section):
                continue
            asked = path[len(section)]
            # A key that no cluster has is reported with the other references.
            is_plausible = len(section) > 1 or not path_problem(f"{section[0]}.{asked}", addons={}, custom={})
            if asked not in known and is_plausible:
                advice = did_you_mean(asked, known) or f" It has {', '.join(sorted(known))}."
                yield Problem(at, f'{reference}: {section[-1]} hands over no "{asked}".{advice}')
