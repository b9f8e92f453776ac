"""Start and stop the supervisor, order services from it, and wait for them."""

import fcntl
import json
import os
import signal
import site
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock

from bridge.files import private_dir, write_atomically
from bridge.toolchain import cache_dir
from stacks.sandbox.home import Home, SandboxError

START_SECONDS = 240
STOP_SECONDS = 30
LOG_TAIL_LINES = 15


@dataclass(frozen=True)
class Service:
    name: str
    command: Sequence[str | Path]
    ready: Callable[[], bool] = lambda: True
    environment: Mapping[str, str] = field(default_factory=dict)


def python_module(module: str, *arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-P", "-m", module, *arguments]


def exclusive(home: Home) -> BaseFileLock:
    """To hold while changing what runs. It lies beside the sandbox's folder, which gets deleted."""
    return FileLock(private_dir(home.root.parent) / "sandbox.lock")


def is_supervised(home: Home) -> bool:
    """Whether any process of the sandbox is left."""
    try:
        with home.supervisor_lock.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def is_whole(home: Home) -> bool:
    return is_supervised(home) and not any(home.services.glob("*.exit"))


def start_supervisor(home: Home) -> None:
    home.log("supervisor").parent.mkdir()
    with home.log("supervisor").open("wb") as log:
        subprocess.run(
            python_module("stacks.sandbox.supervisor", home.root),
            env=_inherited(),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # Closed once the supervisor holds its lock.
            stderr=log,
            start_new_session=True,
            check=False,
        )
    _check_alive(home)


def stop_supervisor(home: Home) -> None:
    if not is_supervised(home):
        return
    with suppress(ProcessLookupError):
        os.kill(int(home.supervisor_lock.read_text()), signal.SIGTERM)
    if not _eventually(lambda: not is_supervised(home), STOP_SECONDS):
        raise SandboxError(f"The sandbox did not stop. Its supervisor's pid is in {home.supervisor_lock}.")


def order(home: Home, service: Service) -> None:
    """Ask for the service, unless it runs already."""
    path = home.services / f"{service.name}.json"
    if not path.exists():
        # None of the user's variables but these few: a service cannot use credentials that it never sees.
        environment = {**_inherited(), "HOME": str(home.root), **service.environment}
        command = [str(word) for word in service.command]
        write_atomically(path, json.dumps({"command": command, "environment": environment}).encode())


def pause(home: Home, name: str) -> None:
    (home.services / f"{name}.json").rename(home.services / f"{name}.pause")
    wait_until(home, name, (home.services / f"{name}.paused").exists)


def resume(home: Home, name: str) -> None:
    (home.services / f"{name}.paused").rename(home.services / f"{name}.json")


def wait_until(home: Home, name: str, condition: Callable[[], bool]) -> None:
    """Fails with the log of the service that died meanwhile, or at the deadline with that of `name`."""

    def ready() -> bool:
        _check_alive(home)
        return condition()

    if not _eventually(ready, START_SECONDS):
        raise _failure(home, name, f"was not ready after {START_SECONDS} s")


def _check_alive(home: Home) -> None:
    supervised = is_supervised(home)
    for report in home.services.glob("*.exit"):
        raise _failure(home, report.stem, "stopped")
    if not supervised:
        raise _failure(home, "supervisor", "stopped")


def _failure(home: Home, service: str, what_happened: str) -> SandboxError:
    log = home.log(service)
    tail = log.read_text(errors="replace").splitlines()[-LOG_TAIL_LINES:]
    return SandboxError("\n  ".join([f"The sandbox's {service} {what_happened}. The end of {log}:", *tail]))


def _eventually(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _inherited() -> dict[str, str]:
    names = ("PATH", "LANG", "LD_LIBRARY_PATH", "PYTHONHOME")
    return {
        **{name: os.environ[name] for name in names if name in os.environ},
        # HOME changes, which would hide this package and those installed with `pip install --user`.
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONUSERBASE": site.getuserbase(),
        # And our programs, which a cloud's stand-in would then download again to start a cluster.
        "STACKS_CACHE_DIR": str(cache_dir().absolute()),
    }
