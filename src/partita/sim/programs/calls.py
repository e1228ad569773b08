"""Simulates the two ends of a gRPC call, on which both the threaded and the asyncio API build."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from grpc import StatusCode

from partita.engine.calls.parts import Part
from partita.sim.programs.kernel import Timer
from partita.sim.programs.metadata import Metadata, Metadatum, as_received, size_of
from partita.sim.programs.options import USUAL_LIMITS, Limits
from partita.sim.programs.process import Process

_CODES = {code.name: code for code in StatusCode}
_SOFT_METADATA_BYTES, _HARD_METADATA_BYTES = 8 << 10, 16 << 10
_TOO_MUCH_METADATA = "received metadata size exceeds its limit"
_OVERTAKING_S, _OVERTAKING_CHANCE = 0.001, 0.25
"""If a call is dropped this soon after its start, its cancellation may overtake its request."""


def rpc_name(path: str) -> str:
    """Returns `Get` for `/kv.KV/Get`."""
    _, _, name = path.rpartition("/")
    return name


def _ignore(*_: object) -> None:
    pass


class End:
    """One end of a call. The network uses it as a `Stream`, from outside any thread.

    A request's headers are its path, metadata and timeout. A reply's are its initial metadata.
    """

    path: str
    unary = withdrawn = False

    def __init__(self, process: Process) -> None:
        self.process = process
        self.on_part: Callable[[Part], None] = _ignore
        self.on_reset: Callable[[], None] = _ignore
        self.messages: list[bytes] = []
        self.watchers: list[Callable[[], None]] = []
        """Each is called once, when anything next arrives or changes."""
        self.deadline_s: float | None = None
        self._timer: Timer | None = None

    @property
    def rpc(self) -> str:
        return rpc_name(self.path)

    def changed(self) -> None:
        watchers, self.watchers = self.watchers, []
        for watcher in watchers:
            watcher()

    def wait(self, timeout_s: float | None = None, awaited: object = None) -> bool:
        """Blocks the current thread until something changes. `awaited` says what for."""
        kernel = self.process.kernel
        if thread := kernel.current:
            self.watchers.append(thread.wake)
        woken = kernel.wait(awaited or self, timeout_s)
        if not woken and thread and thread.wake in self.watchers:
            self.watchers.remove(thread.wake)
        return woken

    def time_remaining(self) -> float | None:
        if self.deadline_s is None:
            return None
        return max(0.0, self.deadline_s - self.process.monotonic())

    def _close(self) -> None:
        """Lets go of the other end, so that both are freed without the garbage collector."""
        self.on_part = self.on_reset = _ignore
        if self._timer:
            self._timer.action = None
        if self.watchers:
            self.changed()

    def _refuses(self, metadata: Metadata, details: str = "") -> bool:
        """Whether gRPC refuses this metadata, which between its two limits is by chance."""
        excess = size_of(metadata) + len(details) - _SOFT_METADATA_BYTES
        share = excess / (_HARD_METADATA_BYTES - _SOFT_METADATA_BYTES)
        return share > 0 and self.process.choices.chance(share)


class Outgoing(End):
    """The client's end. What it writes waits here until its channel has connected."""

    def __init__(
        self,
        process: Process,
        path: str,
        metadata: Metadata,
        timeout_s: float | None,
        limits: Limits = USUAL_LIMITS,
    ) -> None:
        End.__init__(self, process)
        self.path, self.metadata, self.timeout_s, self.target = path, metadata, timeout_s, ""
        self.initial_metadata: Metadata | None = None
        self.trailing_metadata: Metadata = ()
        self.code: StatusCode | None = None
        self.details = ""
        self.connected = self.closed = False
        self.streams_replies = False
        """Then the status comes only once `read` has taken every message."""
        self.on_end: Callable[[Outgoing], None] = _ignore
        self._limits = limits
        self._unsent: list[Part] = []
        self._unread_end: Part | None = None
        self._sent_s: float | None = None
        if timeout_s is not None:
            self.deadline_s = process.monotonic() + timeout_s
            wait_s = timeout_s + process.clock.ahead_s()
            self._timer = process.kernel.call_later(wait_s, self._expire)

    def write(self, message: bytes | None, *, last: bool, where: str = "") -> None:
        """Sends a request. `where` is the line that sends it, if that is not the running one."""
        if self.code is not None or self.closed:
            return
        if message and len(message) > self._limits.sent:
            details = _too_large("CLIENT: Sent", message, self._limits.sent)
            self.cancel(StatusCode.RESOURCE_EXHAUSTED, details)
            return
        part = Part(None, message, last, where=where or self.process.where())
        self.closed = last
        if self.connected:
            self._pass_on(part)
        else:
            self._unsent.append(part)

    def connect(self) -> None:
        """Sends what was written so far. `on_part` and `on_reset` must be set by then."""
        self.connected = True
        while self._unsent:
            self._pass_on(self._unsent.pop(0))
        if self.watchers:
            self.changed()

    def _pass_on(self, part: Part) -> None:
        if self._sent_s is None:
            self._sent_s, deadline_s = self.process.monotonic(), self.deadline_s
            left_s = None if deadline_s is None else deadline_s - self._sent_s
            part.headers = self.path, self.metadata, left_s
        self.on_part(part)

    def read(self) -> bytes:
        """Takes the next reply."""
        message = self.messages.pop(0)
        if self._unread_end and not self.messages:
            self._take_status(self._unread_end)
        return message

    def cancel(self, code: StatusCode, details: str) -> bool:
        """Ends the call at this end, and says whether it was still open."""
        if self.code is not None:
            return False
        self.messages.clear()
        on_reset = self.on_reset
        self._finish(code, details)
        on_reset()
        return True

    def drop(self) -> None:
        """Cancels a call that the program no longer refers to, as grpcio does."""
        process = self.process
        if self.code is not None or process.kernel.dead:
            return
        if self._sent_s is not None and process.monotonic() - self._sent_s < _OVERTAKING_S:
            self.withdrawn = process.choices.chance(_OVERTAKING_CHANCE)
        if self.withdrawn or self._sent_s is None:
            process.incarnation.log(
                f"(its call of {self.rpc} on {self.target} is lost: gRPC cancels a call as soon as "
                "nothing refers to its future. Keep the future, or give it a done callback)"
            )
        self.cancel(StatusCode.CANCELLED, "Cancelled upon garbage collection!")

    def _expire(self) -> None:
        self.cancel(StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded")

    def _finish(self, code: StatusCode, details: str) -> None:
        self.code, self.details = code, details
        if self.initial_metadata is None:
            self.initial_metadata = ()
        self.on_end(self)
        self._close()

    def send(self, part: Part) -> None:
        if self.code is not None or self._unread_end:
            return
        if (part.headers and self._refuses(part.headers)) or (
            (part.trailers or part.details) and self._refuses(part.trailers or (), part.details)
        ):
            self.cancel(StatusCode.RESOURCE_EXHAUSTED, _TOO_MUCH_METADATA)
            return
        if part.headers is not None:
            self.initial_metadata = part.headers
        if (message := part.message) is not None:
            if len(message) > self._limits.received:
                details = _too_large("CLIENT: Received", message, self._limits.received)
                self.cancel(StatusCode.RESOURCE_EXHAUSTED, f"Stream removed ({details})")
                return
            self.messages.append(message)
        if not part.end:
            self.changed()
        elif self.streams_replies and self.messages:
            self._unread_end, self.on_part, self.on_reset = part, _ignore, _ignore
            self.changed()
        else:
            self._take_status(part)

    def _take_status(self, last: Part) -> None:
        self.trailing_metadata = last.trailers or ()
        self._finish(_CODES[last.code], last.details)

    def reset(self) -> None:
        self.cancel(StatusCode.UNAVAILABLE, "Socket closed")

    def __str__(self) -> str:
        limit = ", with no deadline" if self.deadline_s is None else ""
        if not self.connected:
            return f"a connection to {self.target} for its call of {self.rpc}{limit}"
        return f"the reply to its call of {self.rpc} on {self.target}{limit}"


class Incoming(End):
    """The server's end."""

    def __init__(
        self,
        process: Process,
        accept: Callable[[Incoming], None],
        port: int,
        sender: int,
        client_call: int,
    ) -> None:
        """`accept` gets the call once its headers have come. `sender` is 0 unless it is a peer."""
        End.__init__(self, process)
        self._accept = accept
        self.port, self.sender, self.client_call = port, sender, client_call
        self.path, self.limits = "", USUAL_LIMITS
        self.metadata: Metadata = ()
        self.half_closed = self.cancelled = self.finished = self.has_replied = False

    def send(self, part: Part) -> None:
        if self.finished or self.cancelled:
            return
        if part.message is not None:
            self.messages.append(part.message)
        self.half_closed = part.end
        if part.headers is None:
            self.changed()
            return
        self.path, self.metadata, timeout_s = part.headers
        if timeout_s is not None:
            self.deadline_s = self.process.monotonic() + timeout_s
        if self.metadata and self._refuses(self.metadata):
            self.break_off(StatusCode.RESOURCE_EXHAUSTED, _TOO_MUCH_METADATA)
        else:
            self._accept(self)

    def reset(self) -> None:
        if not (self.finished or self.cancelled):
            self.cancelled = True
            self._close()

    def break_off(self, code: StatusCode, details: str) -> None:
        """Ends the call behind the back of its handler, which sees it as cancelled."""
        if not (self.finished or self.cancelled):
            self.cancelled = True
            self.on_part(Part(None, None, True, (), code._name_, details))
            self._close()

    def invocation_metadata(self) -> tuple[Metadatum, ...]:
        return as_received(self.metadata, self.sender)

    def read(self, parse: Callable[[bytes], Any] | None) -> Any:
        """Takes the next request. If that cannot be read, it ends the call and returns None."""
        if len(data := self.messages.pop(0)) > self.limits.received:
            details = _too_large("SERVER: Received", data, self.limits.received)
            self.break_off(StatusCode.RESOURCE_EXHAUSTED, details)
            return None
        try:
            request = parse(data) if parse else data
        except Exception:
            request = None
        if request is None:
            self.finish(StatusCode.INTERNAL, "Exception deserializing request!")
        return request

    @property
    def is_active(self) -> bool:
        expired = self.deadline_s is not None and self.process.monotonic() >= self.deadline_s
        return not (self.finished or self.cancelled or expired)

    def watch_deadline(self) -> None:
        """Has `watchers` hear of the deadline, which otherwise passes unnoticed."""
        if self.deadline_s is not None and not (self._timer or self.finished or self.cancelled):
            left_s = self.deadline_s - self.process.monotonic()
            self._timer = self.process.kernel.call_later(left_s, self.reset)

    def reply(
        self, message: bytes | None, initial_metadata: Metadata = (), where: str = ""
    ) -> None:
        if message and len(message) > self.limits.sent:
            self._refuse_to_send(message)
        if not (self.finished or self.cancelled):
            headers = None if self.has_replied else initial_metadata
            self.has_replied = True
            self.on_part(Part(headers, message, where=where or self.process.where()))

    def finish(
        self, code: StatusCode, details: str, trailers: Metadata = (), message: bytes | None = None
    ) -> None:
        if message and len(message) > self.limits.sent:
            self._refuse_to_send(message)
        if self.finished or self.cancelled:
            return
        self.finished = True
        headers = None if self.has_replied else ()
        self.on_part(Part(headers, message, True, trailers, code._name_, details))
        self._close()

    def _refuse_to_send(self, message: bytes) -> None:
        details = _too_large("SERVER: Sent", message, self.limits.sent)
        self.break_off(StatusCode.RESOURCE_EXHAUSTED, details)

    def __str__(self) -> str:
        return f"the next message of {self.rpc}"


def _too_large(how: str, message: bytes, most: int) -> str:
    return f"{how} message larger than max ({len(message)} vs. {most})"
