"""Provides grpcio's channels and the methods of its stubs, for simulated threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Self

import grpc
from grpc import StatusCode
from grpc._utilities import _ChannelReadyFuture

from partita.sim.programs import locks
from partita.sim.programs.calls import Outgoing, rpc_name
from partita.sim.programs.connections import ChannelCore, GrpcProcess
from partita.sim.programs.grpc_futures import Codec, Failure, Future, parsed, private
from partita.sim.programs.kernel import CallbackThread
from partita.sim.programs.metadata import InvalidMetadata, checked_metadata

_OK = StatusCode.OK
_NOT_SERIALIZED = "Exception serializing request!"


class _Method:
    streams_requests = streams_replies = False
    _channel, _method, _target = private("_channel"), private("_method"), private("_target")

    def __init__(self, channel: Channel, path: str, serialize: Codec, parse: Codec) -> None:
        self._owner, self._path, self._serialize, self._parse = channel, path, serialize, parse

    def _start(
        self,
        request: Any,
        timeout: float | None,
        metadata: Any,
        wait_for_ready: bool | None,
        blocks: bool,
    ) -> Outgoing:
        core, data = self._owner.core, None
        if not self.streams_requests and (data := self._serialized(request)) is None:
            raise Failure(self._failed(_NOT_SERIALIZED), None)
        if core.process.kernel.preempter:
            core.process.kernel.point()
        if core.closed:
            raise ValueError(
                "Cannot invoke RPC on closed channel!"
                if blocks
                else "Cannot invoke RPC: Channel closed!"
            )
        try:
            sent = checked_metadata(metadata) if metadata else ()
        except InvalidMetadata as error:
            core.process.note_exception(f"its call of {rpc_name(self._path)}", error)
            return self._failed("Invalid metadata")
        call = core.call(self._path, sent, timeout, wait_for_ready)
        call.streams_replies = self.streams_replies
        call.write(data, last=not self.streams_requests)
        if self.streams_requests:
            core.process.kernel.spawn(partial(self._feed, call, request), "gRPC's stream thread")
        return call

    def _serialized(self, request: Any) -> bytes | None:
        try:
            data: bytes | None = self._serialize(request) if self._serialize else request
        except Exception as error:
            what = f"serialising a {type(request).__name__} for {rpc_name(self._path)}"
            self._owner.core.process.note_exception(what, error)
            return None
        if not (data is None or isinstance(data, bytes)):
            self._owner.core.process.escape("a request that is not serialised")
        return data

    def _failed(self, details: str) -> Outgoing:
        call = Outgoing(self._owner.core.process, self._path, (), None)
        call.cancel(StatusCode.INTERNAL, details)
        return call

    def _feed(self, call: Outgoing, requests: Iterator[Any]) -> None:
        kernel = call.process.kernel
        while kernel.round():
            try:
                request = next(requests)
            except StopIteration:
                call.write(None, last=True)
                return
            except Exception as error:
                call.process.note_exception(f"the iterator of requests for {call.rpc}", error)
                call.cancel(StatusCode.UNKNOWN, "Exception iterating requests!")
                return
            if (data := self._serialized(request)) is None:
                call.cancel(StatusCode.INTERNAL, _NOT_SERIALIZED)
            call.write(data, last=False)
            kernel.point()
            while call.code is None and not call.connected:
                call.wait()
            if call.code is not None:
                return

    def _future(
        self,
        request: Any,
        timeout: float | None = None,
        metadata: Any = None,
        credentials: object = None,
        wait_for_ready: bool | None = None,
        compression: object = None,
    ) -> Any:
        call = self._start(request, timeout, metadata, wait_for_ready, False)
        return Future(call, self._parse, self._owner.callbacks)

    def _with_call(
        self,
        request: Any,
        timeout: float | None = None,
        metadata: Any = None,
        credentials: object = None,
        wait_for_ready: bool | None = None,
        compression: object = None,
    ) -> Any:
        call = self._start(request, timeout, metadata, wait_for_ready, True)
        while call.code is None:
            call.wait()
        call.deadline_s, ended = None, Future(call, self._parse)
        if ended.code() is not _OK:
            raise Failure(call, None)
        return ended.result(), ended


class _UnaryUnary(_Method, grpc.UnaryUnaryMultiCallable):  # type: ignore[type-arg]
    future, with_call = _Method._future, _Method._with_call

    def __call__(
        self,
        request: Any,
        timeout: float | None = None,
        metadata: Any = None,
        credentials: object = None,
        wait_for_ready: bool | None = None,
        compression: object = None,
    ) -> Any:
        call = self._start(request, timeout, metadata, wait_for_ready, True)
        while call.code is None:
            call.wait()
        if call.code is not _OK:
            raise Failure(call, None)
        if not call.messages:
            return None
        if (response := parsed(call.messages[0], self._parse)) is None:
            raise Failure(call, self._parse)
        return response


class _UnaryStream(_Method, grpc.UnaryStreamMultiCallable):  # type: ignore[type-arg]
    streams_replies = True
    __call__ = _Method._future


class _StreamUnary(_Method, grpc.StreamUnaryMultiCallable):  # type: ignore[type-arg]
    streams_requests = True

    def __call__(self, request_iterator: Any, *args: Any, **options: Any) -> Any:
        response, _ = self._with_call(request_iterator, *args, **options)
        return response

    def with_call(self, request_iterator: Any, *args: Any, **options: Any) -> Any:
        return self._with_call(request_iterator, *args, **options)

    def future(self, request_iterator: Any, *args: Any, **options: Any) -> Any:
        return self._future(request_iterator, *args, **options)


class _StreamStream(_Method, grpc.StreamStreamMultiCallable):  # type: ignore[type-arg]
    streams_requests = streams_replies = True

    def __call__(self, request_iterator: Any, *args: Any, **options: Any) -> Any:
        return self._future(request_iterator, *args, **options)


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
    _channel, _connectivity_state = private("_channel"), private("_connectivity_state")
    _target = private("_target")

    def __init__(
        self, process: GrpcProcess, target: str, options: Any = None, compression: object = None
    ) -> None:
        self.core = ChannelCore(process, target, options or ())
        self._subscribers: list[tuple[Callable[[Any], None], Callable[[], None]]] = []
        self._number = next(process.serials)

    def __hash__(self) -> int:
        return self._number

    unary_unary, unary_stream = _maker_of(_UnaryUnary), _maker_of(_UnaryStream)
    stream_unary, stream_stream = _maker_of(_StreamUnary), _maker_of(_StreamStream)

    @cached_property
    def callbacks(self) -> CallbackThread:
        return CallbackThread(self.core.process.kernel, "gRPC's callback thread")

    @cached_property
    def _deliveries(self) -> CallbackThread:
        return CallbackThread(self.core.process.kernel, "gRPC's connectivity thread")

    def subscribe(self, callback: Callable[[Any], None], try_to_connect: bool = False) -> None:
        core, deliveries = self.core, self._deliveries

        def hear() -> None:
            deliveries.post(partial(callback, core.state))

        if not core.closed:
            self._subscribers.append((callback, hear))
            core.watchers.append(hear)
            hear()
        if try_to_connect:
            core.try_to_connect()

    def unsubscribe(self, callback: Callable[[Any], None]) -> None:
        for index, (subscriber, hear) in enumerate(self._subscribers):
            if subscriber == callback:
                del self._subscribers[index]
                self.core.watchers.remove(hear)
                return

    def close(self) -> None:
        self._subscribers.clear()
        self.core.watchers.clear()
        self.core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> Any:
        self.close()
        return False

    def __del__(self) -> None:
        if hasattr(self, "core") and not self.core.process.kernel.dead:
            self.core.watchers.clear()
            self.core.close(cancel=False)


class ChannelReadyFuture(_ChannelReadyFuture):
    """grpcio's own future, on a condition that simulated threads can wait for."""

    def __init__(self, process: GrpcProcess, channel: grpc.Channel) -> None:
        super().__init__(channel)
        self._condition = locks.Condition()  # type: ignore[assignment]
        self._number = next(process.serials)
        channel.subscribe(self._update, try_to_connect=True)

    def __hash__(self) -> int:
        return self._number

    def __del__(self) -> None:
        """Does nothing. grpcio's takes the lock, which the garbage collector may not."""
