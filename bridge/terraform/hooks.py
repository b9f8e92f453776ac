"""Run a team's own commands around init, plan, apply and destroy."""

import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from bridge.errors import BridgeError
from bridge.terraform.folder import WorkFolder
from bridge.terraform.spec import Spec, bind
from bridge.toolchain import with_scripts_on_path
from bridge.values import is_known, reveal, secret_texts, to_json

LINES_SHOWN = 20
SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".rb", ".pl", ".ps1")
_PROJECT_DIR = re.compile(r"^\$\{?(PWD|STACKS_PROJECT_DIR)\b\}?|^\$\(pwd\)")
_MODULE_DIR = re.compile(r"^\$\{?STACKS_MODULE_DIR\b\}?")


def words(command: str) -> list[str]:
    """Split a command into words, as far as that is possible without a shell. An open quote ends the list."""
    found = []
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    with suppress(ValueError):
        for word in lexer:
            found.append(word)
    return found


def scripts_of(spec: Spec, project_dir: Path) -> list[str]:
    """The project's files that its hooks and its wrapper run, and not those that they read or write."""
    return [
        name
        for command in (spec.command or "", *(hook["run"] for hook in spec.hooks.values()))
        for name in paths_in(command, spec)
        if os.path.isfile(project_dir / name)  # noqa: PTH113 - no error for odd text
        and (name.endswith(SCRIPT_SUFFIXES) or os.access(project_dir / name, os.X_OK))
    ]


def paths_in(command: str, spec: Spec) -> list[str]:
    """Every path that a word of the command may name, relative to the project's folder."""
    folders, found = ["."], []
    for before, word in pairwise(["", *words(command)]):
        named = _MODULE_DIR.sub(lambda _: spec.source, _PROJECT_DIR.sub(".", word))
        if before == "cd":
            folders.append(os.path.join(folders[-1], named))  # noqa: PTH118
        found += [os.path.normpath(os.path.join(each, named)) for each in folders]  # noqa: PTH118
    return [each for each in found if not each.startswith("/")]


def run_hook(name: str, folder: WorkFolder, environ: Mapping[str, str], **documents: Any) -> None:
    """Each of `documents` becomes a JSON file, named by STACKS_<ITS NAME>_FILE."""
    call, hook = folder.call, folder.spec.hooks.get(name)
    if hook is None:
        return
    variables = bind(hook.get("env", {}), environ)
    call.hide(secret_texts([variables, documents]))
    call.progress(f"running the {name} hook")
    with tempfile.TemporaryDirectory(dir=folder.scratch) as scratch:
        environ = {
            "STACKS_CLUSTER": call.stack,
            **with_scripts_on_path(environ),
            **{key: _as_text(reveal(value)) for key, value in variables.items() if is_known(value)},
            "STACKS_MODULE": call.label,
            "STACKS_MODULE_DIR": str(folder.module_dir),
            "STACKS_HOOK": name,
        }
        for key, document in documents.items():
            file = Path(scratch, f"{key}.json")
            file.write_text(to_json(reveal(document)), encoding="utf-8")
            environ[f"STACKS_{key.upper()}_FILE"] = str(file)
        log = Path(scratch, "log")
        failure = _run(hook["run"], folder.home_of(words(hook["run"])), environ, hook["timeout"], log)
        lines = log.read_text(encoding="utf-8", errors="replace")
    call.log(call.redact(lines).rstrip())
    if failure:
        tail = call.redact(lines).splitlines()[-LINES_SHOWN:]
        raise BridgeError("\n".join([f"the {name} hook {failure}.", *tail]))


def _run(command: str, cwd: Path, environ: Mapping[str, str], timeout: float, log: Path) -> str | None:
    """What went wrong, if anything did."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=cwd,
            env=environ,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        status = process.wait(timeout)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        return f"did not finish in {timeout:g} s"
    return f"exited with status {status}" if status else None


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)
