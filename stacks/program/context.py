"""What a cluster's program is given besides its settings: other clusters' outputs, and the run's options."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.run import RunOptions
from stacks.config.model import ClusterConfig


@dataclass(frozen=True)
class SandboxRepositories:
    git_url: str
    chart_repo_url: str


@dataclass(frozen=True)
class ProgramContext:
    project: str
    project_dir: Path
    clusters: Mapping[str, ClusterConfig]
    """Every cluster in stacks.yaml, by name, with its references unresolved."""
    stack_output: Callable[[str, str], Any]
    """Given an upstream cluster's name and one of its stack outputs: a pulumi.Output of that value.

    In a preview it is the planned value, or unknown.
    """
    options: RunOptions
    environ: Mapping[str, str] = field(default_factory=dict)
    """With the cluster's credentials."""
    sandbox: SandboxRepositories | None = None
    """Set for a sandbox cluster."""
    chart_versions: Mapping[str, str] = field(default_factory=dict)
    """From stacks.lock, by addon."""
    published_keys: Callable[[], Collection[str] | None] = lambda: None
    """What consumers can read of the handoff that is published now, if that can be told."""
    warn: Callable[[str], None] = lambda text: None
    """Shows a warning that a component has logged, where Pulumi's own display is not shown."""
