"""Serve our generated files as named pipes, so that a module's `fileset()` does not list them.

Tofu still reads a pipe as configuration. `workplace` uses this for the plan of a module that calls `fileset`.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SUFFIX = ".pipe"


@contextmanager
def serving(file: Path) -> Iterator[Path]:
    pipe, draft, content = file.with_suffix(SUFFIX), file.with_suffix(".next"), file.read_bytes()
    ended = threading.Event()

    def serve() -> None:
        while not ended.is_set():
            with suppress(BrokenPipeError), pipe.open("wb") as reader:
                # A new pipe for the next reader, or this one could get the content twice.
                os.mkfifo(draft, 0o600)
                draft.replace(pipe)
                reader.write(content)

    os.mkfifo(pipe, 0o600)
    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield pipe
    finally:
        ended.set()
        while server.is_alive():
            os.close(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK))
            server.join(0.01)
        pipe.unlink()
