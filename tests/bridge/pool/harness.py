"""Small modules, and a look at what the pool did for them."""

import os
import re
import textwrap

import psutil

from benchmarks.module import Module


def module_of(folder, text, name="module", **declared):
    source = folder / "source" / name
    source.mkdir(parents=True, exist_ok=True)
    (source / "main.tf").write_text(textwrap.dedent(text))
    return Module(folder, name, source=f"./source/{name}", **declared)


def plain_environ():
    return {name: os.environ[name] for name in ("PATH", "HOME", "STACKS_CACHE_DIR") if name in os.environ}


def served_by(log):
    """The pids of the pooled providers that these lines name."""
    return {int(pid) for pid in re.findall(r"from the pool \(pid (\d+)\)", "\n".join(log))}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def addresses(state):
    return {f"{each['type']}.{each['name']}" for each in state["resources"]}
