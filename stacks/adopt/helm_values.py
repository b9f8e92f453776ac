"""Ask Helm what a release's `values` and `set` come to, since `--set` has a language of its own."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bridge.toolchain import HELM, require
from bridge.values import transform
from stacks.manifests.errors import Broken
from stacks.manifests.programs import output_of

_FLAGS = {"string": "--set-string", "literal": "--set-literal"}


def merged(documents: Iterable[str], sets: Iterable[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """Raises Broken if Helm refuses them. An entry of `sets` has a name, a value and perhaps a type."""
    with TemporaryDirectory() as folder:
        chart, flags = Path(folder), []
        (chart / "templates").mkdir()
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: values, version: 1.0.0}")
        (chart / "templates/values.yaml").write_text("values: {{ toJson .Values }}")
        for index, text in enumerate(documents):
            (chart / f"{index}.yaml").write_text(text, encoding="utf-8")
            flags.append(f"--values={index}.yaml")
        flags += [f"{_FLAGS.get(str(e.get('type')), '--set')}={e['name']}={_text(e['value'])}" for e in sets]
        printed = output_of([require(HELM), "template", ".", *flags], Broken, cwd=chart)
    return dict(json.loads(printed.partition("\nvalues: ")[2]))


def as_text_in_yaml(value: Any) -> Any:
    """For stacks.yaml, where `${{` starts a reference, and a number such as 1e-07 can only be text."""

    def written(leaf: Any) -> Any:
        if isinstance(leaf, float) and "e" in str(leaf):
            return str(leaf)
        return leaf.replace("${{", "$${{") if isinstance(leaf, str) else leaf

    return transform(value, written)


def _text(value: Any) -> str:
    """As Terraform hands it to the provider."""
    if isinstance(value, list):
        return f"{{{','.join(map(_text, value))}}}"
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
