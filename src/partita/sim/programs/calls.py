"""The two ends of a simulated call. Threads and asyncio both build their gRPC on these."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from grpc import StatusCode

from partita.engine.calls.parts import Part
from partita.node.channel import SENDER_KEY
from partita.sim.programs.kernel import CallbackThread, Timer

if TYPE_CHECKING:
    from partita.sim.programs.process import Process

Metadata = tuple[tuple[str, Any], ...]
Headers = tuple[str, Metadata, float | None]
"""What a request begins with: its path, metadata and timeout."""

USUAL_MAX_MESSAGE_BYTES = 4 << 20


class Metadatum(NamedTuple):
    key: str
    value: Any


def _ignore(*_: object) -> None:
    pass


class End:
    """It is a `Stream` for the network, whose methods are called outside any thread."""

    unary = False
    on_part: Callable[[Part], None] = staticmethod(_ignore)
    on_reset: Callable[[], None] = staticmethod(_ignore)

    def __init__(self, process: Process) -> None:
        self.process = process
        self.messages: deque[bytes] = deque()
        self.watchers: list[Callable[[], None]] = []
        """Each is called once, when anything next arrives or changes."""
        self.deadline_s: float | None = None
        self._timer: Timer | None = None

    def changed(self) -> None:
        watchers, self.watchers = self.watchers, []
        for watcher in watchers:
            watcher()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Blocks the current thread until something changes."""
        kernel = self.process.kernel
        if thread := kernel.current:
            self.watchers.append(thread.wake)
        if not (woken := kernel.wait(self, timeout_s)) and thread and thread.wake in self.watchers:
            self.watchers.remove(thread.wake)
        return woken

    def time_remaining(self) -> float | None:
        if self.deadline_s is None:
            return None
        return max(0.0, self.deadline_s - self.process.monotonic())

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.action = self._timer = None


