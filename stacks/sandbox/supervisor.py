"""The process that outlives the CLI: it starts what appears in `services/`, and ends it when it goes.

A sandbox is whole or gone. Its services remember things in memory, so when one dies the supervisor ends the
others and exits, and the next `up` starts clean.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from stacks.sandbox.home import Home
from stacks.sandbox.linux import die_with_parent


def supervise(home: Home) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    children: dict[str, subprocess.Popen[bytes]] = {}
    with home.supervisor_lock.open("w") as lock:
        # Unlike a pid file, a lock cannot outlive its holder. Children inherit it and end with us.
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(os.getpid(), file=lock, flush=True)
        os.close(sys.stdout.fileno())  # Tells the command that started us to go on.
        try:
            while _still_there(home.supervisor_lock, lock.fileno()) and _all_alive(home, children):
                _follow_orders(home, children, lock.fileno())
                time.sleep(0.1)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            _end(children.values())


def _still_there(path: Path, descriptor: int) -> bool:
    """False once the project has been deleted or moved."""
    with suppress(FileNotFoundError):
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    return False


def _all_alive(home: Home, children: dict[str, subprocess.Popen[bytes]]) -> bool:
    for name, child in children.items():
        if child.poll() is not None:
            (home.services / f"{name}.exit").write_text(str(child.returncode))
            return False
    return True


def _follow_orders(home: Home, children: dict[str, subprocess.Popen[bytes]], lock: int) -> None:
    names = os.listdir(home.services)  # noqa: PTH208 Pathlib would be most of an idle supervisor's work.
    for order in (home.services / each for each in names if each.endswith(".pause")):
        _end([children.pop(order.stem)] if order.stem in children else [])
        order.rename(order.with_suffix(".paused"))
    for name in (each.removesuffix(".json") for each in names if each.endswith(".json")):
        if name not in children:
            children[name] = _start(home, home.services / f"{name}.json", lock)


def _start(home: Home, order: Path, lock: int) -> subprocess.Popen[bytes]:
    service = json.loads(order.read_bytes())
    with home.log(order.stem).open("ab") as log:
        return subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$@"', "sh", *service["command"]],  # A failure to start lands in its log.
            env=service["environment"],
            cwd=home.root,
            stdout=log,
            stderr=log,
            pass_fds=[lock],
            process_group=0,
            preexec_fn=die_with_parent,
        )


def _end(children: Collection[subprocess.Popen[bytes]]) -> None:
    for child in children:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)  # They have nothing to save.
    for child in children:
        child.wait()


if __name__ == "__main__" and os.fork() == 0:
    supervise(Home(Path(sys.argv[1])))
