"""The JSON record beside each module's state: its serial, account, safeguards and any unfinished change.

`writing` saves it, and `admission` checks the state against it in any checkout. It holds no secret in clear.
"""

import json
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import Literal, TypeVar

from pydantic import ValidationError

from bridge.changes import Record
from bridge.errors import BridgeError
from bridge.terraform.blobs import Blobs
from bridge.terraform.spec import FORMAT
from bridge.terraform.state import Damaged

RECORD, SEALED_INPUTS = ".record.json", ".inputs"
_AT_A_TIME = 8
Model = TypeVar("Model", bound=Record)


class Place(Record):
    """The account, subscription or cluster in which one provider configuration keeps its resources."""

    id: str
    """An account, a subscription, or the UID of a cluster's kube-system namespace."""
    name: str = ""
    """For people, where the id tells them nothing."""
    region: str = ""
    login: str = ""
    """Stands for the settings that lead there. Two modules with the same ones are in the same place."""


class World(Record):
    """Where a module was applied: in the sandbox or not, and in which accounts and clusters."""

    sandbox: bool | None = None
    places: dict[str, Place] = {}
    """By provider configuration, such as `aws` or `aws.west`."""


class Intent(Record):
    """A change that has begun, and has not been seen to end."""

    action: Literal["apply", "destroy"]
    run: str
    by: str
    since: datetime
    creating: dict[str, str | None] = {}
    """By address, the id of what it replaces."""
    deleting: tuple[str, ...] = ()
    hooks: tuple[str, ...] = ()
    """The hooks that have yet to run to their end."""
    unsaved: str = ""
    """The digest of the state that tofu could not save, if that is known to have happened."""


class ModuleRecord(Record):
    format: int = FORMAT
    urn: str
    written: datetime
    lineage: str
    serial: int
    resources: int
    world: World
    protect: bool
    on_delete: str
    holds: tuple[str, ...] = ()
    """Digests of its resources' cloud ids."""
    unfinished: Intent | None = None
    released: bool = False
    """The module was destroyed or forgotten, and its state is no longer ours to look after."""


def read_record(store: Blobs, key: str, model: type[Model]) -> Model | None:
    if (content := store.read(key)) is None:
        return None
    try:
        if json.loads(content).get("format", FORMAT) > FORMAT:
            raise BridgeError(f"a newer pulumi-gitops-bridge wrote {store.url}/{key}. Upgrade it here too.")
        return model.model_validate_json(content)
    except (ValidationError, ValueError, AttributeError, TypeError):
        raise Damaged(
            f"{store.url}/{key} is cut short or damaged. Restore it, or delete it for `up` to write anew."
        ) from None


def record_of(store: Blobs, state_key: str) -> ModuleRecord | None:
    return read_record(store, f"terraform/{state_key}{RECORD}", ModuleRecord)


def records_under(store: Blobs, folder: str) -> dict[str, ModuleRecord]:
    """By state key, for a project or for `PROJECT/CLUSTER`."""
    return records_among(store, names_under(store, folder))


def names_under(store: Blobs, folder: str) -> set[str]:
    return {each.removeprefix("terraform/") for each in store.keys(f"terraform/{folder}")}


def records_among(store: Blobs, names: Iterable[str]) -> dict[str, ModuleRecord]:
    keys = [each.removesuffix(RECORD) for each in sorted(names) if each.endswith(RECORD)]
    with ThreadPoolExecutor(_AT_A_TIME) as pool:
        found = pool.map(lambda key: record_of(store, key), keys)
        return {key: record for key, record in zip(keys, found, strict=True) if record}
