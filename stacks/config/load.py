"""From stacks.yaml and what it includes, to every cluster's merged and checked settings."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError, Problem, did_you_mean
from bridge.terraform.store import StateStore
from bridge.values import Keys
from stacks.config import checks, explain, graph, paths, platforms, references
from stacks.config.document import Node
from stacks.config.errors import ConfigError, Mistake
from stacks.config.layers import Layers
from stacks.config.merge import merge
from stacks.config.model import ClusterConfig, ProjectFile, Toolchain
from stacks.config.partial import PartialConfig, partial_config
from stacks.config.references import Reference

FILE_NAME = "stacks.yaml"
EARLY_PATHS = (
    *(("cluster", key) for key in ("name", "id", "environment", "labels")),
    *platforms.EARLY_PATHS,
)
"""References that the file itself can answer, so that any key may use them."""


@dataclass(frozen=True)
class Config:
    file: Path
    project: str
    state: StateStore
    toolchain: Toolchain
    clusters: Mapping[str, ClusterConfig]
    merged: Node
    """The clusters as they were written, for the places of later problems."""

    @property
    def dir(self) -> Path:
        return self.file.parent

    @property
    def files(self) -> set[Path]:
        """Those from which the clusters have a setting."""
        nodes = [self.merged]
        for node in nodes:
            if isinstance(node.value, dict | list):
                nodes += node.value.values() if isinstance(node.value, dict) else node.value
        return {self.file, *(each.place.file for each in nodes)}

    @cached_property
    def order(self) -> graph.Graph:
        return {name: graph.upstream_of(cluster) for name, cluster in self.clusters.items()}

    def state_of(self, cluster: ClusterConfig) -> StateStore:
        return cluster.state or self.state

    def select(self, names: Sequence[str] = (), labels: Sequence[str] = ()) -> list[ClusterConfig]:
        """The named clusters, or all, that have every `KEY=VALUE` label; in dependency order."""
        for name in names:
            if name not in self.clusters:
                raise BridgeError(f'There is no cluster named "{name}".{did_you_mean(name, self.clusters)}')
        if malformed := [each for each in labels if "=" not in each]:
            raise BridgeError(f'A label is KEY=VALUE, and "{malformed[0]}" is not.')
        wanted = {tuple(each.split("=", 1)) for each in labels}
        chosen = [
            cluster
            for cluster in map(self.clusters.__getitem__, graph.in_order(self.order))
            if cluster.name in (names or self.clusters)
            and wanted <= {"environment": cluster.environment, **cluster.labels}.items()
        ]
        if labels and not chosen:
            raise BridgeError(f"No cluster has the labels {', '.join(labels)}.")
        return chosen

    def refuse(self, problems: Iterable[Problem]) -> None:
        """Raise if there are any. Their paths start with `clusters`."""
        if mistakes := [_locate(self.merged, each.path, each) for each in problems]:
            raise ConfigError(mistakes)


class NoProject(BridgeError):
    """There is no stacks.yaml."""


def find_file(start: Path) -> Path:
    """stacks.yaml in this folder, or in the nearest one above."""
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).exists():
            return folder / FILE_NAME
    raise NoProject(
        f"There is no {FILE_NAME} here or above. Name one with -f, or start one with `stacks init`."
    )


def load(file: Path | None = None, environ: Mapping[str, str] = os.environ) -> Config:
    file = (file or find_file(Path.cwd())).resolve()
    return _Loader(file / FILE_NAME if file.is_dir() else file, environ).load()


def _locate(root: Node, keys: Keys, problem: Problem, prefix: Keys = ()) -> Mistake:
    # A key that should not be there is named by the message, and not by the path as well.
    is_stray = (
        problem.path
        and problem.message.startswith("no ")
        and f' named "{problem.path[-1]}"' in problem.message
    )
    path = problem.path[:-1] if is_stray else problem.path
    return Mistake(root.nearest(keys).place, (*prefix, *path), problem.message)


class _Loader:
    def __init__(self, file: Path, environ: Mapping[str, str]) -> None:
        self._file, self._environ = file, environ
        self._mistakes: list[Mistake] = []
        self._partial: list[PartialConfig] = []

    def load(self) -> Config:
        layers = Layers(self._file, self._mistakes)
        own = merge(None, layers.rest, ProjectFile)
        settings = self._validate(ProjectFile, self._resolve(own, (), (), {}), own, ())
        merged = layers.clusters()
        clusters = {name: cluster for name, node in merged.items() if (cluster := self._cluster(name, node))}
        tree = Node({"clusters": Node(merged, own.place)}, own.place)
        for problem in checks.fleet_problems(clusters, set(merged)):
            if not any(each.may_cause(problem) for each in self._partial):
                self._mistakes.append(_locate(tree, problem.path, problem))
        if self._mistakes or settings is None:
            raise ConfigError(self._mistakes)
        return Config(self._file, settings.project, settings.state, settings.toolchain, clusters, tree)

    def _cluster(self, name: str, node: Node) -> ClusterConfig | None:
        at = ("clusters", name)
        if "name" in node.value:
            self._mistakes.append(
                Mistake(node.value["name"].place, at, 'unknown key "name". Did you mean "id"?')
            )
        node = Node({"id": Node(name, node.place), **node.value, "name": Node(name, node.place)}, node.place)
        values = self._resolve(node, (), at, self._early_values(node, at))
        if cluster := self._validate(ClusterConfig, values, node, at):
            return cluster
        if rest := partial_config(values):
            self._partial.append(rest)
        return rest.cluster if rest else None

    def _early_values(self, cluster: Node, at: Keys) -> dict[Keys, Any]:
        early: dict[Keys, Any] = {}
        for section, key in EARLY_PATHS:
            parent = cluster if section == "cluster" else cluster.child(section)
            if parent and (found := parent.child(key)):
                value = self._resolve(found, (key,) if parent is cluster else (section, key), at, early)
                early[section, key] = value if isinstance(value, dict | references.Template) else str(value)
        return early

    def _validate(
        self, model: type[explain.Model], values: Any, node: Node, at: Keys
    ) -> explain.Model | None:
        settings, problems = explain.validate(model, values)
        if problems:
            # A value whose reference could not be read has been reported.
            reported = {each.keys for each in self._mistakes if "${{" in each.message}
            located = (_locate(node, keys, problem, at) for keys, problem in problems)
            self._mistakes += [each for each in located if each.keys not in reported]
        return settings

    def _resolve(self, node: Node, keys: Keys, prefix: Keys, early: Mapping[Keys, Any]) -> Any:
        """The node's value, with its paths rebased and its references answered or made Templates."""
        value = node.value
        if isinstance(value, dict):
            return {key: self._resolve(child, (*keys, key), prefix, early) for key, child in value.items()}
        if isinstance(value, list):
            return [self._resolve(child, (*keys, index), prefix, early) for index, child in enumerate(value)]
        if not isinstance(value, str):
            return value
        try:
            if "${{" in value:
                _refuse_in_command(value, keys)
                value = references.parse(value, lambda reference: self._known(reference, early))
        except ValueError as error:
            self._mistakes.append(Mistake(node.place, (*prefix, *keys), str(error)))
        return (
            paths.rebase(value, keys, node.place.file.parent, self._file.parent)
            if isinstance(value, str)
            else value
        )

    def _known(self, reference: Reference, early: Mapping[Keys, Any]) -> Any:
        keys = reference.keys
        if keys[0] == "env":
            if len(keys) != 2 or keys[1] not in self._environ:
                raise ValueError(f"{reference}: that environment variable is not set.")
            return self._environ[str(keys[1])]
        value = early.get(keys[:2], reference)
        if isinstance(value, dict) and len(keys) == 3:
            value = value.get(keys[2], reference)
        return reference if any(references.templates_in(value)) else value


def _refuse_in_command(text: str, keys: Keys) -> None:
    if paths.is_command(keys) and "${{" in text.replace("$${{", ""):
        raise ValueError("a value is never pasted into a command. Put the reference in the hook's `env`.")
