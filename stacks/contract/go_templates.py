"""Make an ApplicationSet's Go templates tell which keys they miss, where Argo CD would print nothing.

Argo CD runs them, so a read counts only if it is reached. Their text is used for two things: to edit the
reads, and to see whether the author has given one a fallback.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bridge.values import leaves, transform
from gitops.keys import Source
from gitops.model import SECTIONS

ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}", re.DOTALL)
SOURCES: dict[str, Source] = {"annotations": "annotation", "labels": "label"}
NOTHING = '(index (dict) "")'

_NO_ENTRY = re.compile(r'executing "\w*" at <(.*?)>: map has no entry for key "([^"]*)"')
_KEY = r'("[^"]*"|`[^`]*`|[$.][\w.]+|\([^()]*\))'
_BINDING = re.compile(r"(\$\w+)\s*:=\s*\$?\.metadata\.(annotations|labels)")
_MISSED = re.compile(r"gitops-bridge-missed/(annotations|labels)/(\S*?)/end")
_LENIENT = re.compile(
    r"^(else\s+)?(if|with|range)\b|\b(default|coalesce|or|ternary|dig|hasKey|empty)\s|\|\s*default"
)
_CONDITION = re.compile(r"(else\s+)?(if|with)\b")
_DOCUMENTS = ("handoff_values", "handoff_json", "values_yaml")


class Miss(NamedTuple):
    """A read by dots that Argo CD has stopped at."""

    expression: str
    """As the templates spell it. After parentheses it is only the dots that follow them, with the `)`."""
    key: str

    @classmethod
    def told_by(cls, error: str, spec: Any) -> "Miss | None":
        if not (found := _NO_ENTRY.search(error)):
            return None
        if found[2] in found[1].split(".")[1:]:
            return cls(found[1], found[2])
        # After parentheses, Go names the last thing inside them.
        chain = re.search(rf"\)(\.\w+)*\.{re.escape(found[2])}\b(\.\w+)*", " ".join(actions_in(spec)))
        return cls(chain[0], found[2]) if chain else None

    def read(self, spec: Any, *, of_config_map: bool) -> tuple[Source, str] | None:
        """What it is in the handoff, if it is anything there."""
        start, *keys = self.expression.split(".")
        text = " ".join(f"{{{{{each}}}}}" for each in actions_in(spec))
        if keys[:1] == ["metadata"] and keys[1:2] and keys[1] in SOURCES:
            return SOURCES[keys[1]], self.key
        opening = rf"{re.escape(start)}\s*:?=" if start.startswith("$") else r"\bwith"
        if len(keys) == 1 and (
            bound := re.search(rf"{opening}\s*\$?\.metadata\.(annotations|labels)\s*}}", text)
        ):
            return SOURCES[bound[1]], self.key
        if start not in ("", "$") and keys[0] in SECTIONS and any(each in text for each in _DOCUMENTS):
            return "path", ".".join(keys)
        return ("key", self.key) if of_config_map and len(keys) == 1 and "_" in self.key else None

    def replaced(self, spec: Any, value: str) -> Any:
        """The spec with a template's expression in place of this read."""
        after_parentheses = self.expression.startswith(")")
        pattern = ("" if after_parentheses else r"(?<![\w)$])") + rf"{re.escape(self.expression)}(?![\w.])"
        if after_parentheses:
            pattern = rf"\([^()]*(?:\([^()]*\)[^()]*)*{pattern}"
        return _in_actions(spec, lambda action: re.sub(pattern, lambda _: value, action))


def actions_in(spec: Any) -> list[str]:
    texts = (leaf for _, leaf in leaves(spec) if isinstance(leaf, str))
    return [each for text in texts for each in ACTION.findall(text) if not each.startswith("/*")]


def has_fallback(spec: Any, key: str) -> bool:
    """Whether a condition tests the key, or every read of it has a default."""
    reading = [each for each in actions_in(spec) if re.search(rf'[."`]{re.escape(key)}\b', each)]
    return any(map(_CONDITION.match, reading)) or (bool(reading) and all(map(_LENIENT.search, reading)))


def with_telling_index(spec: Any) -> Any:
    """`index` gives empty text for a missing key. Where no fallback follows, have it give a mark."""

    maps = {rf"\$?\.metadata\.{each}": each for each in SOURCES}
    maps |= {
        re.escape(found[1]): found[2] for each in actions_in(spec) if (found := _BINDING.fullmatch(each))
    }

    def edited(action: str) -> str:
        for name, section in () if _LENIENT.search(action) else maps.items():
            telling = rf'or (index \1 \2) (print "gitops-bridge-missed/{section}/" \2 "/end")'
            action = re.sub(rf"\bindex\s+({name})\s+{_KEY}", telling, action)
        return action

    return _in_actions(spec, edited)


def missed_in(text: str) -> Iterator[tuple[Source, str]]:
    """The marks that `with_telling_index` has left in Applications, or in an error."""
    return ((SOURCES[section], key) for section, key in _MISSED.findall(text))


def _in_actions(spec: Any, edit: Any) -> Any:
    def edited(action: re.Match[str]) -> str:
        return action[0].replace(action[1], edit(action[1]), 1)

    return transform(spec, lambda leaf: ACTION.sub(edited, leaf) if isinstance(leaf, str) else leaf)
