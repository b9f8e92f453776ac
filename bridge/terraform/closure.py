"""Tell whether a module's plan depends only on its configuration and variables. If not, every `up` plans it.

Which files a module reads cannot be told from its text. But it reads none unless it names a function such as
`file`, or uses a provider that may read files, so this searches for those. `discovery` stores the result, and
`doubts` and the skip cache act on it.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bridge.providers import WRITING_NO_FILES
from bridge.terraform.sources import configuration_in
from bridge.terraform.spec import Spec

_REACHING_OUT = re.compile(
    r"\b(file(base64)?(exists|set|md5|sha\d+)?|template(file|string)|abspath|pathexpand"
    r"|(plan)?timestamp|uuid|bcrypt)\s*(?=[(#]|/[*/])"
    r"|\b(terraform_remote_state|time_rotating|validity_period_hours|path\s*(\.\s*cwd|\[))"
)
_OWN_PATH = re.compile(r"\bpath\s*(\.\s*module|\[)")
_RUNNING_PROGRAMS = ("ansible", "archive", "docker", "external", "local", "packer", "shell")
"""Or writing files."""
_HOOKS_OF_A_PLAN = ("preInit", "postInit", "prePlan", "postPlan")


def opening(folders: Iterable[Path], providers: Iterable[str]) -> str:
    """Why the configuration may read something besides its variables, such as a file. Empty if it cannot."""
    if source := _reading_files(providers):
        return f"its provider {source} may read files"
    found = _search(_REACHING_OUT, folders)
    return found and f"it uses {found.strip()}"


def habits(local: Sequence[Path], elsewhere: Sequence[Path], providers: Collection[str]) -> dict[str, bool]:
    """The traits by which `workplace` decides where tofu can run, such as whether the module runs programs.

    `elsewhere` are the folders whose `path.module` is not their real path.
    """
    everywhere = [*local, *elsewhere]
    provisions = mentions(everywhere, "local-exec")
    return {
        "runs_programs": provisions
        or any(each.rpartition("/")[2] in _RUNNING_PROGRAMS for each in providers),
        "may_run_programs": provisions or bool(_reading_files(providers)),
        "lists_files": mentions(everywhere, "fileset"),
        "uses_its_path": bool(_search(_OWN_PATH, elsewhere)) or mentions(local, r"\.terraform/"),
        "climbs": mentions(everywhere, r"\.\./", "dirname", r'"\.\."'),
    }


def doubt(spec: Spec, environ: Mapping[str, str]) -> str:
    """Why the module may have changed although its inputs have not."""
    if spec.is_built_in:
        return ""
    if spec.command or spec.hooks.keys() & _HOOKS_OF_A_PLAN:
        return "a command of its own runs before its plan"
    if flags := [name for name, value in environ.items() if name.startswith("TF_CLI_ARGS") and value]:
        return f"{flags[0]} is set"
    return str(spec.interface.get("opening", "an earlier release applied it"))


def mentions(folders: Iterable[Path], *words: str) -> bool:
    return bool(_search(re.compile("|".join(words)), folders))


def _reading_files(providers: Iterable[str]) -> str:
    others = (
        each
        for each in providers
        if each.lower().removeprefix("registry.terraform.io/") not in WRITING_NO_FILES
    )
    return next(others, "")


def _search(pattern: re.Pattern[str], folders: Iterable[Path]) -> str:
    for file in (each for folder in folders for each in configuration_in(folder)):
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        if file.suffix == ".json":  # JSON may write any letter as an escape.
            with suppress(ValueError):
                text = re.sub(r"\\[nrt]", " ", json.dumps(json.loads(text)))
        if found := pattern.search(text):
            return found[0]
    return ""
