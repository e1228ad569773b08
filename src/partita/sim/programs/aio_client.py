"""Stand-ins for the compiled channel and call beneath grpcio's own `grpc.aio` classes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any

from grpc import ChannelConnectivity, StatusCode, aio

from partita.sim.programs.aio_calls import Completion, Stream
from partita.sim.programs.calls import Outgoing
from partita.sim.programs.connections import ChannelCore, GrpcProcess
from partita.sim.programs.event_loop import EventLoop
from partita.sim.programs.metadata import Metadata, checked_metadata


class Channel:
    """Takes the place of `cygrpc.AioChannel`."""

    def __init__(
        self,
        process: GrpcProcess,
        target: bytes,
        options: Any,
        credentials: object,
        loop: EventLoop,
    ) -> None:
        if credentials is not None:
            process.escape("TLS")
        self.core, self.loop = ChannelCore(process, target.decode(), options), loop
        self._closing = False
        self._watchers: list[Callable[[], None]] = []

    def check_connectivity_state(self, try_to_connect: bool) -> int:
        state = ChannelConnectivity.SHUTDOWN if self.core.closed else self.core.state
        if try_to_connect and not self.core.closed:
            self.core.try_to_connect()
        return int(state.value[0])

    async def watch_connectivity_state(self, last_state: int, deadline: None) -> bool:
        self._require_open()
        changed, watchers = asyncio.Event(), self.core.watchers

        def hear() -> None:
            self.loop.post(changed.set)

        if self.check_connectivity_state(False) != last_state:
            hear()
        watchers.append(hear)
        self._watchers.append(hear)
        try:
            await changed.wait()
        finally:
            watchers.remove(hear)
            self._watchers.remove(hear)
        return True

    def closing(self) -> None:
        self._closing = True

    def close(self) -> None:
        """Closes the channel. Open calls go on, unless the caller has cancelled them."""
        self._closing = True
        if not self.core.process.kernel.dead:
            self.core.close(cancel=False)
            for hear in self._watchers:
                hear()

    def closed(self) -> bool:
        return self._closing

    def get_registered_call_handle(self, method: bytes) -> int:
        return 0

    def call(
        self,
        method: bytes,
        deadline: float | None,
        credentials: object,
        wait_for_ready: bool | None,
        handle: int,
    ) -> Call:
        self._require_open()
        if credentials is not None:
            raise aio.UsageError("Call credentials are only valid on secure channels")
        return Call(self, method.decode(), deadline, wait_for_ready)

    def _require_open(self) -> None:
        if self._closing:
            raise aio.UsageError("Channel is closed.")


class _Status:
    def __init__(self, code: StatusCode, details: str, trailers: Metadata = ()) -> None:
        self.named_code, self._details, self._trailers = code, details, trailers

    def code(self) -> int:
        return int(self.named_code.value[0])

    def details(self) -> str:
        return self._details

    def trailing_metadata(self) -> Metadata:
        return self._trailers

    def debug_error_string(self) -> str:
        return f"{self.named_code.name}:{self._details}"


class Call:
    """Takes the place of `cygrpc._AioCall`. It is done only once its loop has heard so."""

    _stream: Stream

    def __init__(
        self, channel: Channel, path: str, deadline: float | None, wait_for_ready: bool | None
    ) -> None:
        self._core, self._loop, self._process = channel.core, channel.loop, channel.core.process
        self._path, self._deadline, self._wait_for_ready = path, deadline, wait_for_ready
        self.outgoing: Outgoing | None = None
        self._where = self._process.where()
        """A task of grpcio's sends the request later, when that line is no longer running."""
        # grpcio reads these two by their names.
        self._status: _Status | None = None
        self._initial_metadata: Metadata | None = None
        self._waiters: list[asyncio.Future[None]] = []
        self._done_callbacks: list[Callable[[], object]] = []
        self._is_locally_cancelled = False

    # What the program asks.

    def done(self) -> bool:
        return self._status is not None

    def is_ok(self) -> bool:
        return self._status is not None and self._status.named_code is StatusCode.OK

    def cancelled(self) -> bool:
        return self._status is not None and self._status.named_code is StatusCode.CANCELLED

    def is_locally_cancelled(self) -> bool:
        return self._is_locally_cancelled

    def time_remaining(self) -> float | None:
        if self._deadline is None:
            return None
        # A time of day is exact only to a microsecond.
        return max(0.0, round(self._deadline - self._process.now(), 6))

    def add_done_callback(self, callback: Callable[[], object]) -> None:
        if self._status:
            callback()
        else:
            self._done_callbacks.append(callback)

    async def status(self) -> _Status:
        while self._status is None:
            await self._next_change()
        return self._status

    async def initial_metadata(self) -> Metadata:
        while self._initial_metadata is None:
            await self._next_change()
        return self._initial_metadata

    def cancel(self, details: str) -> None:
        if self._process.kernel.dead:
            return
        self._is_locally_cancelled = True
        self._set_status(_Status(StatusCode.CANCELLED, details))
        if self.outgoing:
            self.outgoing.cancel(StatusCode.CANCELLED, details)

    def __repr__(self) -> str:
        if not (status := self._status):
            return "<_AioCall object>"
        return (
            "<_AioCall of RPC that terminated with:\n"
            f'\tstatus = {status.named_code}\n\tdetails = "{status.details()}"\n>'
        )

    # The four kinds of call.

    async def unary_unary(self, request: bytes | None, metadata: Metadata, context: object) -> Any:
        call = self._start(metadata, request or b"")
        return await self._only_response(call)

    async def initiate_unary_stream(
        self, request: bytes | None, metadata: Metadata, context: object
    ) -> None:
        call = self._start(metadata, request or b"")
        self._follow_stream(call)
        await self._receive_initial_metadata(call)

    async def stream_unary(
        self, metadata: Metadata, on_sent: Callable[[], None], context: object
    ) -> Any:
        call = self._start(metadata, None)
        self._stream = Stream(self._loop, call, lambda: call.code)
        await self._connect(call, on_sent)
        await self._receive_initial_metadata(call)
        return await self._only_response(call)

    async def initiate_stream_stream(
        self, metadata: Metadata, on_sent: Callable[[], None], context: object
    ) -> None:
        call = self._start(metadata, None)
        self._follow_stream(call)
        await self._connect(call, on_sent)
        await self._receive_initial_metadata(call)

    async def receive_serialized_message(self) -> Any:
        if (call := self.outgoing) is None:
            return aio.EOF
        await self._stream.until_readable()
        return call.read() if call.messages else aio.EOF

    async def send_serialized_message(self, message: bytes | None) -> None:
        assert self.outgoing
        sent = self._stream.begin_write()
        self.outgoing.write(message or b"", last=False, where=self._line_of_write())
        await sent

    async def send_receive_close(self) -> None:
        while self.outgoing is None and not self._status:  # Its own task has yet to start it.
            await asyncio.sleep(0)
        if call := self.outgoing:
            call.write(None, last=True)
            await Completion(self._loop, call, lambda: True)

    def _line_of_write(self) -> str:
        """Returns the call's line if a task of grpcio's is writing what an iterator gives."""
        task: Any = self._where and asyncio.current_task()
        is_fed = task and task.get_coro().__name__ == "_consume_request_iterator"
        return self._where if is_fed else ""

    def _start(self, metadata: Metadata, only_request: bytes | None) -> Outgoing:
        sent = checked_metadata(metadata) if metadata else ()
        call = self._core.call(self._path, sent, self.time_remaining(), self._wait_for_ready)
        call.write(only_request, last=only_request is not None, where=self._where)
        self.outgoing = call
        return call

    async def _connect(self, call: Outgoing, on_sent: Callable[[], None]) -> None:
        await Completion(self._loop, call, lambda: call.connected or call.code)
        if not call.connected:
            self._take_status()
        on_sent()

    async def _receive_initial_metadata(self, call: Outgoing) -> None:
        await Completion(self._loop, call, lambda: call.initial_metadata is not None)
        if not call.connected:
            self._take_status()
        elif self._initial_metadata is None:
            self._initial_metadata = call.initial_metadata
            self._announce_change()

    async def _only_response(self, call: Outgoing) -> bytes | None:
        await Completion(self._loop, call, lambda: call.code)
        self._take_status()
        return call.messages[0] if call.messages else None

    def _follow_stream(self, call: Outgoing) -> None:
        """Sets up a stream of responses, whose status comes when all of them have been read."""
        call.streams_replies = True
        self._stream = Stream(self._loop, call, lambda: call.code)
        ended = Completion(self._loop, call, lambda: call.code)
        ended.add_done_callback(lambda _: self._take_status())

    def _take_status(self) -> None:
        call = self.outgoing
        if call and call.code and not self._status:
            self._initial_metadata = call.initial_metadata
            self._set_status(_Status(call.code, call.details, call.trailing_metadata))

    def _set_status(self, status: _Status) -> None:
        self._status, self._initial_metadata = status, self._initial_metadata or ()
        self._announce_change()
        callbacks, self._done_callbacks = self._done_callbacks, []
        for callback in callbacks:
            callback()

    def _next_change(self) -> asyncio.Future[None]:
        self._waiters.append(self._loop.create_future())
        return self._waiters[-1]

    def _announce_change(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)
