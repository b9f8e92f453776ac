"""Progress on a terminal, and in CI."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from bridge.run import Event
from stacks.report.progress import Progress
from tests.stacks.fleet.harness import change

SHOW = """
from pathlib import Path
from bridge.run import Event
from stacks.report.progress import Progress

with Progress(Path(), "up") as progress:
    progress.event("dev", Event(kind="started", module="network", text="applying"))
    progress.event("dev", Event(kind="warning", module="network", text="look [red]here"))
"""
HIDES_THE_CURSOR = "\x1b[?25l"
COLOUR = re.compile(r"\x1b\[(\d+;)*3\dm")


def on_a_terminal(folder, **environ):
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", SHOW],
        cwd=folder,
        env={"TERM": "xterm", **environ},
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    seen = b""
    with os.fdopen(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends a terminal with EIO.
        while chunk := stream.read(4096):
            seen += chunk
    return seen.decode()


@pytest.mark.parametrize(("environ", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_a_live_view(tmp_path, environ, coloured):
    seen = on_a_terminal(tmp_path, **environ)
    assert HIDES_THE_CURSOR in seen
    assert "dev/network: warning: look [red]here" in seen
    assert bool(COLOUR.search(seen)) == coloured


@pytest.mark.parametrize("environ", [{"CI": "true"}, {"TERM": "dumb"}])
def test_ci_gets_plain_lines_even_on_a_terminal(tmp_path, environ):
    lines = on_a_terminal(tmp_path, **environ).splitlines()
    assert lines == ["dev/network: applying", "dev/network: warning: look [red]here"]


@pytest.mark.parametrize(("action", "word"), [("forget", "forgotten"), ("delete", "deleted")])
def test_a_forgotten_module_is_not_deleted(tmp_path, capsys, action, word):
    with Progress(tmp_path, "up") as progress:
        progress.event("dev", Event(kind="started", module="db", text="deleting"))
        progress.event("dev", Event(kind="planned", module="db", changes=[change(action)]))
        progress.event("dev", Event(kind="finished", module="db", text="deleting"))
    assert re.findall(r"dev/db: (\w+)", capsys.readouterr().err) == ["removing", word]
