"""Run the programs that tests call for themselves: any command, Git and Helm."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import psutil
import yaml

from bridge.toolchain import HELM, require


def run(*command: str | Path, env: Mapping[str, str], stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(command, input=stdin, env=env, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def git(folder, *arguments):
    """Without the user's own settings."""
    author = ("-c", "user.name=test", "-c", "user.email=test@localhost")
    return run("git", *author, *arguments, env={"PATH": os.environ["PATH"]}, cwd=folder)


def commit(folder, branch="main"):
    """All that is in the folder, which becomes a repository if it is none. Returns the commit."""
    git(folder, "init", f"--initial-branch={branch}")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message", "Change")
    return git(folder, "rev-parse", "HEAD").strip()


def helm_template(release, chart, values, *flags, env=None, loader=yaml.CSafeLoader):
    """The objects that the chart renders."""
    words = (require(HELM), "template", release, chart, *flags, "--values=-")
    return [
        each for each in yaml.load_all(run(*words, env=env or {}, stdin=json.dumps(values)), loader) if each
    ]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
