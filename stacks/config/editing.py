"""Change values in a YAML file, and keep its comments and the rest of its text as they are.

The parser says where each value starts and ends, and only that stretch is written again. Each result is
read back, and refused unless it differs in the asked value alone.
"""

import codecs
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, Final

import yaml

from bridge.files import write_atomically
from stacks.config import document
from stacks.config.errors import ConfigError, Mistake, Place

_ABSENT: Final = object()
_SHORT_LINE = 70


class Draft:
    """A file with changes that are not saved yet. Keys lead through maps, and a list is set as a whole."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.text = document.read_text(file)
        self._saved = self.text
        self._on_disk = document.read_bytes(file)
        mistakes: list[Mistake] = []
        self.values: Any = document.parse(self.text, file, mistakes).plain()
        """What the text says now."""
        if mistakes:
            raise ConfigError(mistakes)
        self._start = self.text, self.values

    def set(self, keys: Sequence[str], value: Any) -> None:
        """Maps on the way are added if they are missing. A `true` on the way becomes a map."""
        self._change(tuple(keys), value)

    def remove(self, keys: Sequence[str]) -> None:
        if _at(self.values, keys) is not _ABSENT:
            self._change(tuple(keys), _ABSENT)

    def save(self) -> None:
        self._write(self.text)

    def revert(self) -> None:
        """Back to the text that it started from, also on disk."""
        self.text, self.values = self._start
        self.save()

    @contextmanager
    def tried(self) -> Iterator[None]:
        """The file has the changes for a moment, for what reads only files."""
        before = self._saved
        self.save()
        try:
            yield
        finally:
            self._write(before)

    def _write(self, text: str) -> None:
        if text == self._saved:
            return
        if document.read_bytes(self.file) != self._on_disk:
            document.fail(Place(self.file, 0), "was changed by someone else meanwhile. Try again.")
        lines = text.replace("\n", "\r\n") if b"\r\n" in self._on_disk else text
        content = lines.encode("utf-8-sig" if self._on_disk.startswith(codecs.BOM_UTF8) else "utf-8")
        write_atomically(self.file.resolve(), content, mode=self.file.stat().st_mode & 0o777, durable=True)
        self._saved, self._on_disk = text, content

    def _change(self, keys: tuple[str, ...], value: Any) -> None:
        wanted = _with(self.values, keys, value)
        if _same(wanted, self.values):
            return
        text = _spliced(self.text, keys, wanted)
        try:
            is_right = _same(document.parse(text, self.file, []).plain(), wanted)
        except ConfigError:
            is_right = False
        if not is_right:
            place = document.parse(self.text, self.file, []).nearest(keys).place
            message = "cannot be changed alone, as when an anchor shares it with other keys. Edit it by hand."
            raise ConfigError([Mistake(place, keys, message)])
        self.text, self.values = text, wanted


def as_yaml(value: Any, *, flow: bool = False, style: str | None = None) -> str:
    """As people write it, with no line break at its end."""
    text = yaml.dump(
        [value] if flow else value,
        Dumper=_Dumper,
        default_flow_style=flow,
        default_style=style,
        sort_keys=False,
        allow_unicode=True,
        width=sys.maxsize,
    )
    return text[1:-2] if flow else text.removesuffix("...\n").removesuffix("\n")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # A block that keeps blank lines at its end would take in those that follow it.
        style = ('"' if data.endswith("\n\n") else "|") if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        is_short = len(str(data)) <= _SHORT_LINE and not any(isinstance(e, dict | list) for e in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_short or None)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)


@dataclass
class _Span:
    """Where a value is in the text. It ends with its last character, before any comment."""

    start: int
    end: int
    column: int
    style: str | None = None
    is_map: bool = False
    is_flow: bool = False
    entries: dict[str, tuple["_Span", "_Span"]] = field(default_factory=dict)
    """The key and the value of each."""


def _span(event: Any, events: Iterator[Any], text: str) -> _Span:
    span = _Span(event.start_mark.index, event.end_mark.index, event.start_mark.column)
    if isinstance(event, yaml.ScalarEvent):
        span.style = event.style
        span.end = span.start + len(text[span.start : span.end].rstrip())
    elif isinstance(event, yaml.CollectionStartEvent):
        span.is_map, span.is_flow = isinstance(event, yaml.MappingStartEvent), bool(event.flow_style)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            last = _span(inner, events, text)
            if span.is_map:
                span.entries[inner.value] = (last, last := _span(next(events), events, text))
            span.end = last.end
        if span.is_flow:
            closing: Any = inner
            span.end = closing.end_mark.index
    return span


def _spliced(text: str, keys: tuple[str, ...], wanted: Any) -> str:
    events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
    first = next((each for each in events if isinstance(each, yaml.NodeEvent)), None)
    if first is None or not (parent := _span(first, events, text)).is_map:
        return f"{text.rstrip()}\n{as_yaml(wanted)}\n".lstrip("\n")
    for key in keys:
        wanted = _at(wanted, [key])
        if key in parent.entries and not parent.is_flow and _outgrows(text, parent.entries[key][1], wanted):
            return _replaced(text, parent, key, wanted)
        if key not in parent.entries:
            return text if wanted is _ABSENT else _added(text, parent, key, wanted)
        if wanted is _ABSENT:
            return _removed(text, parent, key)
        outer, (_, parent) = parent, parent.entries[key]
        if not (parent.entries and wanted):
            break
    return _replaced(text, outer, key, wanted)


def _outgrows(text: str, old: _Span, value: Any) -> bool:
    """Whether a map in braces gains too much for one line. With a comment or an anchor in it, it stays."""
    if not (old.is_flow and isinstance(value, dict)) or set("#&*") & set(text[old.start : old.end]):
        return False
    return len(as_yaml(value, flow=True)) > max(_SHORT_LINE, old.end - old.start + _SHORT_LINE // 2)


def _added(text: str, parent: _Span, key: str, value: Any) -> str:
    if parent.is_flow:
        at = max((each.end for _, each in parent.entries.values()), default=parent.end - 1)
        return text[:at] + ", " * bool(parent.entries) + as_yaml({key: value}, flow=True)[1:-1] + text[at:]
    column = next(iter(parent.entries.values()))[0].column
    at = _line_end(text, parent.end)
    # A comment that is indented further belongs to the last entry.
    while (line := text[at + 1 : _line_end(text, at + 1)]).lstrip().startswith("#") and line[column] == " ":
        at = _line_end(text, at + 1)
    return text[:at] + _lines(as_yaml({key: value}), column) + (text[at:] or "\n")


def _replaced(text: str, parent: _Span, key: str, value: Any) -> str:
    name, old = parent.entries[key]
    is_one_line = "\n" not in as_yaml({key: value})
    keeps_braces = old.is_flow and old.end - old.start > len("{}") and not _outgrows(text, old, value)
    if parent.is_flow or keeps_braces or is_one_line:
        quotes = old.style if old.style in ("'", '"') and isinstance(value, str) else None
        written = as_yaml(value, flow=True, style=quotes)
        if old.start < old.end and "\n" not in text[name.end : old.start]:
            return text[: old.start] + written + text[old.end :]
        return f"{text[: name.end]}: {written}{text[old.end :]}"
    head, _, body = as_yaml({"key": value}).removeprefix("key").partition("\n")
    end = _line_end(text, old.end)
    return text[: name.end] + head + text[old.end : end] + _lines(body, name.column) + (text[end:] or "\n")


def _removed(text: str, parent: _Span, key: str) -> str:
    name, value = parent.entries[key]
    if not parent.is_flow:
        return text[: name.start - name.column] + text[_line_end(text, value.end) + 1 :]
    earlier = [each.end for _, each in parent.entries.values() if each.end <= name.start]
    later = [each.start for each, _ in parent.entries.values() if each.start >= value.end]
    start, end = (name.start, later[0]) if later else (max(earlier, default=name.start), value.end)
    return text[:start] + text[end:]


def _line_end(text: str, at: int) -> int:
    return found if (found := text.find("\n", at)) >= 0 else len(text)


def _lines(block: str, column: int) -> str:
    return "".join(f"\n{' ' * column}{line}" if line else "\n" for line in block.split("\n"))


def _at(values: Any, keys: Sequence[str]) -> Any:
    return reduce(lambda it, key: it.get(key, _ABSENT) if isinstance(it, dict) else _ABSENT, keys, values)


def _with(values: Any, keys: Sequence[str], value: Any) -> Any:
    if not keys:
        return value
    # `addon: false` is short for a map, and must stay switched off.
    entries = values if isinstance(values, dict) else {"enabled": False} if values is False else {}
    changed = {**entries, keys[0]: _with(entries.get(keys[0]), keys[1:], value)}
    return {key: each for key, each in changed.items() if each is not _ABSENT}


def _same(one: Any, other: Any) -> bool:
    """Python takes `true` for 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    return one == other and isinstance(one, bool) == isinstance(other, bool)
