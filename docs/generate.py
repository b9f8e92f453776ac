"""Write the references that come from the code: `python docs/generate.py`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from components.catalog import reference
from stacks.cli import COMMANDS, stacks
from stacks.config.model import ProjectFile

DOCS = Path(__file__).parent
MARKER = "<!-- The rest is generated: python docs/generate.py -->\n"
IN_ADDONS_PAGE = {"AddonDefinition": "addons.md"}
ANY_JSON = {"$ref": "#/$defs/JsonValue"}
TYPE_NAMES = {"string": "text", "integer": "number", "boolean": "true or false"}


def pages() -> dict[Path, str]:
    generated = {"reference.md": _keys(), "cli.md": _commands()}
    texts = {
        DOCS / name: (DOCS / name).read_text(encoding="utf-8").partition(MARKER)[0]
        + MARKER
        + "\n".join(lines)
        + "\n"
        for name, lines in generated.items()
    }
    return texts | {DOCS / "addons.md": reference.refreshed((DOCS / "addons.md").read_text(encoding="utf-8"))}


def _keys() -> Iterator[str]:
    schema = ProjectFile.model_json_schema()
    definitions = schema["$defs"]
    del definitions["ClusterConfig"]["properties"]["name"]
    # Each model is described once, under the first key that leads to it.
    titles = {"ClusterConfig": "A cluster", "": "The file"}
    queue = [("", schema, ""), ("ClusterConfig", definitions["ClusterConfig"], "")]
    while queue:
        name, model, prefix = queue.pop(0)
        model = next((each for each in model.get("anyOf", ()) if "properties" in each), model)
        yield from ("", f"## {titles[name]}", "")
        yield from (model["description"], "") if "description" in model else ()
        yield from ("| Key | Type | Default | Meaning |", "|---|---|---|---|")
        found = []
        for key, field in model["properties"].items():
            for inner, path in _models_in(field, prefix + key):
                if inner not in titles and inner not in IN_ADDONS_PAGE:
                    titles[inner] = f"`{path}`"
                    found.append((inner, definitions[inner], f"{path}."))
            default = "required" if key in model.get("required", ()) else _default(field)
            yield f"| `{key}` | {_type(field, titles)} | {default} | {_cell(field.get('description', ''))} |"
        queue = found + queue if name else queue + found


def _models_in(field: Any, path: str) -> Iterator[tuple[str, str]]:
    if not isinstance(field, dict):
        return
    if "$ref" in field and field != ANY_JSON:
        yield field["$ref"].rpartition("/")[2], path
    for choice in field.get("anyOf", ()):
        yield from _models_in(choice, path)
    yield from _models_in(field.get("items"), f"{path}[]")
    yield from _models_in(field.get("additionalProperties"), f"{path}.NAME")


def _type(field: Any, titles: dict[str, str]) -> str:
    if not isinstance(field, dict) or field == ANY_JSON:
        return "any"
    if "$ref" in field:
        name = field["$ref"].rpartition("/")[2]
        anchor = "".join(
            each for each in titles.get(name, "").lower().replace(" ", "-") if each.isalnum() or each == "-"
        )
        return f"[settings]({IN_ADDONS_PAGE.get(name, f'#{anchor}')})"
    if "anyOf" in field:
        return " or ".join(_type(each, titles) for each in field["anyOf"] if each.get("type") != "null")
    if choices := field.get("enum") or ("const" in field and [field["const"]]):
        return ", ".join(f"`{json.dumps(each) if isinstance(each, bool) else each}`" for each in choices)
    if field.get("type") in ("array", "object"):
        inner = _type(field.get("items") or field.get("additionalProperties"), titles)
        return ("list" if field["type"] == "array" else "map") + ("" if inner == "any" else f" of {inner}")
    return TYPE_NAMES.get(field.get("type"), field.get("type", "any"))


def _default(field: dict[str, Any]) -> str:
    default = field.get("default")
    if default in (None, "", []) or isinstance(default, dict):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _commands() -> Iterator[str]:
    root = click.Context(
        stacks, info_name="stacks", terminal_width=110, max_content_width=110, **stacks.context_settings
    )
    for name in COMMANDS:
        command = stacks.get_command(root, name)
        assert command is not None
        context = click.Context(command, root, name)
        inner = command.commands.items() if isinstance(command, click.Group) else ()
        for each in [click.Context(sub, context, key) for key, sub in inner if not sub.hidden] or [context]:
            yield from ("", f"## {each.command_path}", "", "```text", each.get_help(), "```")


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8")
