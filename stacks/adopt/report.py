"""What an adoption took over and left alone, and what comes next."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from stacks.adopt.removal import Removal
from stacks.adopt.survey import Survey

_PERMISSIONS_SHOWN = 3


def as_json(found: Survey, removals: Sequence[Removal]) -> dict[str, Any]:
    forgotten = {each for removal in removals for each in removal.resources}
    return {
        "adopted": [
            {"state": e.module.state, "address": e.address, "by": by} for e, by in found.taken.items()
        ],
        "leftAlone": [
            {"state": e.module.state, "address": e.address, "reason": reason, "forgotten": e in forgotten}
            for e, reason in found.left.items()
        ],
        "releases": list(found.releases),
        "keptPermissions": found.kept_permissions,
        "notes": found.notes,
    }


def as_text(cluster: str, found: Survey, removals: Sequence[Removal]) -> Iterator[str]:
    yield "\nAdopted:"
    for setting, count in Counter(found.taken.values()).items():
        yield f"  {setting}: {count} resource{'s' * (count != 1)}"
    if found.kept_permissions:
        yield "\nEach role keeps its own policies. With the catalog's, it would lose some use of:"
    for setting, permissions in found.kept_permissions.items():
        actions = [each.partition(" on ")[0] for each in permissions]
        more = f" and {len(actions) - _PERMISSIONS_SHOWN} more" * (len(actions) > _PERMISSIONS_SHOWN)
        yield f"  {setting}: {', '.join(actions[:_PERMISSIONS_SHOWN])}{more}"
    for title, lines in _left_alone(found, removals).items():
        yield from (f"\n{title}:", *(f"  {each}" for each in lines))
    yield from (f"\nNote: {each}" for each in found.notes)
    yield "\nNothing is applied. Next:"
    yield from (f"  {each}" for each in _steps(cluster, found))


def as_markdown(cluster: str, found: Survey, removals: Sequence[Removal]) -> str:
    sections = {
        "Notes": found.notes,
        "Adopted": [f"`{each.address}`: {by}" for each, by in found.taken.items()],
        **_left_alone(found, removals, quote="`"),
        **{
            f"What {setting} may do beyond the catalog's policy": [f"`{each}`" for each in permissions]
            for setting, permissions in found.kept_permissions.items()
        },
    }
    lines = [f"# Adopting {cluster}", "", *_steps(cluster, found)]
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {each}" for each in items)] if items else []
    lines += [
        "",
        "## Going back",
        "",
        f"Run `stacks adopt {cluster} --undo`. If the old configuration has forgotten",
    ]
    lines += [
        "its resources, restore it from Git, and give them back from the copy of its state that you kept:"
    ]
    for state in dict.fromkeys(each.state for each in removals):
        lines += ["", "```sh", f"# {state}", *giving_back([e for e in removals if e.state == state]), "```"]
    return "\n".join([*lines, ""])


def giving_back(of_one_state: Sequence[Removal]) -> Iterator[str]:
    """Pushing the whole copy would lose whatever else has been applied since."""
    yield "tofu state pull > now.tfstate"
    yield "cp before.tfstate rest.tfstate"  # A move rewrites both files.
    for address in (shlex.quote(each.address) for each in of_one_state):
        yield f"tofu state mv -state=rest.tfstate -state-out=now.tfstate {address} {address}"
    yield "tofu state push now.tfstate"


def _left_alone(found: Survey, removals: Sequence[Removal], quote: str = "") -> dict[str, list[str]]:
    forgotten = {each for removal in removals for each in removal.resources}
    has_several = len({each.module.state for each in (*found.taken, *found.left)}) > 1
    sections: dict[str, list[str]] = {}
    for each, reason in found.left.items():
        fate = (
            "forgotten with its module, so nothing will manage it"
            if each in forgotten
            else "still the old state's"
        )
        where = f" in {each.module.state}" * has_several
        sections.setdefault(f"Left alone, and {fate}", []).append(
            f"{quote}{each.address}{quote}{where}: {reason}"
        )
    return sections


def _steps(cluster: str, found: Survey) -> list[str]:
    steps = [
        f"`stacks up {cluster}` imports. Its plan must replace and delete nothing.",
        "Keep a copy of the old state. Copy removed.tf into the old configuration, do as it says, and apply.",
        *[f"`stacks adopt {cluster} --move` hands the releases to Argo CD, one at a time."]
        * bool(found.releases),
        f"`stacks adopt {cluster} --finish`, once you will not go back.",
    ]
    return [f"{number}. {each}" for number, each in enumerate(steps, 1)]
