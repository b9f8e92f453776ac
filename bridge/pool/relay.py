"""The gRPC server that tofu attaches to in place of a provider. `server` starts one per provider and lease.

It answers the schema request from a cache, and forwards every other call to a provider process that it
borrows from the pool: one process for each distinct provider configuration.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import grpc

from bridge.pool.messages import LeaseRequest
from bridge.pool.provider import GRPC_OPTIONS, Provider
from bridge.pool.running import RunningProviders
from bridge.pool.schema import Schema
from bridge.pool.switchboard import Switchboard

_MOST_CALLS = 1024
"""Only tofu's own `-parallelism` should limit them. Threads start as they are needed."""


class Relay(grpc.GenericRpcHandler):
    def __init__(
        self, request: LeaseRequest, lasting: bool, socket: Path, running: RunningProviders, schema: Schema
    ) -> None:
        self.socket, self.protocol = socket, schema.protocol
        self.crash: str | None = None
        self.providers: list[Provider] = []
        """The first also serves the connections that are not configured, which only validate."""
        self._request, self._lasting, self._running, self._schema = request, lasting, running, schema
        self._by_caller: dict[str, Provider] = {}
        self._calls_in_flight = 0
        self._reusable, self._closed = True, False
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(_MOST_CALLS)
        self._server = grpc.server(self._threads, handlers=[self], options=[*GRPC_OPTIONS.items()])
        self._server.add_insecure_port(f"unix:{socket}.in")
        self._server.start()
        self._switchboard = Switchboard(socket, Path(f"{socket}.in"))

    def service(self, handler_call_details: Any) -> Any:
        """Nothing but the provider's own service is offered, so tofu cannot shut the provider down."""
        method = handler_call_details.method
        if not method.startswith(self.protocol.service):
            return None
        return grpc.unary_unary_rpc_method_handler(partial(self._answer, method))

    def close(self) -> None:
        self._switchboard.close()
        self._server.stop(None)
        with self._lock:
            self._closed = True
            # Work that a killed tofu left running must not meet the next command's.
            reusable = self._reusable and not self._calls_in_flight
            for provider in self.providers:
                self._running.give_back(provider, reusable=reusable)
        self._threads.shutdown(wait=False)

    def _answer(self, method: str, request: bytes, context: Any) -> bytes:
        if method == self.protocol.get_schema:
            return self._schema.trimmed(self._request["types"])
        if method == self.protocol.stop:
            self._reusable = False
        try:
            with self._lock:
                provider = self._provider_for(context.peer(), method, request)
                self._calls_in_flight += 1
        except OSError as error:
            self.crash = str(error)
            raise
        try:
            return provider.serve(method, request, Path(self._request["folder"]))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                self._reusable = False
                self.crash = f"{provider.name} crashed: {provider.last_words()}"
            context.abort(error.code(), error.details())
            raise
        finally:
            with self._lock:
                self._calls_in_flight -= 1

    def _provider_for(self, caller: str, method: str, request: bytes) -> Provider:
        if self._closed:
            raise ConnectionAbortedError("the lease has ended")
        first = self.providers[0] if self.providers else self._borrow(None)
        if method == self.protocol.configure:
            fitting = (each for each in self.providers if each.configuration in (None, request))
            self._by_caller[caller] = next(fitting, None) or self._borrow(request)
            self._by_caller[caller].configuration = request
        return self._by_caller.get(caller, first)

    def _borrow(self, configuration: bytes | None) -> Provider:
        provider = self._running.borrow(self._request, configuration, lasting=self._lasting)
        self.providers.append(provider)
        provider.needs_its_schema_read = not (provider.leases or self._schema.is_optional)
        return provider
