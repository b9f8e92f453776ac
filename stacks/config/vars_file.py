"""A file of variables: tfvars, JSON or YAML, under the limits of stacks.yaml."""

import json
import re
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Any

from bridge.terraform.interface import parse_tfvars
from stacks.config import document
from stacks.config.errors import ConfigError, Mistake, Place

_BY_SOPS = "ENC[AES256_GCM,data:"
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|#.*|([\[{(])|([\]})])')


def read(file: Path) -> dict[str, Any]:
    mistakes: list[Mistake] = []
    if _BY_SOPS in document.read_text(file):
        document.fail(Place(file, 0), "SOPS has encrypted this file. Give it as `sops`, in place of `file`.")
    try:
        is_yaml = file.suffix.lower() in (".yaml", ".yml")
        values = document.read(file, mistakes).plain() if is_yaml else _read_as_tofu_would(file)
    except json.JSONDecodeError as error:
        document.fail(Place(file, error.lineno), f"not valid JSON: {error.msg}.")
    except ValueError as error:
        document.fail(Place(file, 0), f"{str(error).partition(';')[0]}.")
    if mistakes:
        raise ConfigError(mistakes)
    if not isinstance(values, dict):
        document.fail(Place(file, 1), "expected a map of variables.")
    return values


def _read_as_tofu_would(file: Path) -> Any:
    text = document.read_text(file)
    steps = (bool(each[1]) - bool(each[2]) for each in _STRING_OR_BRACKET.finditer(text))
    if any(depth > document.MAX_DEPTH for depth in accumulate(steps)):
        raise ValueError(f"values are nested deeper than the limit of {document.MAX_DEPTH}")
    if file.suffix.lower() != ".json":
        return parse_tfvars(text, str(Place(file, 0)))
    values = json.loads(text, object_pairs_hook=_without_repeats)
    json.dumps(values, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than JSON has.
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'"{key}" is given twice')
    return dict(pairs)
