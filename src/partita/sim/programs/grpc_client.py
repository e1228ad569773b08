"""grpcio's channels and calls, for simulated threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import grpc
from grpc import StatusCode

from partita.sim.programs import locks
from partita.sim.programs.calls import Metadata, Outgoing, checked_metadata
from partita.sim.programs.connections import ChannelCore

if TYPE_CHECKING:
    from partita.sim.programs.process import Process

Codec = Callable[[Any], Any] | None
_NOTHING: Any = object()


def converted(value: Any, codec: Codec) -> Any:
    """Serialises or parses a message. Returns None if that fails, as grpcio does."""
    try:
        return codec(value) if codec else value
    except Exception:
        return None


class _Rendezvous(grpc.RpcError, grpc.Call, grpc.Future):  # type: ignore[type-arg]
    """A call as its caller sees it: a future, an iterator and an error, all in one."""

    def __init__(self, call: Outgoing, parse: Codec) -> None:
        super().__init__()
        self._call, self._parse = call, parse
        self._response, self._cancelled = _NOTHING, False

    def __hash__(self) -> int:
        return self._call.number

    def _await_end(self, timeout_s: float | None = None) -> None:
        call, clock = self._call, self._call.process.monotonic
        end_s = None if timeout_s is None else clock() + timeout_s
        while call.code is None:
            if not call.wait(None if end_s is None else end_s - clock()) and call.code is None:
                raise grpc.FutureTimeoutError

    def _only_response(self) -> Any:
        """Returns None, and makes the status an error, if there is none to be read."""
        call = self._call
        if self._response is _NOTHING and call.code is StatusCode.OK:
            self._response = converted(call.messages[0], self._parse) if call.messages else None
            if self._response is None and call.messages:
                call.code, call.details = StatusCode.INTERNAL, "Exception deserializing response!"
        return self._response

    def initial_metadata(self) -> Any:
        while self._call.initial_metadata is None:
            self._call.wait()
        return self._call.initial_metadata

    def trailing_metadata(self) -> Any:
        self._await_end()
        return self._call.trailing_metadata

    def code(self) -> Any:
        self._await_end()
        return self._call.code

    def details(self) -> str:
        self._await_end()
        return self._call.details

    def debug_error_string(self) -> str:
        return f"{self.code().name}:{self.details()}"

    def is_active(self) -> bool:
        return self._call.code is None

    running = is_active

    def done(self) -> bool:
        self._call.process.kernel.point()
        return self._call.code is not None

    def time_remaining(self) -> Any:
        return self._call.time_remaining()

    def cancel(self) -> bool:
        done = self._call.cancel(StatusCode.CANCELLED, "Locally cancelled by application!")
        self._cancelled |= done
        return done

    def cancelled(self) -> bool:
        return self._cancelled

    def exception(self, timeout: float | None = None) -> Any:
        self._await_end(timeout)
        self._only_response()
        if self._cancelled:
            raise grpc.FutureCancelledError
        return None if self._call.code is StatusCode.OK else self

    def result(self, timeout: float | None = None) -> Any:
        if self.exception(timeout):
            raise self
        return self._response

    def traceback(self, timeout: float | None = None) -> Any:
        return self.exception(timeout) and self.__traceback__

    def add_callback(self, callback: Callable[[], object]) -> bool:
        call = self._call

        def hear() -> None:
            if call.code is None:
                call.watchers.append(hear)
            else:
                call.callbacks.post(callback)

        if call.code is None:
            call.watchers.append(hear)
        return call.code is None

    def add_done_callback(self, fn: Callable[[Any], object]) -> None:
        if not self.add_callback(partial(fn, self)):
            fn(self)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        call = self._call
        call.process.kernel.point()
        while not call.messages and call.code is None:
            call.wait()
        if call.messages:
            if (message := converted(call.messages.popleft(), self._parse)) is not None:
                return message
            call.cancel(StatusCode.INTERNAL, "Exception deserializing response!")
            raise self
        if call.code is StatusCode.OK:
            raise StopIteration
        raise self

    next = __next__

    def __str__(self) -> str:
        call, name = self._call, type(self).__name__
        if call.code is None:
            return f"<{name} object>"
        return (
            f"<{name} of RPC that terminated with:\n"
            f'\tstatus = {call.code}\n\tdetails = "{call.details}"\n>'
        )

    __repr__ = __str__


class _InactiveRpcError(_Rendezvous):
    """The error of a call that blocked."""


class _MultiThreadedRendezvous(_Rendezvous):
    """A future, or a stream of responses."""

    def __del__(self) -> None:
        if not self._call.process.kernel.dead:
            self._call.cancel(StatusCode.CANCELLED, "Cancelled upon garbage collection!")


class _Method:
    streams_requests = False

    def __init__(self, channel: Channel, path: str, serialize: Codec, parse: Codec) -> None:
        self._channel, self._path, self._serialize, self._parse = channel, path, serialize, parse

    def _start(
        self,
        request: Any,
        timeout: float | None = None,
        metadata: Metadata | None = None,
        credentials: object = None,
        wait_for_ready: bool | None = None,
        compression: object = None,
    ) -> Outgoing:
        core = self._channel.core
        core.process.kernel.point()
        if core.closed:
            raise ValueError("Cannot invoke RPC on closed channel!")
        sent = checked_metadata(metadata) if metadata else ()
        if self.streams_requests:
            call = core.call(self._path, sent, timeout, wait_for_ready)
            call.write(None, last=False)
            core.process.kernel.spawn(partial(self._feed, call, request), "gRPC's stream thread")
            return call
        if not isinstance(data := converted(request, self._serialize), bytes):
            call = Outgoing(core.process, self._path, sent, None)
            call.cancel(StatusCode.INTERNAL, "Exception serializing request!")
            raise _InactiveRpcError(call, None)
        call = core.call(self._path, sent, timeout, wait_for_ready)
        call.write(data, last=True)
        return call

    def _feed(self, call: Outgoing, requests: Iterator[Any]) -> None:
        while call.code is None and call.process.kernel.round():
            try:
                data = converted(next(requests), self._serialize)
            except StopIteration:
                call.write(None, last=True)
                return
            except Exception as error:
                call.process.note_exception("the iterator of requests", error)
                call.cancel(StatusCode.UNKNOWN, "Exception iterating requests!")
                return
            if data is None:
                call.cancel(StatusCode.INTERNAL, "Exception serializing request!")
            call.write(data, last=False)
            call.process.kernel.point()

    def future(self, request: Any = None, *args: Any, **options: Any) -> Any:
        request = options.pop("request_iterator", request)
        return _MultiThreadedRendezvous(self._start(request, *args, **options), self._parse)

    def with_call(self, request: Any = None, *args: Any, **options: Any) -> Any:
        call = self._start(options.pop("request_iterator", request), *args, **options)
        while call.code is None:
            call.wait()
        ended = _InactiveRpcError(call, self._parse)
        return ended.result(), ended


class _UnaryUnary(_Method, grpc.UnaryUnaryMultiCallable):  # type: ignore[type-arg]
    def __call__(self, request: Any, *args: Any, **options: Any) -> Any:
        call = self._start(request, *args, **options)
        while call.code is None:
            call.wait()
        answered = call.code is StatusCode.OK and call.messages
        response = converted(call.messages[0], self._parse) if answered else None
        return _InactiveRpcError(call, self._parse).result() if response is None else response


class _UnaryStream(_Method, grpc.UnaryStreamMultiCallable):  # type: ignore[type-arg]
    __call__ = _Method.future


class _StreamUnary(_Method, grpc.StreamUnaryMultiCallable):  # type: ignore[type-arg]
    streams_requests = True

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.with_call(*args, **options)[0]


class _StreamStream(_Method, grpc.StreamStreamMultiCallable):  # type: ignore[type-arg]
    streams_requests = True
    __call__ = _Method.future


def _maker_of(kind: type[_Method]) -> Any:
    def make(
        self: Channel,
        method: str,
        request_serializer: Codec = None,
        response_deserializer: Codec = None,
        _registered_method: bool = False,
    ) -> _Method:
        return kind(self, method, request_serializer, response_deserializer)

    return make


class Channel(grpc.Channel):
    def __init__(
        self, process: Process, target: str, options: Any = None, compression: object = None
    ) -> None:
        self.core = ChannelCore(process, target, options or ())
        self._subscribers: dict[Callable[[Any], None], Callable[[], None]] = {}

    unary_unary, unary_stream = _maker_of(_UnaryUnary), _maker_of(_UnaryStream)
    stream_unary, stream_stream = _maker_of(_StreamUnary), _maker_of(_StreamStream)

    def subscribe(self, callback: Callable[[Any], None], try_to_connect: bool = False) -> None:
        core = self.core

        def hear() -> None:
            core.callbacks.post(partial(callback, core.connection.state))

        self._subscribers[callback] = hear
        core.connection.watchers.append(hear)
        hear()
        if try_to_connect:
            core.connection.try_to_connect()

    def unsubscribe(self, callback: Callable[[Any], None]) -> None:
        if hear := self._subscribers.pop(callback, None):
            self.core.connection.watchers.remove(hear)

    def close(self) -> None:
        for callback in list(self._subscribers):
            self.unsubscribe(callback)
        self.core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> Any:
        self.close()
        return False

    def __del__(self) -> None:
        if "core" in vars(self) and not self.core.process.kernel.dead:
            self.core.close(cancel=False)


def channel_ready_future(process: Process, channel: grpc.Channel) -> Any:
    """grpcio's own, on a condition that simulated threads can wait for."""
    from grpc._utilities import _ChannelReadyFuture  # type: ignore[import-not-found]

    future = _ChannelReadyFuture(channel)
    future._condition = locks.Condition()
    future.start()
    return future


PRIVATE_CLASSES = {
    each.__name__: each for each in (_Rendezvous, _InactiveRpcError, _MultiThreadedRendezvous)
}
"""Programs catch these by the names that `grpc._channel` has for them."""
