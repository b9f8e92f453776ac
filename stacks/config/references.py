"""`${{ path }}` in a value."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bridge.settings import Deferred
from bridge.values import Keys, dotted

_MARK = re.compile(r"(?P<escaped>\$\$\{\{)|\$\{\{(?:\s*(?P<path>.*?)\s*\}\})?", re.DOTALL)
_STEP = re.compile(r'(?:^|\.)(?P<name>[\w-]+)|\[(?P<index>[0-9]+)\]|\["(?P<quoted>[^"]*)"\]')


@dataclass(frozen=True)
class Reference:
    keys: Keys

    def __str__(self) -> str:
        return f"${{{{ {dotted(self.keys)} }}}}"


@dataclass(frozen=True)
class Template(Deferred):
    """Text with references in it, or a lone reference, which keeps its value's type."""

    parts: tuple[str | Reference, ...]

    @property
    def references(self) -> list[Reference]:
        return [part for part in self.parts if isinstance(part, Reference)]

    @property
    def lone(self) -> Reference | None:
        return self.parts[0] if len(self.parts) == 1 and isinstance(self.parts[0], Reference) else None

    @property
    def roots(self) -> set[str | int]:
        return {each.keys[0] for each in self.references}

    @property
    def lone_keys(self) -> Keys:
        return self.lone.keys if self.lone else ()

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


def parse(text: str, known: Callable[[Reference], Any]) -> Any:
    """A Template, or the value if `known` gives every reference. Raises ValueError for a bad one."""
    parts: list[Any] = []
    end = 0
    for mark in _MARK.finditer(text):
        parts += [text[end : mark.start()], "${{" if mark["escaped"] else _reference(mark["path"])]
        end = mark.end()
    parts = [part for part in (*parts, text[end:]) if part != ""]
    values = [known(part) if isinstance(part, Reference) else part for part in parts]
    if any(isinstance(each, Reference) for each in values):
        return Template(
            tuple(each if isinstance(each, Reference) else interpolate([each]) for each in values)
        )
    return values[0] if len(values) == 1 else interpolate(values)


def interpolate(values: Sequence[Any]) -> str:
    if any(each is None for each in values):
        raise ValueError("a null value cannot be part of a text.")
    return "".join(each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in values)


def templates_in(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Template]]:
    if isinstance(value, Template):
        yield keys, value
    for key, child in _children(value):
        yield from templates_in(child, (*keys, key))


def substitute(value: Any, resolve: Callable[[Template], Any]) -> Any:
    """A copy of settings, with each Template replaced."""
    if isinstance(value, Template):
        return resolve(value)
    if isinstance(value, BaseModel):
        changed = {name: substitute(child, resolve) for name, child in value if any(templates_in(child))}
        return value.model_copy(update=changed)
    if isinstance(value, Mapping):
        return {key: substitute(child, resolve) for key, child in value.items()}
    return [substitute(child, resolve) for child in value] if isinstance(value, list) else value


def _children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        for name in sorted(value.model_fields_set):
            yield (fields[name].alias or name if name in fields else name), getattr(value, name)
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def _reference(path: str | None) -> Reference:
    if path is None:
        raise ValueError("${{ is never closed. For the text itself, write $${{.")
    steps = list(_STEP.finditer(path))
    if not steps or "".join(step[0] for step in steps) != path:
        raise ValueError(
            f'"{path}" is not a path, such as modules.NAME.OUTPUT. For the text itself, write $${{{{.'
        )
    return Reference(
        tuple(int(each["index"]) if each["index"] else each["name"] or each["quoted"] for each in steps)
    )
