"""Read old states: state files, or what `tofu show -json` prints."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.values import Keys, leaves
from components.adoption import Module, Resource

_HOW = "Give what `tofu state pull` or `tofu show -json` prints."
_TERRAGRUNTS_SUMMARY = re.compile(r"^\S* Run Summary", re.MULTILINE)
_NOT_BLANK = re.compile(r"\S")
_USUAL_NAMES = ("terraform", "default", "state", "before", "")


@dataclass
class States:
    resources: list[Resource] = field(default_factory=list)
    sensitive_outputs: list[Any] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


def read(files: Iterable[tuple[str, bytes]]) -> States:
    """Each file may hold several states, one after the other, as Terragrunt prints them."""
    states, seen = States(), set[object]()
    for source, content in files:
        for document in _documents(source, content):
            earlier = len(states.resources)
            try:
                _add(states, _name(source, states.names), source, document)
            except (AttributeError, KeyError, TypeError):
                raise BridgeError(f"{source} is JSON, but not a Terraform state. {_HOW}") from None
            # `show -json` prints no lineage.
            held = frozenset((each.address, str(each["id"])) for each in states.resources[earlier:])
            marks = {each for each in (held, str(document.get("lineage") or "")) if each}
            if marks & seen:
                raise BridgeError(f"{source} holds a state that is given twice.")
            seen |= marks
    return states


def _documents(source: str, content: bytes) -> Iterator[Any]:
    try:
        # PowerShell's `>` writes UTF-16.
        text, end = content.decode(json.detect_encoding(content)), 0
        if not text.strip():
            raise BridgeError(f"{source} is empty. {_HOW}")
        if _TERRAGRUNTS_SUMMARY.search(text):  # It may tell of a unit that failed, whose state is missing.
            raise BridgeError(f"{source} holds Terragrunt's run summary. Pass it `--summary-disable`.")
        while following := _NOT_BLANK.search(text, end):
            document, end = json.JSONDecoder().raw_decode(text, following.start())
            yield document
    except json.JSONDecodeError as error:
        raise BridgeError(f"{source} is not JSON, or is cut short, at line {error.lineno}. {_HOW}") from None
    except (UnicodeError, RecursionError):
        raise BridgeError(f"{source} is not JSON. {_HOW}") from None


def _name(source: str, taken: list[str]) -> str:
    """For the folder of its `removed` blocks."""
    path = Path(source).absolute()
    stem = path.name.partition(".")[0]
    name = re.sub(r"[^\w-]+", "-", path.parent.name if stem in _USUAL_NAMES else stem).strip("-") or "old"
    return next(
        each for n in range(1, len(taken) + 2) if (each := f"{name}-{n}" if n > 1 else name) not in taken
    )


def _add(states: States, name: str, source: str, document: Mapping[str, Any]) -> None:
    if "encrypted_data" in document:
        raise BridgeError(f"{source} is encrypted. Give what `tofu show -json` prints.")
    if "planned_values" in document:
        raise BridgeError(f"{source} is a plan, and not a state. {_HOW}")
    if "format_version" in document:
        body = document.get("values", {})
        states.resources += _shown(name, body.get("root_module", {}))
    elif document["version"] != 4:
        raise BridgeError(f"{source} is not a state of Terraform 0.12 or later. {_HOW}")
    else:
        body = document
        states.resources += (it for each in document["resources"] for it in _stored(name, each))
    states.sensitive_outputs += [
        each["value"] for each in body.get("outputs", {}).values() if each.get("sensitive")
    ]
    states.names.append(name)


def _stored(state: str, resource: Mapping[str, Any]) -> Iterator[Resource]:
    def keys(path: list[Any]) -> Keys:
        return tuple(each["value"] if each["type"] == "get_attr" else each["value"]["value"] for each in path)

    for each in resource["instances"]:
        if "deposed" not in each:
            yield Resource(
                Module(state, resource.get("module", "")),
                resource["type"],
                resource["name"],
                each.get("index_key"),
                dict(each.get("attributes", {})),
                tuple(map(keys, each.get("sensitive_attributes") or ())),
                resource["mode"] == "data",
            )


def _shown(state: str, module: Mapping[str, Any]) -> Iterator[Resource]:
    for each in module.get("resources", ()):
        if "deposed_key" not in each:
            yield Resource(
                Module(state, module.get("address", "")),
                each["type"],
                each["name"],
                each.get("index"),
                dict(each["values"]),
                tuple(keys for keys, is_marked in leaves(each.get("sensitive_values", {})) if is_marked),
                each["mode"] == "data",
            )
    for child in module.get("child_modules", ()):
        yield from _shown(state, child)
