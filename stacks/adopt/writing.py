"""Write a survey into the project: the cluster's entry, the `removed` blocks and the report."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from components.adoption import Entry
from stacks.adopt import record, removal, report
from stacks.adopt.helm_values import as_text_in_yaml
from stacks.adopt.states import States
from stacks.adopt.survey import Survey, survey
from stacks.config import Config, ConfigError, load
from stacks.config.editing import Draft
from stacks.config.layers import Layers
from stacks.manifests.objects import dig

ENTRIES = ("addons", "apps", "catalog")


@dataclass(frozen=True)
class Written:
    survey: Survey
    removals: list[removal.Removal]
    files: list[Path]


def adopt(config: Config, cluster: str, states: States) -> Written:
    """Nothing is written unless the result is valid."""
    draft, kept = record.draft_of(config, cluster), record.read(config, cluster) or record.Record()
    here, is_new = ("clusters", cluster), cluster not in config.clusters
    if is_new:
        draft.set(here, {})
    entry = merged_entry(draft, config, cluster)
    found = survey(states, Entry(cluster, entry, is_new))
    _require_the_earlier_states(kept, entry, found)
    for path, plain in found.settings.items():
        value, own = as_text_in_yaml(plain), dig(draft.values, *here, *path)
        if own is not None and any(each[: len(path)] == path for each in kept.settings):
            found.notes += [f"{'.'.join(path)} was adopted before, and stays as it is now."] * (own != value)
        elif "import" in path and value == own:  # An adoption that was undone has left it.
            kept.settings += [(*path, key) for key in value] if isinstance(value, dict) else [path]
        elif value != dig(entry, *path):
            written = [each[2:] for each in _set(draft, (*here, *path), value, own)]
            kept.settings += [
                each for each in ([path] if path[0] in ENTRIES else written) if each not in kept.settings
            ]
    kept.releases |= found.releases
    save_if_valid(draft, config)
    kept.save(config, cluster)
    removals, folder = removal.removals(found), record.folder_of(config, cluster)
    texts = {
        folder / state / "removed.tf": removal.as_hcl(of_it)
        for state in states.names
        if (of_it := [each for each in removals if each.state == state])
    }
    texts[folder / "README.md"] = report.as_markdown(cluster, found, removals)
    for file, text in texts.items():
        record.write(file, text)
    return Written(found, removals, [draft.file, *texts])


def _require_the_earlier_states(kept: record.Record, entry: dict[str, Any], found: Survey) -> None:
    """The report is written anew, and it has the only copy of the way back."""
    if missing := [
        ".".join(path)
        for path in kept.settings
        if path[0] in ENTRIES and path not in found.settings and dig(entry, *path)
        if path in kept.releases.values() or dig(entry, *path, "import")
    ]:
        raise BridgeError(
            f"These states lack what is being adopted already: {', '.join(missing)}. "
            "Give the earlier states too, each with its own --state, or first run --finish or --undo."
        )


def save_if_valid(draft: Draft, config: Config) -> Config:
    draft.save()
    try:
        return load(config.file)
    except ConfigError as error:
        draft.revert()
        mistakes = "".join(f"\n  {'.'.join(map(str, e.keys))}: {e.message}" for e in error.mistakes)
        raise BridgeError(
            f"{draft.file.name} is left as it was, since it would not be valid:{mistakes}"
        ) from None


def merged_entry(draft: Draft, config: Config, cluster: str) -> dict[str, Any]:
    """As the draft has it, with all that it inherits."""
    with draft.tried():
        return dict(Layers(config.file, []).clusters()[cluster].plain())


def _set(draft: Draft, keys: tuple[str, ...], value: Any, own: Any) -> Iterator[tuple[str, ...]]:
    """Of what the user wrote, only a `true` is overwritten. Yields the keys that it sets."""
    if isinstance(own, dict) and isinstance(value, dict):
        for key in (key for key in value if key not in own or value[key] != own[key]):
            yield from _set(draft, (*keys, key), value[key], own.get(key))
    elif own is None or own is True:
        draft.set(keys, value)
        yield keys
    else:
        raise BridgeError(
            f"{'.'.join(keys)} in {draft.file.name} is not what the state says. Remove it, and try again."
        )
