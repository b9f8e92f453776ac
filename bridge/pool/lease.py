"""The pool's client: it borrows running providers for the length of one tofu command.

`route` opens a lease, and `terraform.tofu` passes it to tofu as TF_REATTACH_PROVIDERS.
"""

import json
import socket
from collections.abc import Mapping
from contextlib import suppress

from bridge.pool.messages import Grant, LeaseRequest, Line, Outcome
from bridge.processes import ProcessId

REATTACH_VARIABLE = "TF_REATTACH_PROVIDERS"


class Lease:
    def __init__(
        self, pool_socket: str, requests: Mapping[str, LeaseRequest], *, lasting: bool, has_all: bool
    ) -> None:
        """Ask for each provider in `requests`, by address. Raises OSError if there is no pool.

        `lasting` marks an apply, which may keep its providers for long. `has_all` says that `requests` names
        every provider of the module.
        """
        connection = socket.socket(socket.AF_UNIX)
        self._line = Line(connection)
        try:
            connection.connect(pool_socket)
            self._line.send([requests, lasting])
            granted: Grant = self._line.receive()
        except OSError:
            self.close()
            raise
        self.refused = granted["refused"]
        self.serves_all = has_all and not self.refused
        """Whether tofu will start no provider of its own."""
        relays = {
            address: {
                "Protocol": "grpc",
                "ProtocolVersion": protocol,
                "Pid": granted["pid"],
                "Test": True,  # Or tofu would kill that pid when it is done.
                "Addr": {"Network": "unix", "String": path},
            }
            for address, (path, protocol) in granted["relays"].items()
        }
        self.variables = {REATTACH_VARIABLE: json.dumps(relays)}

    def hand_to(self, tofu: ProcessId) -> None:
        """From now on the lease lasts as long as this process, even if ours is killed."""
        with suppress(OSError):  # Tofu will miss the pool too, and `end` says so.
            self._line.send(tofu)

    def end(self) -> Outcome:
        try:
            self._line.send("ended")
            outcome: Outcome = self._line.receive()
        except OSError:
            return Outcome(crashes=["The provider pool was killed."], served_by={})
        return outcome

    def close(self) -> None:
        self._line.close()
