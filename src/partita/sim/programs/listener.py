"""The ports and open calls of a simulated server, whether of threads or of asyncio."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from grpc import StatusCode

from partita.sim.programs.calls import Incoming
from partita.sim.programs.connections import max_bytes_in

if TYPE_CHECKING:
    from partita.sim.programs.process import Process


class Listener:
    def __init__(
        self,
        process: Process,
        accept: Callable[[Incoming], None],
        options: Any,
        most_calls: int | None,
    ) -> None:
        """`accept` gets each new call, outside any thread."""
        self.max_bytes = max_bytes_in(dict(options or ()))
        self._process, self._accept, self._most_calls = process, accept, most_calls
        self._ports: list[int] = []
        self._calls: dict[Incoming, None] = {}
        self._started = self._stopping = False
        self._on_stopped: list[Callable[[], None]] = []

    def bind(self, address: str) -> int:
        process, text = self._process, address.rpartition(":")[2]
        if not text.isdecimal() or any(
            address.endswith(f":{port}") for port in process.hosts.taken_ports
        ):
            process.escape(f"a server on {address[:100]!r}")
        self._ports.append(port := int(text) or 50_000 + next(process.serials))
        return port

    def start(self) -> None:
        if self._started:
            raise ValueError("Cannot start already-started server!")
        self._started = True
        for port in self._ports:
            self._process.listen(port, self)

    def accept(self, call: Incoming) -> None:
        if self._stopping:
            call.finish(StatusCode.UNAVAILABLE, "Cancelling all calls")
        else:
            call.max_bytes = self.max_bytes
            self._accept(call)

    def admit(self, call: Incoming) -> bool:
        """Counts a call as open until `release`, or refuses it."""
        if self._most_calls is not None and len(self._calls) >= self._most_calls:
            call.finish(StatusCode.RESOURCE_EXHAUSTED, "Concurrent RPC limit exceeded!")
            return False
        self._calls[call] = None
        return True

    def release(self, call: Incoming) -> None:
        self._calls.pop(call, None)
        if self._stopping and not self._calls:
            self._announce_stop()

    def stop(self, grace_s: float | None, on_stopped: Callable[[], None]) -> None:
        """Takes no more calls, and ends those that are still open after the grace."""
        self._stopping = True
        self._on_stopped.append(on_stopped)
        if grace_s and self._calls:
            self._process.kernel.call_later(grace_s, self._end_calls)
        else:
            self._end_calls()

    def _end_calls(self) -> None:
        for call in list(self._calls):
            call.finish(StatusCode.UNAVAILABLE, "Cancelling all calls")
        self._announce_stop()

    def _announce_stop(self) -> None:
        while self._on_stopped:
            self._on_stopped.pop()()
