"""Write the catalog's reference into the docs: `python -m components.catalog.reference docs/addons.md`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from components.catalog.aws import AwsNeeds
from components.catalog.definition import AddonDefinition, Option
from components.catalog.registry import builtin

MARKER = "<!-- The rest is generated: python -m components.catalog.reference docs/addons.md -->\n"

_RESOURCES = {
    "queue": "a queue with its EventBridge rules",
    "bucket": "a bucket",
    "log_group": "a log group",
    "node_ingress": "a rule on the nodes' security groups",
    "node_role": "a node role with its instance profile and access entry",
}


def refreshed(page: str) -> str:
    """The page, with everything after its marker written anew."""
    lines = [
        "",
        "## The catalog",
        "",
        "| Addon | Chart | Version | Namespace | Wave | Runs on |",
        "|" + "---|" * 6,
    ]
    for name, each in builtin().items():
        chart = f"`{each.chart}` (ours)" if each.packaged else f"`{each.chart}`"
        cells = [
            f"[`{name}`](#{name.lower()})",
            chart,
            each.version or "",
            f"`{each.namespace}`",
            str(each.wave),
        ]
        lines.append(_row(*cells, ", ".join(each.clouds) or "any cluster"))
    for name, each in builtin().items():
        lines += ["", f"### {name}", "", each.description, *_details(each), *_options(each.options)]
        if each.aks and each.aks.options:
            lines += ["", "On AKS these differ:", *_options(each.aks.options)]
    return page.partition(MARKER)[0] + MARKER + "\n".join(lines) + "\n"


def _details(definition: AddonDefinition) -> list[str]:
    details = {
        "Repository": _code([definition.repo] if definition.repo else []),
        "Other charts": _code([each.chart for each in definition.companions]),
        "Service accounts": _code([each.name for each in definition.service_accounts]),
        "Makes in AWS": "; ".join(_made(definition.aws)) if definition.aws else "",
        "Makes in Azure": "a workload identity" if definition.azure and definition.azure.roles else "",
        "Makes on AKS": "a workload identity" if definition.aks and definition.aks.may_have_identity else "",
        "Needs one of the options": _code(definition.needs_one_of),
        "Needs": _code(definition.requires),
        "Conflicts with": _code(definition.conflicts),
        **{f"Refused with its defaults on `{cloud}`": why for cloud, why in definition.unfit_for.items()},
    }
    return ["", *(f"- {label}: {text}" for label, text in details.items() if text)]


def _made(needs: AwsNeeds) -> Iterator[str]:
    if needs.grant_to:
        yield "a policy on another's role"
    elif needs.managed_policies or any(not each.when for each in needs.statements):
        yield "a role"
    elif needs.statements:
        yield f"a role, given {_code(sorted({option for each in needs.statements for option in each.when}))}"
    if needs.zones and needs.zones.names:
        yield "hosted zones"
    yield from (words for field, words in _RESOURCES.items() if getattr(needs, field))


def _options(options: dict[str, Option]) -> list[str]:
    rows = [_row(f"`{name}`", each.type, _default(each), each.description) for name, each in options.items()]
    return ["", "| Option | Type | Default | Meaning |", "|" + "---|" * 4, *rows] if rows else []


def _default(option: Option) -> str:
    if option.default is None:
        return ""
    return f"`{option.default if isinstance(option.default, str) else json.dumps(option.default)}`"


def _code(words: list[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    file = Path(sys.argv[1])
    file.write_text(refreshed(file.read_text()))
