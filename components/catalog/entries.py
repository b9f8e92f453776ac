"""Mistakes in an option whose entries are each a release of a chart, such as Karpenter's `nodePools`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import yaml

from bridge.errors import Problem, did_you_mean
from bridge.settings import is_pending
from components.catalog.definition import Companion
from components.catalog.selection import EnabledAddon
from gitops import CHARTS, HandoffError, limits


def entry_problems(addon: EnabledAddon) -> Iterator[Problem]:
    for companion in (each for each in addon.definition.companions if each.each):
        here, entries = (
            ("addons", addon.name, str(companion.each)),
            addon.settings.options.get(companion.each or ""),
        )
        if is_pending(entries):
            yield Problem(here, "its keys name releases, so they must be written out.")
        for key, given in entries.items() if isinstance(entries, dict) else ():
            for message in _messages(addon, companion, key, given):
                yield Problem((*here, key), message)


def _messages(addon: EnabledAddon, companion: Companion, key: str, given: Any) -> Iterator[str]:
    try:
        limits.dns_label(key, limits.RELEASE_LENGTH - len(f"{companion.chart}-"))
    except HandoffError as error:
        yield f"{error}."
    if not isinstance(given, dict):
        yield "expected a map, which may be empty: {}."
        return
    known = _defaults(companion.chart) if addon.is_builtin else given
    for name in (each for each in given if each not in known or each == "name"):
        yield (
            "its key is its name."
            if name == "name"
            else f'no setting named "{name}".{did_you_mean(name, known)}'
        )
    for lone in addon.definition.companions:
        is_installed = lone.chart == companion.chart and lone.when and addon.is_set(lone.when)
        values = addon.settings.options.get(lone.overrides or "")
        name = values.get("name", known.get("name")) if isinstance(values, dict) else known.get("name")
        if is_installed and key == name:
            yield f'`{lone.when}` makes the one that is named "{key}". Change that under `{lone.overrides}`.'


@cache
def _defaults(chart: str) -> dict[str, Any]:
    return dict(yaml.safe_load((CHARTS / chart / "values.yaml").read_bytes()))
