"""Provides the context that a handler of a simulated `grpc.aio` server gets."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from grpc import StatusCode, aio
from grpc._cython import cygrpc  # type: ignore[attr-defined]

from partita.sim.programs.aio_calls import Completion, Stream
from partita.sim.programs.calls import Incoming
from partita.sim.programs.event_loop import EventLoop
from partita.sim.programs.grpc_context import CallDetails
from partita.sim.programs.metadata import Metadata, checked_metadata

_CODES = {code.value[0]: code for code in StatusCode}
_FOR_SYNC_HANDLERS = {
    *("invocation_metadata", "peer", "peer_identities", "peer_identity_key", "auth_context"),
    *("set_compression", "disable_next_message_compression", "time_remaining"),
    *("set_code", "set_details", "set_trailing_metadata"),
}


class Rpc:
    """The state of a call that the server and the handler's context share."""

    def __init__(self, loop: EventLoop, call: Incoming) -> None:
        self.loop, self.call = loop, call
        self.stream = Stream(loop, call, lambda: call.half_closed or not call.is_active)
        self.code, self.details = StatusCode.OK, ""
        self.trailers: Metadata = ()
        self.abort_error: Exception | None = None
        self.status_sent = False
        self.done_callbacks: list[Callable[[], object]] = []
        self._task: asyncio.Task[None] | None = None

    def cancel_with_call(self, task: asyncio.Task[None]) -> None:
        """Cancels the task when the call ends in any way but by its handler."""
        self._task = task
        self._look()

    def _look(self) -> None:
        if not (self.call.cancelled or self.call.finished):
            self.call.watchers.append(self._look)
        elif not self.status_sent:
            # It takes a round more than a read, which so has time to report the stream's end.
            self.loop.post(partial(self.loop.call_soon, self.loop.post, self._cancel))

    def _cancel(self) -> None:
        if self._task and not self.status_sent:
            self._task.cancel()

    async def only_request(self) -> bytes | None:
        if not self.call.messages:
            await self.stream.until_readable()
        return self.take_request()

    def take_request(self) -> bytes | None:
        call = self.call
        return call.read(None) if call.messages and not call.cancelled else None

    def require_open(self) -> None:
        if self.abort_error:
            raise self.abort_error
        if self.status_sent:
            raise aio.UsageError("RPC already finished.")

    def finish(self, code: StatusCode, details: str, message: bytes | None = None) -> None:
        trailers = checked_metadata(self.trailers) if self.trailers else ()
        self.status_sent, self._task = True, None
        self.call.finish(code, details, trailers, message)


class Context(CallDetails):
    """Takes the place of `cygrpc._ServicerContext`."""

    def __init__(self, rpc: Rpc, parse: Any, serialize: Any) -> None:
        super().__init__(rpc.call)
        self._rpc, self._parse, self._serialize = rpc, parse, serialize
        self._code_as_given: Any = None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"'_ServicerContext' object has no attribute {name!r}")

    def parse(self, data: bytes) -> Any:
        return self._parse(data) if self._parse else data

    def serialize(self, message: Any) -> bytes:
        message = message.encode() if isinstance(message, str) else message
        data = self._serialize(message) if self._serialize else message
        if not isinstance(data, bytes | None):
            raise TypeError(f"Expected bytes, got {type(data).__name__}")
        return data or b""

    async def read(self) -> Any:
        rpc = self._rpc
        rpc.require_open()
        await rpc.stream.until_readable()
        rpc.require_open()
        return aio.EOF if (data := rpc.take_request()) is None else self.parse(data)

    async def write(self, message: Any) -> None:
        await self.write_from("", message)

    async def write_from(self, where: str, message: Any) -> None:
        """Writes a message. `where` is the line that has yielded it, for the trace."""
        rpc = self._rpc
        rpc.require_open()
        data, was_active = self.serialize(message), rpc.call.is_active
        sent = rpc.stream.begin_write()
        rpc.call.reply(data, where=where)
        await sent
        if not was_active:
            raise cygrpc.ExecuteBatchError('Failed "execute_batch"')

    async def send_initial_metadata(self, metadata: Any) -> None:
        rpc = self._rpc
        rpc.require_open()
        if rpc.call.has_replied:
            raise aio.UsageError("Send initial metadata failed: already sent")
        rpc.call.reply(None, checked_metadata(metadata))
        await Completion(rpc.loop, rpc.call, lambda: True)

    async def abort(self, code: Any, details: str = "", trailing_metadata: Any = ()) -> None:
        rpc = self._rpc
        _require_text(details)
        if rpc.abort_error:
            raise aio.UsageError("Abort already called!")
        rpc.abort_error = aio.AbortError("Locally aborted.")
        self.set_code(code)
        if rpc.code is StatusCode.OK:
            rpc.call.process.escape("abort with the code OK")
        if trailing_metadata:
            self.set_trailing_metadata(trailing_metadata)
        rpc.details = details or rpc.details
        rpc.finish(rpc.code, rpc.details)
        await Completion(rpc.loop, rpc.call, lambda: True)
        raise rpc.abort_error

    async def abort_with_status(self, status: Any) -> None:
        await self.abort(status.code, status.details, status.trailing_metadata)

    def set_trailing_metadata(self, metadata: Any) -> None:
        cygrpc.raise_if_not_valid_trailing_metadata(metadata)
        self._rpc.trailers = tuple(metadata)

    def trailing_metadata(self) -> Metadata:
        return self._rpc.trailers

    def set_code(self, code: Any) -> None:
        number = code.value[0] if isinstance(code, StatusCode) else code
        self._rpc.code, self._code_as_given = _CODES.get(number, StatusCode.UNKNOWN), code

    def code(self) -> Any:
        return self._code_as_given

    def set_details(self, details: str) -> None:
        _require_text(details)
        self._rpc.details = details or ""

    def details(self) -> str:
        return self._rpc.details

    def time_remaining(self) -> float | None:
        return self._rpc.call.time_remaining()

    def add_done_callback(self, callback: Callable[[Any], object]) -> None:
        self._rpc.done_callbacks.append(partial(callback, self))

    def done(self) -> bool:
        return self._rpc.status_sent

    def cancelled(self) -> bool:
        """As in grpcio, this tells only of the handler's own status, and not of the caller."""
        return self._rpc.code is StatusCode.CANCELLED


class SyncContext:
    """What a handler gets that is no coroutine. Like grpcio's, it has no `is_active`."""

    def __init__(self, context: Context, loop: EventLoop) -> None:
        self._context, self._loop = context, loop
        self.callbacks: list[Callable[[], object]] = []

    def __getattr__(self, name: str) -> Any:
        if name not in _FOR_SYNC_HANDLERS:
            raise AttributeError(f"'_SyncServicerContext' object has no attribute {name!r}")
        return getattr(self._context, name)

    def abort(self, code: Any, details: str = "", trailing_metadata: Any = ()) -> None:
        aborting = self._context.abort(code, details, trailing_metadata)
        asyncio.run_coroutine_threadsafe(aborting, self._loop).result()

    def send_initial_metadata(self, metadata: Any) -> None:
        sending = self._context.send_initial_metadata(metadata)
        asyncio.run_coroutine_threadsafe(sending, self._loop).result()

    def add_callback(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)


def _require_text(details: object) -> None:
    if not isinstance(details, str | None):
        kind = type(details).__name__
        raise TypeError(f"Argument 'details' has incorrect type (expected str, got {kind})")
