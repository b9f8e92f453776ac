"""Pulumi's provider protocol, served by one handler for each resource type."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import any_pb2, empty_pb2
from google.rpc import code_pb2, status_pb2

from bridge.errors import BridgeError, Refused
from bridge.gate import sealing
from bridge.plugin.call import Call
from bridge.plugin.handler import Handler, PartialFailure, Stored
from bridge.plugin.kinds import MODULE, kind_of, new_handler
from bridge.plugin.protocol import plugin_pb2, provider_pb2, provider_pb2_grpc
from bridge.plugin.wire import from_struct, to_struct
from bridge.run import Event
from bridge.values import Secret, reveal

ONLY_ADOPTING = "only existing states are being recorded."
Listener = Callable[[str, Event], None]
"""Takes a resource's URN, and what it has to say."""


class Provider(provider_pb2_grpc.ResourceProviderServicer):
    """Serves one run of one stack."""

    def __init__(self, project_dir: Path, environ: Mapping[str, str], listener: Listener) -> None:
        self._project_dir, self._environ, self._listener = project_dir, environ, listener
        self._cancelled = threading.Event()
        self._handlers = cache(new_handler)
        self._lock = threading.Lock()
        self._sealing_key = ""
        self._memo: dict[object, Any] = {}

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo(version=version("pulumi-gitops-bridge"))

    def CheckConfig(self, request: Any, context: Any) -> Any:
        key = reveal(from_struct(request.olds).get(sealing.KEY_SETTING)) or sealing.new_key()
        settings = {**from_struct(request.news), sealing.KEY_SETTING: Secret(key)}
        return provider_pb2.CheckResponse(inputs=to_struct(settings))

    def DiffConfig(self, request: Any, context: Any) -> Any:
        answer, has_key = provider_pb2.DiffResponse, sealing.KEY_SETTING in request.olds
        return answer(changes=answer.DIFF_NONE if has_key else answer.DIFF_SOME)

    def Configure(self, request: Any, context: Any) -> Any:
        self._sealing_key = reveal(from_struct(request.args).get(sealing.KEY_SETTING, ""))
        return provider_pb2.ConfigureResponse(acceptSecrets=True, supportsPreview=True)

    def Cancel(self, request: Any, context: Any) -> Any:
        self._cancelled.set()
        return empty_pb2.Empty()

    def Check(self, request: Any, context: Any) -> Any:
        with self._serve(request, context) as (handler, call):
            olds = from_struct(request.olds)
            if call.options.adopt_only and olds:
                return provider_pb2.CheckResponse(inputs=request.olds)
            return provider_pb2.CheckResponse(
                inputs=to_struct(handler.check(call, olds, from_struct(request.news)))
            )

    def Diff(self, request: Any, context: Any) -> Any:
        with self._serve(request, context) as (handler, call):
            old = Stored(from_struct(request.old_inputs), from_struct(request.olds))
            differs = not call.options.adopt_only and handler.differs(call, old, from_struct(request.news))
        answer = provider_pb2.DiffResponse
        return answer(changes=answer.DIFF_SOME if differs else answer.DIFF_NONE)

    def Create(self, request: Any, context: Any) -> Any:
        doing = "planning" if request.preview else "applying"
        with self._serve(request, context, doing, writes=not request.preview) as (handler, call):
            if _is_left_out_of_adoption(call):
                return provider_pb2.CreateResponse()
            outputs = handler.apply(call, None, from_struct(request.properties))
            return provider_pb2.CreateResponse(id=call.name, properties=to_struct(outputs))

    def Update(self, request: Any, context: Any) -> Any:
        doing = "planning" if request.preview else "applying"
        with self._serve(request, context, doing, writes=not request.preview) as (handler, call):
            if _is_left_out_of_adoption(call):
                return provider_pb2.UpdateResponse(properties=request.olds)
            old = Stored(from_struct(request.old_inputs), from_struct(request.olds))
            outputs = handler.apply(call, old, from_struct(request.news))
            if old.outputs.get("drifted") and not call.preview and not call.options.adopt_only:
                repaired = Stored(from_struct(request.news), outputs)
                outputs = {
                    **outputs,
                    "survivors": call.outliving_repair(lambda again: handler.read(again, repaired)),
                }
            return provider_pb2.UpdateResponse(properties=to_struct(outputs))

    def Read(self, request: Any, context: Any) -> Any:
        with self._serve(request, context, "refreshing") as (handler, call):
            old = Stored(from_struct(request.inputs), from_struct(request.properties))
            call.survivors = old.survivors
            outputs = handler.read(call, old)
            return provider_pb2.ReadResponse(
                id=request.id, properties=to_struct(outputs), inputs=request.inputs
            )

    def Delete(self, request: Any, context: Any) -> Any:
        with self._serve(request, context, "deleting", writes=True) as (handler, call):
            _refuse_while_adopting(call)
            handler.delete(call, Stored(from_struct(request.old_inputs), from_struct(request.properties)))
            return empty_pb2.Empty()

    @contextmanager
    def _serve(
        self, request: Any, context: Any, doing: str = "", *, writes: bool = False
    ) -> Iterator[tuple[Handler, Call]]:
        """Report an operation's start and end, and turn its failure into Pulumi's form."""
        call = Call(
            urn=request.urn,
            project_dir=self._project_dir,
            environ=self._environ,
            listener=lambda event: self._listener(request.urn, event),
            preview=not writes,
            cancelled=self._cancelled,
            sealing_key=self._sealing_key,
            memo=self._memo,
        )
        try:
            with self._lock:
                handler = self._handlers(kind_of(request.urn))
            with call.reported(doing):
                yield handler, call
        except PartialFailure as error:
            _abort_keeping(context, call, error)
        except BridgeError as error:
            context.abort(grpc.StatusCode.UNKNOWN, _short(f"{call.label}: {call.redact(str(error))}"))


def _is_left_out_of_adoption(call: Call) -> bool:
    """Only a refusal keeps Pulumi from recording it, and a preview would stop at one."""
    if kind_of(call.urn) == MODULE:
        return False
    if not call.preview:
        _refuse_while_adopting(call)
    return call.options.adopt_only


def _refuse_while_adopting(call: Call) -> None:
    if call.options.adopt_only:
        raise Refused(ONLY_ADOPTING)


def _short(message: str) -> str:
    """An error travels in gRPC's trailers, which are small. The run's events have all of it."""
    return message if len(message) < 1500 else f"{message[:1500]}..."


def _abort_keeping(context: Any, call: Call, error: PartialFailure) -> None:
    message = _short(f"{call.label}: {call.redact(str(error))}")
    detail = any_pb2.Any()
    detail.Pack(
        provider_pb2.ErrorResourceInitFailed(
            id=call.name, properties=to_struct(error.outputs), reasons=[message]
        )
    )
    status = status_pb2.Status(code=code_pb2.UNKNOWN, message=message, details=[detail])
    context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
    context.abort(grpc.StatusCode.UNKNOWN, message)
