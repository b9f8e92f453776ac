"""Rewrite a path, which is relative to the file that holds it, as relative to the project."""

import os
import posixpath
import re
import shlex
from pathlib import Path

from bridge.terraform.sources import portable_name
from bridge.values import Keys

_PATH_KEYS = re.compile(
    r"modules\.[^.]+\.(varsFrom\.\d+\.(file|sops)|git\.(sshKey|knownHosts)|backendConfig\.path|backend\.local\.path)"
    r"|kubernetes\.kubeconfig|access\.caFile|gitops\.consumers\.\d+|policies\.\d+|secrets\..+\.dataFrom\.\d+\.sops"
)
_SOURCE_KEYS = re.compile(r"modules\.[^.]+\.source")
_COMMAND_KEYS = re.compile(r"modules\.[^.]+\.(command|hooks\.\w+(\.run)?)")
_STATE_KEYS = re.compile(r"state(\.url)?")
_RELATIVE_WORD = re.compile(r"(?<!\S)\.\.?/")


def is_command(keys: Keys) -> bool:
    return _COMMAND_KEYS.fullmatch(".".join(map(str, keys))) is not None


def rebase(text: str, keys: Keys, folder: Path, project_dir: Path) -> str:
    """`keys` lead from the cluster to the text, which was written in a file in `folder`."""
    if folder == project_dir:
        return text
    key, prefix = ".".join(map(str, keys)), os.path.relpath(folder, project_dir)
    prefix = prefix if prefix.startswith("..") else f"./{prefix}"
    if _SOURCE_KEYS.fullmatch(key) and text.startswith("."):
        return portable_name(posixpath.join(prefix, text))
    if _PATH_KEYS.fullmatch(key) and not text.startswith("~"):
        return posixpath.normpath(posixpath.join(prefix, text))
    if is_command(keys):
        return _RELATIVE_WORD.sub(lambda word: f"{shlex.quote(prefix)}/{word[0]}", text)
    if _STATE_KEYS.fullmatch(key) and re.match(r"file://[^/~]", text):
        return f"file://{posixpath.join(prefix, text.removeprefix('file://'))}"
    return text