class Outgoing(End):
    """The client's end. What it writes waits here until its channel has connected."""

    callbacks: CallbackThread
    """Its channel's."""

    def __init__(
        self,
        process: Process,
        path: str,
        metadata: Metadata,
        timeout_s: float | None,
        max_bytes: int = USUAL_MAX_MESSAGE_BYTES,
    ) -> None:
        super().__init__(process)
        self.path, self.timeout_s, self.target = path, timeout_s, ""
        self.initial_metadata: Metadata | None = None
        self.trailing_metadata: Metadata = ()
        self.code: StatusCode | None = None
        self.details = ""
        self.connected = self.closed = False
        self.number = next(process.serials)
        self._metadata, self._max_bytes = metadata, max_bytes
        self._unsent: list[Part] = []
        self._has_sent = False
        if timeout_s is not None:
            self.deadline_s = process.monotonic() + timeout_s
            self._timer = process.kernel.call_later(timeout_s, self._expire)

    def write(self, message: bytes | None, *, last: bool, where: str = "") -> None:
        """`where` is the line that sends it, if that is not the one that is running."""
        if self.code is not None or self.closed:
            return
        part = Part(None, message, last, where=where or self.process.where())
        self.closed = last
        if self.connected:
            self._pass_on(part)
        else:
            self._unsent.append(part)

    def connect(self) -> None:
        """Comes once `on_part` and `on_reset` lead somewhere."""
        self.connected = True
        for part in self._unsent:
            self._pass_on(part)
        self._unsent.clear()

    def _pass_on(self, part: Part) -> None:
        if not self._has_sent:
            self._has_sent = True
            part.headers = self.path, self._metadata, self.time_remaining()
        self.on_part(part)

    def cancel(self, code: StatusCode, details: str) -> bool:
        """Ends the call at this end, and says whether it was still open."""
        if self.code is not None:
            return False
        self.messages.clear()
        self._finish(code, details)
        self.on_reset()
        return True

    def _expire(self) -> None:
        self.cancel(StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded")

    def _finish(self, code: StatusCode, details: str) -> None:
        self.code, self.details = code, details
        self.on_part, self.initial_metadata = _ignore, self.initial_metadata or ()
        self._stop_timer()
        self.process.open_calls.pop(self, None)
        self.changed()

    def send(self, part: Part) -> None:
        if self.code is not None:
            return
        if part.headers is not None:
            self.initial_metadata = part.headers
        if (message := part.message) is not None:
            if len(message) > self._max_bytes:
                self.cancel(StatusCode.RESOURCE_EXHAUSTED, too_large(message, self._max_bytes))
                return
            self.messages.append(message)
        if part.end:
            self.trailing_metadata = part.trailers or ()
            self._finish(StatusCode[part.code], part.details)
        else:
            self.changed()

    def reset(self) -> None:
        self.cancel(StatusCode.UNAVAILABLE, "Socket closed")

    def __str__(self) -> str:
        rpc = self.path.rpartition("/")[2]
        limit = ", with no deadline" if self.deadline_s is None else ""
        if not self.connected:
            return f"a connection to {self.target} for its call of {rpc}{limit}"
        return f"the reply to its call of {rpc} on {self.target}{limit}"


class Incoming(End):
    """The server's end."""

    def __init__(self, process: Process, port: int, sender: int = 0, client_call: int = 0) -> None:
        """`sender` is 0 unless the call has come through the network."""
        super().__init__(process)
        self.port, self.sender, self.client_call = port, sender, client_call
        self.path = ""
        self.metadata: Metadata = ()
        self.max_bytes = USUAL_MAX_MESSAGE_BYTES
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
        self.process.accept(self)

    def reset(self) -> None:
        if not (self.finished or self.cancelled):
            self.cancelled = True
            self._stop_timer()
            self.changed()

    @property
    def rpc(self) -> str:
        return self.path.rpartition("/")[2]

    def invocation_metadata(self) -> tuple[Metadatum, ...]:
        pairs = [*self.metadata, ("user-agent", "grpc-python")]
        if self.sender:
            pairs = [pair for pair in pairs if pair[0] != SENDER_KEY]
            pairs.append((SENDER_KEY, str(self.sender)))
        return tuple(map(Metadatum._make, pairs))

    def read(self, parse: Callable[[bytes], Any] | None) -> Any:
        """Takes the next request. If that cannot be read, it ends the call and returns None."""
        if len(data := self.messages.popleft()) > self.max_bytes:
            self.finish(StatusCode.RESOURCE_EXHAUSTED, too_large(data, self.max_bytes))
            return None
        try:
            return parse(data) if parse else data
        except Exception:
            self.finish(StatusCode.INTERNAL, "Exception deserializing request!")
            return None

    @property
    def is_active(self) -> bool:
        expired = self.deadline_s is not None and self.process.monotonic() >= self.deadline_s
        return not (self.finished or self.cancelled or expired)

    def watch_deadline(self) -> None:
        """Has `watchers` hear of the deadline, which otherwise passes unnoticed."""
        if (left_s := self.time_remaining()) is not None and not self._timer:
            self._timer = self.process.kernel.call_later(left_s, self.reset)

    def reply(
        self, message: bytes | None, initial_metadata: Metadata = (), where: str = ""
    ) -> None:
        if not (self.finished or self.cancelled):
            headers, self.has_replied = None if self.has_replied else initial_metadata, True
            self.on_part(Part(headers, message, where=where or self.process.where()))

    def finish(
        self, code: StatusCode, details: str, trailers: Metadata = (), message: bytes | None = None
    ) -> None:
        if self.finished or self.cancelled:
            return
        self.finished = True
        self._stop_timer()
        headers = None if self.has_replied else ()
        self.on_part(Part(headers, message, True, trailers, code.name, details))
        self.changed()

    def __str__(self) -> str:
        return f"the next message of {self.rpc}"


def too_large(message: bytes, most: int) -> str:
    return f"Received message larger than max ({len(message)} vs. {most})"


def checked_metadata(metadata: Any) -> Metadata:
    """Refuses what grpcio refuses."""
    pairs = tuple(Metadatum(key, value) for key, value in metadata or ())
    for key, value in pairs:
        if key.endswith("-bin") and not isinstance(value, bytes):
            raise TypeError(f'Binary metadata key="{key}" expected bytes, got {type(value)}')
        if not isinstance(value, str | bytes):
            raise TypeError(f"Expected str, not {type(value)}")
        if key != key.lower() or not (
            isinstance(value, bytes) or (value.isascii() and value.isprintable())
        ):
            raise ValueError(f"metadata was invalid: {list(pairs)}")
    return pairs
