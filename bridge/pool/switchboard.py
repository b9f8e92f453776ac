"""A socket proxy in front of a `relay`, which lets it tell tofu's connections apart.

Tofu opens a connection for each `provider` block, but gRPC reports the same peer name for all clients of a
unix socket.
"""

import socket
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

_CHUNK_BYTES = 2**18


class Switchboard:
    """Passes each connection on from a socket with a name of its own, which the server sees as its peer."""

    def __init__(self, public: Path, server: Path) -> None:
        self._public, self._server = public, server
        self._closed = False
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(public))
        self._listener.listen(socket.SOMAXCONN)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError), socket.socket(socket.AF_UNIX) as waking:
            waking.connect(str(self._public))
        self._public.unlink(missing_ok=True)

    def _accept(self) -> None:
        with self._listener:
            for number in count():
                caller = self._listener.accept()[0]
                if self._closed:
                    caller.close()
                    return
                name = Path(f"{self._public}.{number}")
                threading.Thread(target=self._connect, args=(caller, name), daemon=True).start()

    def _connect(self, caller: socket.socket, name: Path) -> None:
        with caller, socket.socket(socket.AF_UNIX) as onward, suppress(OSError):
            onward.bind(str(name))
            name.unlink()
            onward.connect(str(self._server))
            replies = threading.Thread(target=_copy, args=(onward, caller), daemon=True)
            replies.start()
            _copy(caller, onward)
            replies.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(_CHUNK_BYTES):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
