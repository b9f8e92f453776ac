"""The pool's own process, which `owner` starts. It grants leases, and runs the relays for each.

It ends with the `stacks` command or, if a tofu outlives that command, with the last such tofu.
"""

import os
import select
import shutil
import signal
import socket
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from uuid import uuid4

from bridge.pool.messages import Grant, Line, Outcome
from bridge.pool.relay import Relay
from bridge.pool.running import RunningProviders
from bridge.pool.schema import Schemas
from bridge.processes import ProcessId

_GRACE_SECONDS = 1


class Pool:
    def __init__(self, listener: socket.socket, size: int) -> None:
        self._listener = listener
        self._folder = Path(listener.getsockname()).parent
        self._running, self._schemas = RunningProviders(size, self._folder), Schemas(self._folder)
        self._leases: list[threading.Thread] = []

    def serve(self, lifeline: int) -> None:
        while lifeline not in select.select([self._listener.fileno(), lifeline], [], [])[0]:
            lease = threading.Thread(target=self._lease, args=[Line(self._listener.accept()[0])])
            lease.start()
            self._leases = [*filter(threading.Thread.is_alive, self._leases), lease]
        self._listener.close()
        self._running.clear()
        if not self._leases_end(within=_GRACE_SECONDS):
            with suppress(BrokenPipeError):
                os.write(1, b"staying")
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            self._leases_end(within=None)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _leases_end(self, within: float | None) -> bool:
        for lease in self._leases:
            lease.join(within)
            if lease.is_alive():
                return False
        return True

    def _lease(self, line: Line) -> None:
        with closing(line), suppress(ConnectionError):
            with ExitStack() as stack:
                relays, refused = {}, {}
                requests, lasting = line.receive()
                for address, request in requests.items():
                    try:
                        schema = self._schemas.of(request)
                    except OSError as error:
                        refused[address] = str(error)
                        continue
                    relay = Relay(request, lasting, self._folder / uuid4().hex[:12], self._running, schema)
                    relays[address] = stack.enter_context(closing(relay))
                sockets = {key: (str(each.socket), each.protocol.version) for key, each in relays.items()}
                line.send(Grant(pid=os.getpid(), relays=sockets, refused=refused))
                tofu = ProcessId(*line.receive())
                try:
                    line.receive()
                except ConnectionError:
                    tofu.wait(give_up=lambda: False)  # Its runner was killed, and it has yet to save.
            line.send(
                Outcome(
                    crashes=[each.crash for each in relays.values() if each.crash],
                    served_by={key: [it.pid for it in each.providers] for key, each in relays.items()},
                )
            )


def main() -> None:
    # A handler, since providers would inherit SIG_IGN. The lifeline alone says when to end.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    listener, size = map(int, sys.argv[1:])
    Pool(socket.socket(fileno=listener), size).serve(lifeline=sys.stdin.fileno())
    os._exit(0)


if __name__ == "__main__":
    main()
