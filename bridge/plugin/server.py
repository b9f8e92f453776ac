"""The plugin's process. Pulumi starts it, reads its port, and ends it."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NoReturn

import grpc

from bridge.plugin.protocol import engine_pb2, engine_pb2_grpc, provider_pb2_grpc
from bridge.plugin.provider import Listener, Provider
from bridge.run import PROJECT_DIR_VARIABLE, Event, RunFolder, restored
from bridge.toolchain import with_scripts_on_path

MAX_MESSAGE_BYTES = 400 * 2**20


def serve(provider: Provider) -> tuple[grpc.Server, int]:
    options = [("grpc.max_receive_message_length", MAX_MESSAGE_BYTES), ("grpc.so_reuseport", 0)]
    server = grpc.server(ThreadPoolExecutor(64), options=options)
    provider_pb2_grpc.add_ResourceProviderServicer_to_server(provider, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    return server, port


def main(is_wanted: Callable[[], bool]) -> NoReturn:
    dismissed = threading.Event()
    # Ctrl-C does not reach a plugin. From 3.172 the engine sends this when it is done, and waits 5 s.
    signal.signal(signal.SIGINT, lambda *_: dismissed.set())
    own = restored(os.environ)
    os.environ.clear()  # The clouds' clients sign in to the store by the process's own variables.
    os.environ.update(own)
    folder = RunFolder.named_in(os.environ)
    listener = (lambda _, event: folder.emit(event)) if folder else _engine_log(sys.argv[-1])
    provider = Provider(_project_dir(), with_scripts_on_path(own), listener)
    server, port = serve(provider)
    print(port, flush=True)
    while is_wanted():
        if dismissed.wait(0.2):
            server.stop(grace=threading.TIMEOUT_MAX / 2).wait()  # What is in flight finishes.
            os._exit(0)
    os._exit(1)  # A tofu that is at work has its own session, and finishes.


def _project_dir() -> Path:
    if PROJECT_DIR_VARIABLE in os.environ:
        return Path(os.environ[PROJECT_DIR_VARIABLE])
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if any(each.glob("Pulumi.y*ml"))), here)


def _engine_log(address: str) -> Listener:
    """Under plain `pulumi`, plans and progress go to its own display."""
    engine = engine_pb2_grpc.EngineStub(grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]))
    severities = {"warning": engine_pb2.WARNING, "log": engine_pb2.DEBUG}

    def log(urn: str, event: Event) -> None:
        if event.kind in ("started", "finished", "failed"):
            return
        lines = [event.text, *(f"{each.action} {each.address}" for each in event.changes)]
        if text := "\n".join(filter(None, lines)):
            severity = severities.get(event.kind, engine_pb2.INFO)
            ephemeral = event.kind == "progress"
            engine.Log(engine_pb2.LogRequest(severity=severity, message=text, urn=urn, ephemeral=ephemeral))

    return log
