"""Find the handoff keys that an ApplicationSet's templates read, and expand the simple expressions.

It knows both Go templates and Argo CD's older `{{name}}` syntax. `application_sets` calls it.
"""

import json
import re
from collections.abc import Iterator

from gitops.keys import Source
from gitops.unknown import UNKNOWN
from stacks.contract.findings import Read
from stacks.contract.generators import FROM_CONFIG_MAP, Parameters
from stacks.contract.view import ConsumerView

ACTION = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}", re.DOTALL)

_SECTIONS: dict[str, Source] = {"annotations": "annotation", "labels": "label"}
_FAST = re.compile(r"metadata\.(annotations|labels)\.(\S+)")
_DOTTED = re.compile(r"\.metadata\.(annotations|labels)\.(\w+)")
_INDEXED = re.compile(r"(?:index|get)\s+\$?\.metadata\.(annotations|labels)\s+[\"`]([^\"`]+)[\"`]")
_TOP_LEVEL = re.compile(r"(?<![\w)$])\.([a-z]\w*_\w+)\b(?!\.)")
_DOCUMENT = r"\$?\.(?:metadata\.annotations\.handoff_values|handoff_json|values_yaml)"
_PARSED = rf"(?:(?:mustF|f)rom(?:Json|Yaml)\s+{_DOCUMENT}|{_DOCUMENT}\s*\|\s*(?:mustF|f)rom(?:Json|Yaml))"
_LENIENT = re.compile(r"^(else\s+)?(if|with)\b|\b(default|coalesce|or|ternary)\b")


def reads_in(text: str, go: bool, strict: bool, parameters: Parameters) -> Iterator[Read]:
    """`strict` is `missingkey=error`, under which dotted access fails even with a default."""
    actions = [each for each in ACTION.findall(text) if not each.startswith("/*")]
    if not go:
        for action in actions:
            if found := _FAST.fullmatch(action):
                yield Read(_SECTIONS[found[1]], found[2])
            elif FROM_CONFIG_MAP in parameters and _TOP_LEVEL.fullmatch(f".{action}"):
                yield Read("key", action)
        return
    conditions = " ".join(each for each in actions if re.match(r"(else\s+)?(if|with)\b", each))
    variables = [
        found[1] for each in actions if (found := re.fullmatch(rf"(\$\w+)\s*:?=\s*\(?{_PARSED}\)?", each))
    ]
    document = "|".join((rf"\({_PARSED}\)", *map(re.escape, variables)))
    for action in actions:
        lenient = bool(_LENIENT.search(action))
        indexed = [Read(_SECTIONS[kind], key) for kind, key in _INDEXED.findall(action)]
        dotted = list(_dotted_reads(action, document, parameters))
        # A key that a condition tests is only read where it exists.
        for read in (dotted if strict else []) if lenient else (*indexed, *dotted):
            tested_by_dot = not strict and re.search(rf"\.{re.escape(read.key)}\b", conditions)
            if f'"{read.key}"' not in conditions and not tested_by_dot:
                yield read


def _dotted_reads(action: str, document: str, parameters: Parameters) -> Iterator[Read]:
    """`document` is a pattern for the expressions that stand for the parsed handoff."""
    yield from (Read(_SECTIONS[kind], key) for kind, key in _DOTTED.findall(action))
    yield from (Read("path", path[1:]) for path in re.findall(rf"(?:{document})((?:\.\w+)+)", action))
    if FROM_CONFIG_MAP in parameters:
        yield from (Read("key", key) for key in _TOP_LEVEL.findall(action))


def expand(text: str, parameters: Parameters, view: ConsumerView) -> str:
    """Actions that only print a parameter are replaced by it, and all others by the mark of an unknown."""

    def printed(action: re.Match[str]) -> str:
        expression, *filters = (part.strip() for part in action[1].split("|"))
        if found := _INDEXED.fullmatch(expression):
            expression = f"metadata.{found[1]}.{found[2]}"
        value = parameters.get(expression.lstrip("$."))
        if found := re.fullmatch(rf"\({_PARSED}\)\.([\w.]+)", action[1].removesuffix("| quote").strip()):
            value, filters = view.value("path", found[1]), ["quote"] if action[1].endswith("quote") else []
        if not isinstance(value, str) or any(each not in ("quote", "squote", "toJson") for each in filters):
            return UNKNOWN
        return json.dumps(value) if filters else value

    return ACTION.sub(printed, text)
