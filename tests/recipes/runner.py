"""Follows a page of docs/recipes in a test project, as its reader would.

recipe = Recipe("roll-back", project)
ran = recipe.through("stacks history")  # Every block up to and including the next that holds this text.
assert "changed" in ran.output
recipe.finish()  # The rest of the page.
"""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from tests.support.paths import ROOT
from tests.support.project import TIMEOUT, Ran

PLAIN_COMMAND = re.compile(r"stacks [^|&;<>$`\\*]*")


class Recipe:
    """An `sh` block is run, and a `yaml` block is merged into stacks.yaml. Any other is passed over."""

    def __init__(self, name, project):
        self.project = project
        tokens = MarkdownIt().parse((ROOT / "docs/recipes" / f"{name}.md").read_text(encoding="utf-8"))
        self.blocks = [each for each in tokens if each.type == "fence" and each.info in ("sh", "yaml")]

    def through(self, text, *, status=0):
        """Follow the page through the next block that holds `text`. Its last command must give `status`.

        Gives what that command printed, or the whole block if it needed a shell.
        """
        assert any(text in each.content for each in self.blocks), f"the rest of the page has no {text!r}"
        while text not in self.blocks[0].content:
            self._next(0)
        return self._next(status)

    def finish(self):
        return [self._next(0) for _ in list(self.blocks)]

    @contextmanager
    def settings(self):
        """stacks.yaml, for an edit that the page describes in words, such as removing a key."""
        file = self.project.path / "stacks.yaml"
        document = yaml.safe_load(file.read_text(encoding="utf-8"))
        yield document
        file.write_text(yaml.safe_dump(document, sort_keys=False), encoding="utf-8")

    def _next(self, status):
        block = self.blocks.pop(0)
        if block.info == "yaml":
            with self.settings() as document:
                return _merge(document, yaml.safe_load(block.content))
        lines = block.content.strip().splitlines()
        if not all(PLAIN_COMMAND.fullmatch(line) for line in lines):
            return self._in_a_shell(block.content).checked(status)
        # Forked, which spares each command Python's start.
        *first, last = (shlex.split(line, comments=True)[1:] for line in lines)
        for arguments in first:
            self.project.run(*arguments)
        return self.project.run(*last, status=status)

    def _in_a_shell(self, script):
        environ = self.project.environ
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.project.path,
            env={**environ, "PATH": f"{Path(sys.executable).parent}:{environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        return Ran(done.returncode, done.stdout, done.stderr)


def _merge(document, edit):
    for key, value in edit.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            _merge(document[key], value)
        else:
            document[key] = value
