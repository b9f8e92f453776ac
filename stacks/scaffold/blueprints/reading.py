"""The calls of the module in a file. Whatever Terraform would have to compute is left as `${...}`."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hcl2
from lark import LarkError

from bridge.values import leaves, transform
from stacks.config import document
from stacks.config.errors import Place

_PLAIN = hcl2.SerializationOptions(
    strip_string_quotes=True, preserve_heredocs=False, with_comments=False, explicit_blocks=False
)


@dataclass(frozen=True)
class Source:
    calls: dict[str, dict[str, Any]]
    """The arguments of each. A tfvars file is one call with no name."""
    region: Any


def read(file: Path) -> Source:
    try:
        parsed = hcl2.loads(document.read_text(file) + "\n", serialization_options=_PLAIN)
    except LarkError as error:
        document.fail(Place(file, max(getattr(error, "line", 0), 0)), "not valid HCL.")
    modules = {name: body for block in _blocks(parsed, "module") for name, body in block.items()}
    known = {f"${{local.{key}}}": each for block in _blocks(parsed, "locals") for key, each in block.items()}
    for name, body in modules.items():
        if "/eks/aws" in str(body.get("source")):
            known[f"${{module.{name}.cluster_name}}"] = body.get("cluster_name") or body.get("name")
    calls = {name: body for name, body in modules.items() if "blueprints-addons" in str(body.get("source"))}
    if not modules:
        # gitops-bridge's examples keep the flags in one map.
        flags = parsed.pop("addons") if isinstance(parsed.get("addons"), dict) else {}
        calls = {"": parsed | flags}
    calls = calls or {name: body for name, body in modules.items() if any(map(_is_flag, body))}
    if not any(
        _is_flag(key) or key in ("helm_releases", "eks_addons") for it in calls.values() for key in it
    ):
        message = "expected `enable_...` settings, at the top or in an eks-blueprints-addons module block."
        document.fail(Place(file, 0), message)
    providers = (each["aws"] for each in _blocks(parsed, "provider") if "aws" in each)
    region = next((each.get("region") for each in providers if "alias" not in each), parsed.get("region"))
    return Source({name: _resolved(body, known) for name, body in calls.items()}, _resolved(region, known))


def is_computed(value: Any) -> bool:
    texts = (each for keys, leaf in leaves(value) for each in (*keys, leaf) if isinstance(each, str))
    return any(re.search(r"(?<!\$)\$\{|(?<!%)%\{", each) for each in texts)


def literal(value: Any) -> Any:
    """What a value that is not computed stands for."""
    return transform(
        value, lambda it: it.replace("$${", "${").replace("%%{", "%{") if isinstance(it, str) else it
    )


def _is_flag(key: str) -> bool:
    return key.startswith("enable_")


def _blocks(parsed: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    found = parsed.get(kind)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _resolved(value: Any, known: dict[str, Any], through: tuple[str, ...] = ()) -> Any:
    """With the file's own locals filled in. A variable's default is not, since a tfvars file may beat it."""

    def leaf(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        if known.get(text) is not None and text not in through:
            return _resolved(known[text], known, (*through, text))
        if encoded := re.fullmatch(r"\$\{(?:yaml|json)encode\((\{.*\})\)\}", text, re.DOTALL):
            try:
                inner = _resolved(
                    hcl2.loads(f"x = {encoded[1]}\n", serialization_options=_PLAIN)["x"], known, through
                )
            except LarkError:
                return text
            return text if is_computed(inner) else json.dumps(inner)
        return text

    return transform(value, leaf)
