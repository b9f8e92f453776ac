"""Take out of stacks.yaml what an adoption wrote: all of it to go back, or its scaffolding to finish."""

from stacks.adopt.record import Record, draft_of
from stacks.adopt.writing import ENTRIES, merged_entry
from stacks.config import Config
from stacks.config.editing import Draft
from stacks.manifests.objects import dig

_OF_THE_SECRET = {("gitops", each) for each in ("secretName", "registerAs", "labels", "annotations")}


def undone(config: Config, cluster: str, record: Record, *, is_applied: bool) -> tuple[Draft, list[str]]:
    """The cluster itself stays. So do its managed addons, once they are applied: those are listed."""
    draft, here = draft_of(config, cluster), ("clusters", cluster)
    entries = [each for each in record.settings if each[0] in ENTRIES]
    managed = [each for each in record.settings if {"import", "managedAddons"} & set(each[1:3])]
    managed = [each for each in managed if each not in entries]
    secret = [each for each in record.settings if each[:2] in _OF_THE_SECRET]
    for path in (*entries, *secret, *(() if is_applied else managed)):
        draft.remove((*here, *path))
    inherited = merged_entry(draft, config, cluster)
    for section, key in entries:
        if section != "catalog" and key in inherited.get(section, {}):
            draft.set((*here, section, key), False)  # Or a second one would be installed.
    return draft, [".".join(each) for each in managed if is_applied and "import" not in each]


def finished(config: Config, cluster: str, record: Record) -> Draft:
    draft = draft_of(config, cluster)
    for path in record.settings:
        keys = ("clusters", cluster, *path)
        if path[0] == "addons":
            draft.remove((*keys, "import"))
            draft.remove((*keys, "adopted", "onDelete"))
        elif path[-2] == "import":
            draft.remove(keys)
            if not dig(draft.values, *keys[:-1]):
                draft.remove(keys[:-1])
    return draft
