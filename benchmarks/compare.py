"""Compare a module's plans and states on the fast path with stock tofu's, in the sandbox.

python -m benchmarks.compare FOLDER [--vars FILE.json]
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import click

from benchmarks.module import Module
from bridge import pool
from bridge.values import dotted, leaves
from stacks.sandbox import Sandbox

_CHOSEN_BY_THE_CLOUD = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(Z|[+-][\d:]+| \+0000 UTC)?"  # Times.
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\bA[A-Z]{2}A[A-Z0-9]{16,17}\b"  # IAM's unique ids.
    r"|\b\d+([.-]\d+){3}\b(?!/)"  # Addresses, but not ranges.
    r"|LS0tLS1CRUdJTi\S+"  # Certificates, in base64.
    r"|^\d{8,10}$"  # A policy document's id is a checksum of the ids in it.
    r"|(?<=-)[0-9a-f]{8,}|[0-9a-fA-F]{17,}|(?<=127\.0\.0\.1:)\d+"
)
_IN_NO_FIXED_ORDER = ("relevant_attributes", "child_modules")
"""Tofu lists these parts of a plan in a different order each time."""


def differences(fast: Any, stock: Any) -> list[str]:
    ours, theirs = dict(leaves(fast)), dict(leaves(stock))
    return [
        f"{dotted(keys)}: fast {ours.get(keys, 'absent')!r}, stock {theirs.get(keys, 'absent')!r}"
        for keys in {**ours, **theirs}
        if ours.get(keys, ...) != theirs.get(keys, ...)
    ]


def plan_differences(fast: Mapping[str, Any], stock: Mapping[str, Any]) -> list[str]:
    """Of two plans from one state. Nothing is left out but the time at which each was made."""

    def settled(value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: settled(each, name) for name, each in value.items()}
        if not isinstance(value, list):
            return value
        elements = [settled(each) for each in value]
        return sorted(elements, key=json.dumps) if key in _IN_NO_FIXED_ORDER else elements

    return differences(settled({**fast, "timestamp": None}), settled({**stock, "timestamp": None}))


def state_differences(fast: Mapping[str, Any], stock: Mapping[str, Any]) -> list[str]:
    """Of two applies in two clouds, which chose their own ids and times."""

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {masked(key): masked(each) for key, each in value.items()}
        if isinstance(value, list):
            return sorted(map(masked, value), key=json.dumps)  # A set is ordered by its ids.
        return _CHOSEN_BY_THE_CLOUD.sub("*", value) if isinstance(value, str) else value

    def by_address(state: Mapping[str, Any]) -> dict[str, Any]:
        resources = {
            " ".join(each.get(key, "") for key in ("module", "mode", "type", "name")): each
            for each in state["resources"]
        }
        return {**resources, "outputs": state["outputs"]}

    return differences(masked(by_address(fast)), masked(by_address(stock)))


def comparisons(folder: Path, *, azure: bool = False, **declared: Any) -> Iterator[tuple[str, list[str]]]:
    """What was compared, and how it differs. Each path applies the module in an emulator of its own."""
    ours, theirs = (Module(folder / name, "module", **declared) for name in ("fast", "stock"))
    with _emulator(ours, azure) as stock, _emulator(theirs, azure) as elsewhere, pool.serving(2) as variables:
        fast = stock | variables
        stock_plan, stock_state = theirs.apply(elsewhere)
        fast_plan, fast_state = ours.apply(fast)
        yield "every provider is pooled", [each for each in ours.routes if each.startswith("stock")]
        yield (
            f"first plan of {len(fast_plan['resource_changes'])} resources",
            plan_differences(fast_plan, stock_plan),
        )
        yield "state after the apply", state_differences(fast_state, stock_state)
        yield "plan after the apply", plan_differences(ours.plan(fast), ours.plan(stock))
        # Now every type is in the state alone.
        (ours.project_dir / "emptied").mkdir()
        (ours.project_dir / "emptied/main.tf").touch()
        ours.declared |= {"source": "./emptied", "vars": {}}
        yield "plan with the configuration gone", plan_differences(ours.plan(fast), ours.plan(stock))


@contextmanager
def _emulator(module: Module, azure: bool) -> Iterator[dict[str, str]]:
    sandbox = Sandbox(module.project_dir)
    try:
        sandbox.up(azure=azure)
        yield sandbox.environ(os.environ)
    finally:
        sandbox.down()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@click.option("--vars", "variables", type=click.File(), help="The module's variables, as JSON.")
@click.option("--providers", default="conda-forge", help="Or the absolute path of a mirror folder.")
@click.option("--executor", type=click.Choice(["opentofu", "terraform"]), default="opentofu")
@click.option("--azure", is_flag=True, help="Start the Azure stand-in too.")
def main(folder: str, variables: TextIO | None, providers: str, executor: str, azure: bool) -> None:
    declared = {"source": folder, "provider_source": providers, "executor": executor}
    values = json.load(variables) if variables else {}
    equal = True
    with tempfile.TemporaryDirectory() as scratch:
        for what, found in comparisons(Path(scratch), azure=azure, vars=values, **declared):
            click.echo("\n  ".join([f"{what}: {'FAILED' if found else 'ok'}", *found]))
            equal = equal and not found
    sys.exit(0 if equal else 1)


if __name__ == "__main__":
    main()
