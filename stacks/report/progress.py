"""Progress: a live view on a terminal, plain lines elsewhere, and everything in the run's log."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bridge.files import private_dir
from bridge.run import Event

if TYPE_CHECKING:
    from rich.live import Live
    from rich.table import Table

LOGS_KEPT = 50
ROWS_SHOWN = 20
_DONE = {"planning": "planned", "applying": "applied", "refreshing": "refreshed", "deleting": "deleted"}


class Progress:
    def __init__(self, project_dir: Path, command: str, *, verbose: bool = False) -> None:
        logs = private_dir(project_dir / ".stacks" / "logs")
        for old in sorted(logs.glob("*.log"))[:-LOGS_KEPT]:
            old.unlink(missing_ok=True)
        self.log_file = logs / f"{time.strftime('%Y%m%d-%H%M%S')}-{command}-{os.getpid()}.log"
        self._log = self.log_file.open("a", encoding="utf-8", buffering=1)
        self._verbose = verbose
        self.warned: set[tuple[str, str]] = set()
        """The cluster and the text of each warning that has been shown, as an outcome has them."""
        self._active: dict[str, tuple[float, str]] = {}
        """By `cluster/module`: when it started, and what it last said."""
        self._only_forgotten: set[str] = set()
        """The modules whose last plan forgets, and does nothing else."""
        self._lock = threading.RLock()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("CI"):
            from rich.console import Console
            from rich.live import Live

            self._live = Live(
                console=Console(stderr=True),
                get_renderable=self._table,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
        self._log.close()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a prompt."""
        if self._live:
            self._live.stop()
        yield
        if self._live:
            self._live.start()

    def event(self, cluster: str, event: Event) -> None:
        who = "/".join(filter(None, (cluster, event.module)))
        with self._lock:
            text = self._track(who, event)
            lines = [f"{who}: {line}" if who else line for line in text.splitlines()]
            self._log.writelines(f"{time.strftime('%H:%M:%S')} {line}\n" for line in lines)
            if event.kind == "warning":
                if (cluster, event.in_full) in self.warned:  # A plan's warnings come again as it is applied.
                    return
                self.warned.add((cluster, event.in_full))
        if self._is_shown(event):
            for line in lines:
                self.print(line, "yellow" if event.kind == "warning" else None)

    def print(self, line: str, style: str | None = None) -> None:
        if self._live:
            self._live.console.print(
                line, style=style, markup=False, highlight=False, emoji=False, soft_wrap=True
            )
        else:
            with suppress(OSError):  # A closed pipe must not end a run that is applying.
                sys.stderr.write(f"{line}\n")

    def _is_shown(self, event: Event) -> bool:
        if event.kind in ("log", "failed"):  # A failure is shown once, with the results.
            return self._verbose
        in_live_view = event.kind == "started" or (event.kind == "progress" and bool(event.module))
        return self._verbose or not (self._live and in_live_view)

    def _track(self, who: str, event: Event) -> str:
        """Keep the live view's rows, and say the event in words."""
        if event.kind == "started":
            # Only its plan will tell whether it is deleted or forgotten.
            doing = "removing" if event.text == "deleting" else event.text
            self._active[who] = (time.monotonic(), doing)
            self._only_forgotten.discard(who)
            return doing
        if event.kind == "progress" and who in self._active:
            self._active[who] = (self._active[who][0], event.text)
        elif event.kind in ("finished", "failed"):
            started, _ = self._active.pop(who, (time.monotonic(), ""))
            took = f"{time.monotonic() - started:.1f}s"
            if event.kind == "failed":
                return f"failed: {event.text}"
            is_kept = event.text == "deleting" and who in self._only_forgotten
            return f"{'forgotten, and left as it is' if is_kept else _DONE[event.text]} ({took})"
        elif event.kind in ("planned", "drifted"):
            if {each.action for each in event.changes} == {"forget"}:
                self._only_forgotten.add(who)
            return ""
        return f"warning: {event.text}" if event.kind == "warning" else event.text

    def _table(self) -> "Table":
        from rich.spinner import Spinner
        from rich.table import Table
        from rich.text import Text

        table = Table.grid(padding=(0, 1))
        rows = list(self._active.copy().items())
        for who, (started, text) in rows[:ROWS_SHOWN]:
            spinner = Spinner("dots", style="cyan")
            spinner.start_time = 0
            elapsed = Text(f"{time.monotonic() - started:.0f}s", style="dim")
            table.add_row(
                spinner, Text(who, style="bold"), elapsed, Text(text, no_wrap=True, overflow="ellipsis")
            )
        if len(rows) > ROWS_SHOWN:
            table.add_row("", f"and {len(rows) - ROWS_SHOWN} more")
        return table
