"""`kustomize build`, with what an Application's `source.kustomize` lays over a folder."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from bridge.toolchain import KUSTOMIZE, require
from stacks.manifests.errors import Broken, NotRendered, Unavailable
from stacks.manifests.programs import output_of

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_SAME_NAME = ("namePrefix", "nameSuffix", "namespace", "commonLabels", "commonAnnotations", "patches")
_NAME_FOLDERS = ("resources", "bases", "components", "generators", "transformers", "validators")
_FAILED_TO_FETCH = ("failed to run", "hit 27s timeout", "dial tcp", "proxyconnect", "--enable-helm")


def is_kustomization(folder: Path) -> bool:
    return any((folder / each).is_file() for each in FILE_NAMES)


def bases_of(folder: Path) -> list[str]:
    """The folders that a Kustomization names, by their paths from it."""
    named: list[Any] = []
    for name in FILE_NAMES:
        # Kustomize will say what is wrong with a file that is broken.
        with suppress(OSError, yaml.YAMLError, AttributeError, TypeError):
            settings = yaml.load((folder / name).read_bytes(), yaml.BaseLoader)
            named += [each for key in _NAME_FOLDERS for each in settings.get(key) or ()]
    paths = (each for each in named if isinstance(each, str) and "\n" not in each)  # Not inline YAML.
    return [each for each in paths if (folder / each).is_dir()]


def build(folder: Path, settings: Mapping[str, Any], scratch: Path, variables: Mapping[str, str]) -> str:
    """Argo CD edits its own copy of the folder. An overlay in `scratch` leaves the user's as it is."""

    def relative(path: Path) -> str:
        return os.path.relpath(path.resolve(), scratch.resolve())

    components = [folder / each for each in settings.get("components") or ()]
    overlay = {
        "resources": [relative(folder)],
        "components": [
            relative(e) for e in components if e.exists() or not settings.get("ignoreMissingComponents")
        ],
        "replicas": [{**each, "count": int(each["count"])} for each in settings.get("replicas") or ()],
        **{key: settings[key] for key in (*_SAME_NAME, "buildMetadata") if settings.get(key)},
    }
    (scratch / FILE_NAMES[0]).write_text(json.dumps(overlay), encoding="utf-8")
    program = require(KUSTOMIZE)
    if images := settings.get("images"):
        output_of([program, "edit", "set", "image", "--", *images], Broken, cwd=scratch)
    try:
        return output_of([program, "build", scratch], Broken, variables=variables)
    except Broken as error:
        raise reason_for(str(error).replace(f"{scratch.resolve()}/", "")) from None


def reason_for(error: str) -> NotRendered:
    """Whether Argo CD may inflate charts is a setting of its own, which no file here tells."""
    return Unavailable(error) if any(each in error for each in _FAILED_TO_FETCH) else Broken(error)
