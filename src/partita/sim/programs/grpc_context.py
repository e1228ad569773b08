"""Provides what a handler in a simulated thread gets: its context, and its stream of requests."""

from collections.abc import Callable
from typing import Any, Self

import grpc
from grpc import StatusCode

from partita.sim.programs.calls import Incoming
from partita.sim.programs.grpc_futures import Codec, private
from partita.sim.programs.kernel import CallbackThread
from partita.sim.programs.metadata import Metadata, checked_metadata

_NO_DEADLINE_S = 9.223372035e18
_SEEMS_COMPLETE_CHANCE = 0.1
"""To a handler that waits for a request, a cancellation sometimes looks like the stream's end."""


class CallDetails:
    """The part of a context that is the same for threads and for asyncio."""

    def __init__(self, call: Incoming) -> None:
        self._call = call

    def invocation_metadata(self) -> Any:
        return self._call.invocation_metadata()

    def peer(self) -> str:
        return f"ipv4:127.0.0.1:{40_000 + self._call.sender % 10_000}"

    def peer_identities(self) -> None:
        return None

    def peer_identity_key(self) -> None:
        return None

    def auth_context(self) -> Any:
        return {}

    def set_compression(self, compression: object) -> None:
        pass

    def disable_next_message_compression(self) -> None:
        pass


class Context(CallDetails, grpc.ServicerContext):
    _state, _rpc_event = private("_state"), private("_rpc_event")

    def __init__(self, call: Incoming, server_thread: CallbackThread) -> None:
        self._call, self._server_thread = call, server_thread
        self._code: Any = None
        self._details: bytes | None = None
        self._trailers: Any = None
        self._number, self.aborted = 0, False

    def __hash__(self) -> int:
        self._number = self._number or next(self._call.process.serials)
        return self._number

    def is_active(self) -> bool:
        self._call.process.kernel.point()
        return self._call.is_active

    def time_remaining(self) -> float:
        left_s = self._call.time_remaining()
        return _NO_DEADLINE_S if left_s is None else left_s

    def cancel(self) -> Any:
        self._call.break_off(StatusCode.CANCELLED, "CANCELLED")

    def add_callback(self, callback: Callable[[], None]) -> bool:
        call, thread = self._call, self._server_thread

        def hear() -> None:
            if call.is_active:
                call.watchers.append(hear)
            else:
                thread.post(callback)

        if call.is_active:
            call.watch_deadline()
            call.watchers.append(hear)
        return call.is_active

    def send_initial_metadata(self, initial_metadata: Any) -> None:
        call = self._call
        if not (call.is_active or call.finished):
            raise grpc.RpcError
        if call.has_replied:
            raise ValueError("Initial metadata no longer allowed!")
        call.reply(None, self._checked(initial_metadata))

    def _checked(self, metadata: Any) -> Metadata:
        try:
            return checked_metadata(metadata)
        except (TypeError, ValueError):
            self._call.process.escape("metadata that gRPC does not allow in a reply")

    def set_trailing_metadata(self, trailing_metadata: Any) -> None:
        self._trailers = trailing_metadata

    def trailing_metadata(self) -> Any:
        return self._trailers

    def abort(self, code: StatusCode, details: str) -> Any:
        self._code, details = (StatusCode.UNKNOWN, "") if code is StatusCode.OK else (code, details)
        self.set_details(details)
        self.aborted = True
        raise Exception

    def abort_with_status(self, status: Any) -> Any:
        self._trailers = status.trailing_metadata
        self.abort(status.code, status.details)

    def set_code(self, code: StatusCode) -> None:
        self._code = code

    def code(self) -> Any:
        return self._code

    def set_details(self, details: str | bytes) -> None:
        self._details = details if isinstance(details, bytes) else details.encode()

    def details(self) -> Any:
        return self._details

    def finish(self, code: StatusCode, details: str, message: bytes | None = None) -> None:
        """Ends the call with that status, unless the handler has set another."""
        if self._code is not None:
            code = self._code if isinstance(self._code, StatusCode) else StatusCode.UNKNOWN
        if self._details is not None:
            details = self._details.decode(errors="replace")
        trailers = self._checked(self._trailers) if self._trailers else ()
        self._call.finish(code, details, trailers, message)


class Requests:
    def __init__(self, call: Incoming, parse: Codec) -> None:
        self._call, self._parse = call, parse
        call.watch_deadline()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        call = self._call
        call.process.kernel.point()
        while call.is_active and not (call.messages or call.half_closed):
            call.wait()
            if call.cancelled and call.process.choices.chance(_SEEMS_COMPLETE_CHANCE):
                raise StopIteration
        if call.is_active and call.messages and (request := call.read(self._parse)) is not None:
            return request
        if call.is_active or call.finished:
            raise StopIteration
        raise grpc.RpcError

    next = __next__
