"""`stacks preview --html`: the plan as one HTML page, which loads nothing else and runs no script."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from html import escape
from importlib.resources import files
from typing import Any

from bridge.errors import BridgeError
from bridge.values import dotted, leaves
from gitops import paths
from gitops.unknown import UNKNOWN, is_unknown
from stacks.config import ClusterConfig, Config
from stacks.fleet.results import HANDOFF, FleetResult, Outcome
from stacks.report import words
from stacks.report.outline import APP, Group, Item, groups
from stacks.report.wiring import End, Wire, wiring

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_OPEN_UP_TO = 3


class _Html(str):
    """Markup. Any other text is escaped on its way into the page."""


_Content = str | Iterable["_Content"]


def _markup(content: _Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, _Html) else escape(content)
    return "".join(map(_markup, content))


def _tag(spec: str, *content: _Content, **attributes: str | bool) -> _Html:
    """`spec` is the element's name, and then its classes."""
    name, _, classes = spec.partition(" ")
    written = (
        f" {key}" if value is True else f' {key}="{escape(str(value))}"'
        for key, value in {"class": classes, **attributes}.items()
        if value
    )
    return _Html(f"<{name}{''.join(written)}>{_markup(content)}</{name}>")


def _table(classes: str, headings: Iterable[str], rows: _Content) -> _Html:
    head = _tag("thead", _tag("tr", (_tag("th", each) for each in headings)))
    return _tag("div scrolls", _tag(f"table {classes}", head, _tag("tbody", rows)))


def page(config: Config, result: FleetResult) -> str:
    title, changes = f"Plan for {config.project}", groups(result.with_plans)
    head = _tag(
        "head",
        _Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        _Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        _tag("title", title),
        _tag("style", _Html(files("stacks.report").joinpath("page.css").read_text(encoding="utf-8"))),
    )
    planned = {name: each for name, each in result.clusters.items() if each.handoff}
    body = _tag(
        "body",
        _tag("h1", title),
        _tag("p lead", words.headline(result)),
        _table(
            "clusters",
            ["Cluster", "Wave", "After", "Status", "Changes", "Plan id"],
            (_cluster(config, name, outcome) for name, outcome in result.clusters.items()),
        ),
        _tag("h2", "Changes"),
        [_group(each, len(changes) <= _OPEN_UP_TO or len(each.clusters) > 1) for each in changes]
        or _tag("p", "None."),
        _tag("h2", "From module to app"),
        (
            _paths(config, config.clusters[name], each, len(planned) <= _OPEN_UP_TO)
            for name, each in planned.items()
        ),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"


def _cluster(config: Config, name: str, outcome: Outcome) -> Iterator[_Html]:
    cluster, status = config.clusters.get(name), words.status(outcome)
    losses = _tag("span badge loss", f"{len(outcome.losses)} to lose") if outcome.losses else ""
    yield _tag(
        "tr",
        _tag("td name", _tag("a", name, href=f"#paths-{name}") if outcome.handoff else name),
        _tag("td", str(cluster.wave) if cluster else ""),
        _tag("td", ", ".join(sorted(config.order.get(name, ())))),
        _tag("td", _tag(f"span badge {status.replace(' ', '-')}", status)),
        _tag("td", words.tally(outcome), " ", losses),
        _tag(
            "td", _tag("code id", outcome.plan_id) if outcome.plan_id and outcome.status != "failed" else ""
        ),
    )
    if said := "\n".join(filter(None, [outcome.message, *(f"warning: {each}" for each in outcome.warnings)])):
        yield _tag("tr remark", _tag("td", _tag("pre", said), colspan="6"))


def _group(group: Group, opened: bool) -> _Html:
    grave = any(item.is_grave for section in group.sections for item in section.items)
    note = _tag("span quiet", " the same in each") if len(group.clusters) > 1 else ""
    sections = (
        [
            _tag("h3", section.title),
            _tag("p item quiet", f"deferred: {section.deferred}") if section.deferred else "",
            map(_item, section.items),
        ]
        for section in group.sections
    )
    return _tag(
        "details card", _tag("summary", ", ".join(group.clusters), note), sections, open=opened or grave
    )


def _item(item: Item) -> _Html:
    classes = f"item {item.action}" + " widens" * item.widens
    if not item.details:
        return _tag(f"p {classes}", item.line)
    details = _tag("pre", "\n".join(item.details))
    return _tag(
        f"details {classes}",
        _tag("summary", item.line),
        details,
        open=item.action != "create" or item.is_grave,
    )


def _paths(config: Config, cluster: ClusterConfig, outcome: Outcome, opened: bool) -> _Html:
    try:
        wires = wiring(config, cluster).wires
    except BridgeError as error:
        return _tag("p", f"{cluster.name}: {error}")
    values = {dotted(keys): value for keys, value in paths.leaves(outcome.handoff)}
    published = (each for each in outcome.changes if each.module == HANDOFF)
    changed = [f"{each.address}.{one.path}" for each in published for one in each.attributes]
    rows = (
        _wire(wire, values, _is_among(wire, changed))
        for wire in sorted(wires, key=lambda each: (not each.readers, not each.sources))
        if wire.key is None or wire.key in values
    )
    table = _table("paths", ["From", "Handoff key and value", "Read by"], rows)
    return _tag("details card", _tag("summary", cluster.name), table, id=f"paths-{cluster.name}", open=opened)


def _is_among(wire: Wire, changed: Collection[str]) -> bool:
    direct = [f"{APP}{each.name}.values.{each.part}" for each in wire.readers]
    places = [f"{HANDOFF}.{wire.key}"] if wire.key else direct
    return any(f"{each}.".startswith((f"{place}.", f"{place}[")) for place in places for each in changed)


def _wire(wire: Wire, values: Mapping[str, Any], changes: bool) -> _Html:
    middle = [_tag("span quiet", "not in the handoff")]
    if wire.key:
        known = not any(is_unknown(leaf) for _, leaf in leaves(values[wire.key]))
        value = _tag("code value", words.value(values[wire.key])) if known else _tag("em value", UNKNOWN)
        middle = [_tag("span chip key", wire.key), value]
    return _tag(
        "tr changes" if changes else "tr",
        _tag("td", [_end(each) for each in wire.sources] or _tag("span quiet", "stacks.yaml")),
        _tag("td fed", middle, _tag("span badge to-change", "changes") if changes else ""),
        _tag("td fed" if wire.readers else "td", map(_end, wire.readers)),
    )


def _end(end: End) -> _Html:
    name = end.name if end.kind in ("module", "app") else f"{end.kind} {end.name}"
    return _tag("div", _tag(f"span chip {end.kind}", name), _tag("code value", end.part))
