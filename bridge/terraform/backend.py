"""Which backend holds a module's state, and where exactly."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bridge.errors import BridgeError
from bridge.terraform.spec import Spec, bind
from bridge.terraform.store import StateStore
from bridge.terraform.store_backends import terraform_backend
from bridge.values import is_known, reveal

LOCAL_PATHS = {"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"}


@dataclass(frozen=True)
class Backend:
    type: str
    """Empty for a root's own, until `init` has told."""
    settings: dict[str, Any]
    declared: bool = False
    """Whether a root's configuration chooses it, so that `settings` only complete it."""

    @classmethod
    def local(cls, settings: Mapping[str, str], base: Path) -> Self:
        return cls("local", {key: str(base / value) for key, value in {**LOCAL_PATHS, **settings}.items()})

    @classmethod
    def found_by_init(cls, data_dir: Path) -> Self:
        file = data_dir / "terraform.tfstate"
        saved = (json.loads(file.read_bytes()).get("backend") if file.exists() else None) or {}
        settings = {name: value for name, value in saved.get("config", {}).items() if value is not None}
        return cls(saved.get("type", "local"), settings, declared=bool(saved))

    def file(self, workspace: str | None) -> Path:
        """The state file of a workspace, for a backend that `local` made."""
        if workspace in (None, "default"):
            return Path(self.settings["path"])
        return Path(self.settings["workspace_dir"], str(workspace), LOCAL_PATHS["path"])


def backend_of(spec: Spec, project_dir: Path, environ: Mapping[str, str]) -> Backend:
    if not is_known([spec.backend, spec.backend_config]):
        raise BridgeError("its backend's settings must be known before anything is applied.")
    extra = reveal(bind(spec.backend_config, environ))
    if spec.root and not spec.backend:
        return Backend("", extra, declared=True)
    store = StateStore.model_validate(spec.store)
    block = reveal(bind(spec.backend, environ)) or terraform_backend(
        store, spec.state_key, project_dir, environ
    )
    ((kind, settings),) = block.items()
    settings = {**(settings or {}), **extra}
    return Backend.local(settings, project_dir) if kind == "local" else Backend(kind, settings)
