"""Run conftest over a cluster's plan and handoff. It is given no sensitive value, so it can print none."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.toolchain import Package, Tool, require
from stacks.config import ClusterConfig
from stacks.fleet.results import POLICIES, Outcome, change_as_json
from stacks.manifests.changes import ManifestChanges

CONFTEST = Tool("conftest", Package("conftest", "0.68.0"))


def judged(project_dir: Path, cluster: ClusterConfig, planned: Outcome, *, destroy: bool = False) -> Outcome:
    """A denied plan keeps its outputs, so that a preview goes on to the clusters that depend on it."""
    if not cluster.policies or planned.status != "changed":
        return planned
    results = _conftest(
        [project_dir / Path(each).expanduser() for each in cluster.policies],
        document(cluster, planned) | {"destroy": destroy},
    )
    denials, warnings = (
        sorted({found["msg"] for each in results for found in each.get(kind) or ()})
        for kind in ("failures", "warnings")
    )
    warnings = [*planned.warnings, *warnings]
    if not denials:
        return replace(planned, warnings=warnings)
    message = "a policy denies this plan:" + "".join(f"\n  - {each}" for each in denials)
    return replace(planned, status="failed", message=message, warnings=warnings, failed_in=[POLICIES])


def document(cluster: ClusterConfig, planned: Outcome) -> dict[str, Any]:
    """What a policy has as `input`."""
    manifests = planned.manifests or ManifestChanges()
    return {
        "cluster": {"name": cluster.name, "environment": cluster.environment, "labels": cluster.labels},
        "changes": [{**change_as_json(each), "type": each.resource_type} for each in planned.changes],
        "manifests": [each.in_full() for each in manifests.objects],
        "notRendered": manifests.as_json()["notRendered"],
        "deferred": sorted(planned.deferred),
        "handoff": planned.handoff,
    }


def _conftest(policies: Sequence[Path], given: dict[str, Any]) -> list[dict[str, Any]]:
    for path in policies:
        if not path.exists():
            raise BridgeError(f"there is no policy file or folder {path}.")
    paths = [f"--policy={each}" for each in policies]
    # An empty folder, where no conftest.toml can change what counts as a failure.
    with tempfile.TemporaryDirectory() as folder:
        reply = subprocess.run(
            [require(CONFTEST), "test", "--all-namespaces", "--parser=json", "--output=json", *paths, "-"],
            input=json.dumps(given),
            capture_output=True,
            encoding="utf-8",
            cwd=folder,
            env={"HOME": folder},
            check=False,
        )
    try:
        results: list[dict[str, Any]] = json.loads(reply.stdout)
    except ValueError:
        raise BridgeError(f"conftest failed: {reply.stderr.strip().removeprefix('Error: ')}") from None
    if not any(each.get(kind) for each in results or () for kind in ("successes", "failures", "warnings")):
        raise BridgeError("its policies have no rule named deny, violation or warn, so they check nothing.")
    return results
