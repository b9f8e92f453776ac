"""One running provider, started the way that tofu would start it."""

import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import grpc

from bridge.pool.linked_folder import LinkedFolder
from bridge.pool.messages import LeaseRequest
from bridge.pool.protocols import PROTOCOLS

GRPC_OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.max_send_message_length": -1,
    "grpc.enable_retries": 0,  # No create is ever sent twice.
    "grpc.enable_http_proxy": 0,
    # Either side would hang up on the other for pinging too often.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.max_ping_strikes": 0,
}

_HANDSHAKE = {
    "TF_PLUGIN_MAGIC_COOKIE": "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
    "PLUGIN_PROTOCOL_VERSIONS": ",".join(map(str, PROTOCOLS)),
}
# A provider formats every request and reply for its log, which tofu then drops.
_QUIET = dict.fromkeys(
    (
        "TF_LOG_SDK",
        "TF_LOG_SDK_PROTO",
        "TF_LOG_SDK_MUX",
        "TF_LOG_SDK_FRAMEWORK",
        "TF_LOG_SDK_HELPER_SCHEMA",
        "TF_LOG_PROVIDER_AWS",
    ),
    "off",
)
_TUNING = {"GOGC": "300"}
"""The AWS provider otherwise spends a fifth of its start collecting garbage."""
_PANIC_LINES = 30


class Provider:
    def __init__(self, request: LeaseRequest, folder: Path) -> None:
        self.name = Path(request["program"]).name
        self.leases = 0
        self.configuration: bytes | None = None
        """The one request with which it is ever configured."""
        self.needs_its_schema_read = False
        self._replies: dict[tuple[str, bytes], bytes] = {}
        self._setting_up = threading.Lock()
        self._folder = LinkedFolder(folder)
        self._panic: list[str] = []
        self._process = subprocess.Popen(
            [request["program"]],
            cwd=self._folder.path,
            env={
                **_TUNING,
                **request["environ"],
                **_HANDSHAKE,
                **_QUIET,
                "PLUGIN_UNIX_SOCKET_DIR": str(folder),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )
        self.pid = self._process.pid
        self._watcher = threading.Thread(target=self._watch_for_panic, daemon=True)
        self._watcher.start()
        assert self._process.stdout
        greeting = self._process.stdout.readline().split("|")
        if greeting[1:3] not in ([str(each), "unix"] for each in PROTOCOLS):
            self._process.kill()
            raise ChildProcessError(f"{self.name} did not start with a known protocol: {self.last_words()}")
        self.protocol = PROTOCOLS[int(greeting[1])]
        self._socket = Path(greeting[3])
        options = [*GRPC_OPTIONS.items(), ("grpc.default_authority", "localhost")]
        self._channel = grpc.insecure_channel(f"unix:{self._socket}", options)
        threading.Thread(target=self._drain_output, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, method: str, request: bytes) -> bytes:
        return self._channel.unary_unary(method, bytes, bytes)(request)

    def serve(self, method: str, request: bytes, folder: Path) -> bytes:
        """Answer one gRPC call, as if the provider had been started in `folder`."""
        protocol = self.protocol
        self._folder.show(folder, with_parents=b".." in request)
        if self.needs_its_schema_read:
            self._once(protocol.get_schema, b"")
            self.needs_its_schema_read = False
        # Validating its settings is nine tenths of the AWS provider's work on a small plan.
        # Two blocks with equal settings share it, and the second must not configure it under the first.
        is_repeated = method in (protocol.validate_settings, protocol.configure)
        return self._once(method, request) if is_repeated else self.call(method, request)

    def end_lease(self) -> bool:
        """Whether the provider can be lent again. The next lease configures it again, so it signs in anew."""
        self.leases += 1
        validation = self.protocol.validate_settings
        self._replies = {key: reply for key, reply in self._replies.copy().items() if key[0] == validation}
        return self._folder.empty()

    def last_words(self) -> str:
        """The provider's panic message, or else its exit status."""
        self._watcher.join(timeout=2)
        return "".join(self._panic).strip() or f"it ended with status {self._process.poll()}."

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()
        self._socket.unlink(missing_ok=True)
        self._folder.remove()

    def _once(self, method: str, request: bytes) -> bytes:
        with self._setting_up:
            if (reply := self._replies.get((method, request))) is None:
                reply = self._replies[method, request] = self.call(method, request)
            return reply

    def _watch_for_panic(self) -> None:
        """The rest of its log is dropped, since it may hold secrets."""
        for line in self._process.stderr or ():
            if (self._panic or line.startswith(("panic: ", "fatal error: "))) and len(
                self._panic
            ) < _PANIC_LINES:
                self._panic.append(line)

    def _drain_output(self) -> None:
        """What a provider prints travels on this stream, and blocks it if nobody reads."""
        with suppress(grpc.RpcError, ValueError):
            for _ in self._channel.unary_stream("/plugin.GRPCStdio/StreamStdio", bytes, bytes)(b""):
                pass
