"""Presents a call to a simulated thread as grpcio does: as future, iterator and error in one."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import grpc
from grpc import StatusCode

from partita.node import ambient
from partita.sim.programs.calls import Outgoing
from partita.sim.programs.kernel import CallbackThread

Codec = Callable[[Any], Any] | None
_NOT_PARSED = "Exception deserializing response!"


def private(name: str) -> Any:
    """Stands for one of grpcio's private attributes, which some programs use all the same."""

    def escape(owner: object) -> None:
        assert ambient.current
        ambient.current.escape(f"grpcio's private {name}")

    return property(escape)


def parsed(data: bytes, parse: Codec) -> Any:
    """Parses a message, or returns None if that fails, as grpcio does."""
    try:
        return parse(data) if parse else data
    except Exception:
        return None


class _Ending:
    """Makes the end of a call known. It does not refer to the call's future, which may be dropped.

    One thread of the channel does that for all its futures, and runs their callbacks too. So a
    callback that blocks holds them all up.
    """

    def __init__(self, call: Outgoing, thread: CallbackThread | None) -> None:
        self.is_known = call.code is not None
        self.callbacks: list[Callable[[], object]] = []
        self._call, self._thread = call, thread
        if not self.is_known:
            call.watchers.append(self._hear)

    def _hear(self) -> None:
        if self._call.code is None:
            self._call.watchers.append(self._hear)
        elif self._thread and (self.callbacks or self._thread.is_busy):
            self._thread.post(self._announce)
        else:
            self.is_known = True

    def _announce(self) -> None:
        self.is_known = True
        self._call.changed()
        while self.callbacks:
            try:
                self.callbacks.pop(0)()
            except Exception as error:
                self._call.process.note_exception(f"a callback of {self._call.rpc}", error)

    def __str__(self) -> str:
        return f"the reply to its call of {self._call.rpc}, which waits behind a done callback"


class _Call(grpc.RpcError, grpc.Call, grpc.Future):  # type: ignore[type-arg]
    _state = private("_state")

    def __init__(self, call: Outgoing, parse: Codec, thread: CallbackThread | None = None) -> None:
        """`thread` is the channel's, for a call that is still open."""
        super().__init__()
        self._outgoing, self._parse, self._ending = call, parse, _Ending(call, thread)
        self._number = next(call.process.serials)
        self._response: Any = None
        self._cancelled = False

    def __hash__(self) -> int:
        return self._number

    def _await_end(self, timeout_s: float | None = None) -> None:
        call, ending, clock = self._outgoing, self._ending, self._outgoing.process.monotonic
        end_s = None if timeout_s is None else clock() + timeout_s
        while not ending.is_known:
            left_s = None if end_s is None else end_s - clock()
            woken = call.wait(left_s, None if call.code is None else ending)
            if not (woken or ending.is_known):
                raise grpc.FutureTimeoutError
        if call.messages and not call.streams_replies:
            self._response = parsed(call.messages.pop(), self._parse)
            if self._response is None:
                call.code, call.details = StatusCode.INTERNAL, _NOT_PARSED

    def initial_metadata(self) -> Any:
        while self._outgoing.initial_metadata is None:
            self._outgoing.wait()
        return self._outgoing.initial_metadata

    def trailing_metadata(self) -> Any:
        self._await_end()
        return self._outgoing.trailing_metadata

    def code(self) -> Any:
        self._await_end()
        return self._outgoing.code

    def details(self) -> str:
        self._await_end()
        return self._outgoing.details

    def debug_error_string(self) -> str:
        return f"{self.code().name}:{self.details()}"

    def done(self) -> bool:
        self._outgoing.process.kernel.point()
        return self._ending.is_known

    def is_active(self) -> bool:
        return not self.done()

    running = is_active

    def time_remaining(self) -> Any:
        return self._outgoing.time_remaining()

    def cancel(self) -> bool:
        call = self._outgoing
        if self.done():
            return False
        self._cancelled = True
        details = "Locally cancelled by application!"
        if not call.cancel(StatusCode.CANCELLED, details):  # It has ended, but nobody knows yet.
            call.messages.clear()
            call.code, call.details = StatusCode.CANCELLED, details
        self._ending.is_known = True
        call.changed()
        return True

    def cancelled(self) -> bool:
        return self._cancelled

    def exception(self, timeout: float | None = None) -> Any:
        self._await_end(timeout)
        if self._cancelled:
            raise grpc.FutureCancelledError
        return None if self._outgoing.code is StatusCode.OK else self

    def result(self, timeout: float | None = None) -> Any:
        if self.exception(timeout):
            raise self
        return self._response

    def traceback(self, timeout: float | None = None) -> Any:
        try:
            self.result(timeout)
        except grpc.RpcError:
            return self.__traceback__
        return None

    def add_callback(self, callback: Callable[[], object]) -> bool:
        if self.done():
            return False
        self._ending.callbacks.append(callback)
        return True

    def add_done_callback(self, fn: Callable[[Any], object]) -> None:
        if not self.add_callback(partial(fn, self)):
            fn(self)

    def __str__(self) -> str:
        name = type(self).__name__
        if not self._ending.is_known:
            return f"<{name} object>"
        lines = [f"status = {self.code()}", f'details = "{self.details()}"']
        if self.code() is not StatusCode.OK:
            lines.append(f'debug_error_string = "{self.debug_error_string()}"')
        return "\n\t".join([f"<{name} of RPC that terminated with:", *lines]) + "\n>"

    __repr__ = __str__


class _InactiveRpcError(_Call):
    """The error of a call that blocked."""


class _Rendezvous(_Call):
    """A future, or a stream of responses."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        call = self._outgoing
        call.process.kernel.point()
        while not call.messages and call.code is None:
            call.wait()
        if call.messages:
            if (message := parsed(call.messages[0], self._parse)) is not None:
                call.read()
                return message
            call.cancel(StatusCode.INTERNAL, _NOT_PARSED)
        if self.code() is StatusCode.OK:
            raise StopIteration
        raise self

    next = __next__

    def __del__(self) -> None:
        self._outgoing.drop()


class _MultiThreadedRendezvous(_Rendezvous):
    pass


Failure, Future = _InactiveRpcError, _MultiThreadedRendezvous

PRIVATE_CLASSES = {each.__name__: each for each in (_Rendezvous, Failure, Future)}
"""Programs catch these by the names that `grpc._channel` has for them."""
