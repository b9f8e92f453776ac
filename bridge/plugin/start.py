"""`pulumi-resource-gitops-bridge`. It starts once for every cluster of a fleet, so it loads little."""

import gc
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec

FORK_SERVER_VARIABLE = "STACKS_FORK_SERVER"
STANDARD_STREAMS = (0, 1, 2)

# The plugin needs only the SDK's generated gRPC code, yet these packages would load all the rest.
_UNNEEDED_PARENTS = ("pulumi", "pulumi.runtime", "pulumi.runtime.proto")
_POLL_SECONDS = 0.2


def main() -> None:
    engine = os.getppid()
    if fork := _ask_for_a_fork(os.environ.pop(FORK_SERVER_VARIABLE, "")):
        _stand_for(fork, engine)
    else:
        load()
        from bridge.plugin import server

        server.main(is_wanted=lambda: os.getppid() == engine)


def load(*more_modules: str) -> None:
    for package in _UNNEEDED_PARENTS:
        spec = find_spec(package)
        assert spec
        sys.modules[package] = module_from_spec(spec)
    gc.disable()  # Imports leave no garbage.
    for name in ("bridge.plugin.server", *more_modules):
        import_module(name)
    gc.freeze()
    gc.enable()


def _ask_for_a_fork(fork_server: str) -> socket.socket | None:
    """A line to a plugin that has this process's streams, folder, arguments and variables."""
    line = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        line.connect(fork_server)
        socket.send_fds(line, [b"\n"], STANDARD_STREAMS)
        surroundings = [os.getcwd(), sys.argv, dict(os.environ)]  # noqa: PTH109 Pathlib is slow to import.
        line.sendall(json.dumps(surroundings).encode() + b"\n")
        if line.recv(1):
            return line
    line.close()
    return None


def _stand_for(fork: socket.socket, engine: int) -> None:
    """Pulumi knows only this process, so each ends with the other."""

    def pass_on(*_: object) -> None:
        with suppress(OSError):
            fork.send(b"\n")

    signal.signal(signal.SIGINT, pass_on)
    while os.getppid() == engine:
        if select.select([fork], [], [], _POLL_SECONDS)[0]:
            return
