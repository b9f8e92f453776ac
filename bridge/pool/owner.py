"""Start and stop the provider pool for one `stacks` command. `stacks.fleet.session` calls this.

It holds the pool's socket, and starts the pool's process only when something first connects.
"""

import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bridge.files import socket_dir

SOCKET_VARIABLE = "STACKS_POOL_SOCKET"
SWITCH_VARIABLE = "STACKS_PROVIDER_POOL"


@contextmanager
def serving(size: int, *, enabled: bool = True) -> Iterator[dict[str, str]]:
    """Serve a provider pool during the block, and yield the environment variables that lead to it."""
    if not enabled or os.environ.get(SWITCH_VARIABLE, "").lower() in ("0", "false", "no", "off"):
        yield {SOCKET_VARIABLE: ""}
        return
    folder = socket_dir("stacks-pool-")
    lifeline, ours = os.pipe()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "pool"))
        listener.listen(socket.SOMAXCONN)
        keeper = threading.Thread(target=_keep, args=(listener, lifeline, folder, size), daemon=True)
        keeper.start()
        try:
            yield {SOCKET_VARIABLE: str(folder / "pool")}
        finally:
            os.close(ours)
            keeper.join()
            os.close(lifeline)


def wake(variables: Mapping[str, str]) -> None:
    """Start the pool before a module calls."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as caller:
        caller.connect(variables[SOCKET_VARIABLE])


def _keep(listener: socket.socket, lifeline: int, folder: Path, size: int) -> None:
    """Start a pool whenever a module connects and there is none, until the `lifeline` pipe is closed."""
    while lifeline not in select.select([listener.fileno(), lifeline], [], [])[0]:
        # In a session of its own, like the tofu that may need it after this process is killed.
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "bridge.pool.server", str(listener.fileno()), str(size)],
            pass_fds=[listener.fileno()],
            stdin=lifeline,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as pool:
            assert pool.stdout
            if pool.stdout.read():
                pool.returncode = 0  # It stays for a tofu whose engine was killed, and tidies up itself.
                return
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pool.pid, signal.SIGKILL)  # A pool that crashed leaves its providers.
        if pool.returncode > 0 and select.select([listener], [], [], 0)[0]:
            listener.accept()[0].close()  # It cannot start: this caller takes the stock path.
    shutil.rmtree(folder, ignore_errors=True)
