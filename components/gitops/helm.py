"""A Helm release that Terraform installs: the engine's, or an addon's with `createRelease`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pulumi

from bridge import Connection, TerraformModule
from bridge.settings import ModuleControls
from components.parts import Chart
from gitops.text import to_json

_MODULE = Path(__file__).parent / "terraform" / "release"


def installation(engine: str, namespace: str | None, connection: Connection) -> dict[str, Any]:
    """The fields of an `Installation`, which may hold Outputs."""
    return {"engine": engine, "namespace": namespace, "connection": connection.fields()}


def helm_release(
    name: str,
    chart: Chart,
    connection: Connection,
    *,
    overrides: Sequence[Mapping[str, Any]] = (),
    take_ownership: bool = False,
    controls: ModuleControls | None = None,
    installs: Mapping[str, Any] | None = None,
    opts: pulumi.ResourceOptions,
) -> TerraformModule:
    """Dropping the module leaves the release running: that is how it passes to another owner."""
    documents = [pulumi.Output.from_input(dict(each)).apply(to_json) for each in (chart.values, *overrides)]
    controls = controls or ModuleControls()
    return TerraformModule(
        name,
        source=_MODULE,
        vars={
            "name": chart.release,
            "namespace": chart.namespace,
            "repository": chart.repo,
            "chart": chart.chart,
            "chart_version": chart.version,
            "values": documents,
            "take_ownership": take_ownership,
        },
        providers={"helm": connection.helm_provider()},
        allow_kubernetes=True,
        on_delete="forget",
        protect=controls.protect,
        imports=controls.imports,
        _spec={"installs": installs or {}},
        opts=opts,
    )
