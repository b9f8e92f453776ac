"""The messages between the pool's client (`lease`) and its server, one line of JSON each.

The client sends a `LeaseRequest` for each provider, and gets a `Grant` with the relays' sockets. It then
names the tofu process that uses them and, once that has ended, gets the `Outcome`.
"""

import json
import socket
from typing import Any, TypedDict


class LeaseRequest(TypedDict):
    program: str
    checksum: str
    environ: dict[str, str]
    settings: str
    """A digest of the provider's settings. Only commands with the same one share a process."""
    folder: str
    """Where tofu would start the provider."""
    types: list[str]
    """Every resource type that the command may meet."""


class Grant(TypedDict):
    pid: int
    relays: dict[str, tuple[str, int]]
    """By address, a socket and the version of the protocol."""
    refused: dict[str, str]
    """By address, the reason."""


class Outcome(TypedDict):
    crashes: list[str]
    served_by: dict[str, list[int]]
    """By address, the pids of the processes that were needed."""


class Line:
    """A socket that carries one JSON message on each line."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._reader = connection, connection.makefile("rb")

    def send(self, message: Any) -> None:
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Any:
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError("the other side has gone")
        return json.loads(line)

    def close(self) -> None:
        self._reader.close()
        self._connection.close()
