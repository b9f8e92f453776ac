"""A cluster without its faulty keys, so that one run can report the mistakes in the rest of it too."""

import re
from dataclasses import dataclass
from typing import Any

from bridge.errors import Problem
from bridge.values import Keys
from stacks.config import explain
from stacks.config.model import ClusterConfig
from stacks.config.platforms import PLATFORM_SECTIONS

_NO_SUCH_NAME = re.compile(r'no [a-z ]+ named "')


@dataclass(frozen=True)
class PartialConfig:
    cluster: ClusterConfig
    dropped: list[Keys]

    def may_cause(self, problem: Problem) -> bool:
        """Whether a problem, at any cluster's keys, may be only the echo of a key that was dropped."""
        cluster, *inside = problem.path[1:]
        if any(f'"{keys[-1]}"' in problem.message for keys in self.dropped):
            return True
        if cluster != self.cluster.name:
            return self.cluster.name in re.findall(r"[\w-]+", problem.message)
        if _NO_SUCH_NAME.search(problem.message):
            return False  # A name that does not exist is wrong whatever else is.
        # Nearly every rule depends on the cloud's section; others depend on their own entry.
        scopes = [() if keys[0] in (*PLATFORM_SECTIONS, "sandbox") else keys[:2] for keys in self.dropped]
        return any(tuple(inside[: len(scope)]) == scope[: len(inside)] for scope in scopes)


def partial_config(values: dict[str, Any]) -> PartialConfig | None:
    """Drop the keys that have mistakes from `values` until the rest is valid. None if that never is."""
    dropped: list[Keys] = []
    while True:
        cluster, problems = explain.validate(ClusterConfig, values)
        if cluster:
            return PartialConfig(cluster, dropped)
        before = len(dropped)
        dropped += filter(None, (_drop(values, keys) for keys in {keys for keys, _ in problems}))
        if len(dropped) == before or ("name",) in dropped or ("id",) in dropped:
            return None


def _drop(values: Any, keys: Keys) -> Keys:
    """Remove the deepest entry of a map that is on the way to these keys, and say which that was."""
    if not keys or not isinstance(values, dict) or keys[0] not in values:
        return ()
    deeper = _drop(values[keys[0]], keys[1:])
    if not deeper:
        del values[keys[0]]
    return (keys[0], *deeper)
