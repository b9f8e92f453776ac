"""Load the plugin's libraries once for a fleet, and fork a plugin for each Pulumi that wants one.

The server itself holds no cluster's variables, and never runs a handler.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bridge.files import socket_dir
from bridge.plugin import start

_NEEDED_BY_ALL = ("bridge.terraform.handler", "bridge.kube.handlers", "cryptography.fernet")
_STORE_CLIENTS = {
    "s3": "botocore.session",
    "azblob": "azure.storage.blob",
    "gs": "google.auth.transport.requests",
}


class ForkServer:
    """The fleet command's side. A plugin that gets no answer loads its libraries itself."""

    def __init__(self, store_urls: Iterable[str] = ()) -> None:
        self._schemes = sorted({each.partition(":")[0] for each in store_urls} & _STORE_CLIENTS.keys())
        self._process: subprocess.Popen[bytes] | None = None
        self._socket = ""
        self._lock = threading.Lock()

    def variables(self) -> dict[str, str]:
        """Those that lead a plugin here. The first call starts the server."""
        with self._lock, suppress(OSError):
            if not self._process and sys.platform == "linux":  # The libraries of macOS do not survive a fork.
                self._start()
        return {start.FORK_SERVER_VARIABLE: self._socket}

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
        if self._socket:
            shutil.rmtree(Path(self._socket).parent, ignore_errors=True)

    def _start(self) -> None:
        self._socket = self._socket or str(socket_dir("stacks-plugins-") / "forks")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self._socket)
            listener.listen(socket.SOMAXCONN)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *self._schemes],
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )


def _serve(listener: socket.socket) -> None:
    """Until the fleet command has gone. The plugins stay, so that their engines can save."""
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as line:
            if not os.fork():
                listener.close()
                _become_a_plugin(line)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _become_a_plugin(line: socket.socket) -> None:
    from bridge.plugin import server

    os.setsid()
    _, streams, _, _ = socket.recv_fds(line, 1, len(start.STANDARD_STREAMS))
    folder, sys.argv, environ = json.loads(line.makefile("rb").readline())
    for number, stream in zip(start.STANDARD_STREAMS, streams, strict=True):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environ)
    line.sendall(b"\n")
    threading.Thread(target=_follow, args=[line], daemon=True).start()
    server.main(is_wanted=lambda: True)


def _follow(line: socket.socket) -> None:
    """Share the fate of the process that Pulumi started."""
    with suppress(OSError):
        while line.recv(1):
            os.kill(os.getpid(), signal.SIGINT)
    os.killpg(0, signal.SIGKILL)  # A tofu that is at work has its own session, and finishes.


def main() -> None:
    listener, *schemes = sys.argv[1:]
    start.load(*_NEEDED_BY_ALL, *(_STORE_CLIENTS[each] for each in schemes))
    if "s3" in schemes:
        from bridge.terraform import s3

        s3.descriptions()
        gc.freeze()
    _serve(socket.socket(fileno=int(listener)))


if __name__ == "__main__":
    main()
