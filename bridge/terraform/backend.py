"""Which backend holds a module's state, and where exactly."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.terraform.spec import Spec, bind
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import terraform_backend
from bridge.values import is_known, reveal

_BLOCK_COMMENT = re.compile(r"^\s*/\*.*?\*/", re.MULTILINE | re.DOTALL)
_HCL_BACKEND = re.compile(
    r'^(?:\s*terraform\s*\{)?\s*(?:backend\s+"?(\w+)"?|cloud)\s*\{([^}]*)', re.MULTILINE
)
_JSON_BACKEND = re.compile(r'"backend"\s*:\s*\{\s*"(\w+)"\s*:\s*\{([^}]*)')
_LOCAL_SETTING = re.compile(r'^[\s{,]*"?(path|workspace_dir)"?\s*[=:]\s*"([^"]*)"', re.MULTILINE)


@dataclass(frozen=True)
class Backend:
    type: str
    settings: dict[str, Any]
    declared: bool = False
    """Whether a root has the block itself, so that `settings` only complete it."""


def backend_of(spec: Spec, copy: Path, project_dir: Path, environ: Mapping[str, str]) -> Backend:
    """`copy` is the folder in which tofu runs."""
    if not is_known([spec.backend, spec.backend_config]):
        raise BridgeError("its backend's settings must be known before anything is applied.")
    extra = reveal(bind(spec.backend_config, environ))
    if spec.root and not spec.backend:
        return _of_root(spec, extra, copy, project_dir)
    store = StateStore.model_validate(spec.store)
    block = reveal(bind(spec.backend, environ)) or terraform_backend(
        store, spec.state_key, project_dir, environ
    )
    ((kind, settings),) = block.items()
    settings = {**(settings or {}), **extra}
    return _local(settings, project_dir) if kind == "local" else Backend(kind, settings)


def _of_root(spec: Spec, extra: dict[str, Any], copy: Path, project_dir: Path) -> Backend:
    kind, body = _declared_in(copy)
    if kind != "local":
        return Backend(kind, extra, declared=True)
    if not spec.is_local and "path" not in extra:
        raise BridgeError("a remote root with local state needs `backendConfig: {path: ...}`.")
    # The state stays in the user's folder, although tofu runs in a copy.
    home = _local(dict(_LOCAL_SETTING.findall(body)), project_dir / spec.source if spec.is_local else copy)
    return Backend("local", home.settings | {key: str(project_dir / value) for key, value in extra.items()})


def _local(settings: Mapping[str, str], base: Path) -> Backend:
    paths = {"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d", **settings}
    return Backend("local", {key: str(base / value) for key, value in paths.items()})


def _declared_in(root: Path) -> tuple[str, str]:
    """The type and text of the root's backend block. Tofu has no command that tells before init."""
    found = ("local", "")
    files = [
        file for file in root.iterdir() if re.fullmatch(r"(?!stacks[._]).*\.(tf|tofu)(\.json)?", file.name)
    ]
    for file in sorted(files, key=lambda each: ("override" in each.name, each.name)):
        text = _BLOCK_COMMENT.sub("", file.read_text(encoding="utf-8-sig", errors="replace"))
        if block := (_JSON_BACKEND if file.suffix == ".json" else _HCL_BACKEND).search(text):
            found = (block[1] or "cloud", block[2])
    return found
