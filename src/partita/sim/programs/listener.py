"""Keeps the ports and open calls of a simulated server, whether of threads or of asyncio."""

import re
from collections.abc import Callable
from itertools import count
from typing import Any

from grpc import StatusCode

from partita.sim.programs.calls import Incoming
from partita.sim.programs.connections import LOOPBACK, GrpcProcess
from partita.sim.programs.options import Options

_ADDRESS = re.compile(rf"(?:{LOOPBACK}):(\d{{1,5}})")
_FIRST_FREE_PORT = 50_000


class Listener:
    def __init__(
        self,
        process: GrpcProcess,
        accept: Callable[[Incoming], None],
        options: Any,
        most_calls: int | None,
    ) -> None:
        """`accept` gets each new call, outside any thread."""
        read = Options(process, options or ())
        self._limits, self._most_streams = read.limits, read.limit("grpc.max_concurrent_streams")
        self._process, self._accept, self._most_calls = process, accept, most_calls
        self._ports: list[int] = []
        self._calls: dict[Incoming, None] = {}
        self.started = self.stopping = False
        self._on_stopped: list[Callable[[], None]] = []

    def bind(self, address: str) -> int:
        process, found = self._process, _ADDRESS.fullmatch(address)
        if not found or int(found[1]) in process.machine.node_at:
            process.escape(f"a server on {address[:100]!r}")
        if (port := int(found[1]) or self._free_port()) not in self._ports:
            if port in process.bound_ports:
                process.escape("two servers on one port")
            process.bound_ports[port] = self
            self._ports.append(port)
        return port

    def _free_port(self) -> int:
        """Returns a port that no process has, since all nodes are on one machine."""
        others = self._process.all_processes
        taken = {port for each in others for port in (*each.bound_ports, *each.listeners)}
        return next(port for port in count(_FIRST_FREE_PORT) if port not in taken)

    def start(self) -> None:
        if self.stopping:
            self._process.escape("a server that is started again after its stop")
        if self.started:
            raise ValueError("Cannot start already-started server!")
        self.started = True
        for port in self._ports:
            self._process.listen(port, self)
        self._tell_connections()

    def _tell_connections(self) -> None:
        for connection in self._process.connections.values():
            if connection.port in self._ports:
                connection.own_server_changed(serves=not self.stopping)

    def accept(self, call: Incoming) -> None:
        if self.stopping:
            call.break_off(StatusCode.UNAVAILABLE, "the server has stopped")
        else:
            call.limits = self._limits
            self._accept(call)

    def admit(self, call: Incoming) -> bool:
        """Counts a call as open until `release`, or refuses it."""
        if self._most_calls is not None and len(self._calls) >= self._most_calls:
            call.finish(StatusCode.RESOURCE_EXHAUSTED, "Concurrent RPC limit exceeded!")
            return False
        if len(self._calls) >= self._most_streams:
            node = self._process.view.id
            self._process.machine.give_up(f"node {node} reaches its grpc.max_concurrent_streams")
        self._calls[call] = None
        return True

    def release(self, call: Incoming) -> None:
        self._calls.pop(call, None)
        if self.stopping:
            self._look_at_calls()

    def close_ports(self) -> None:
        """Takes no more calls."""
        if not self.stopping:
            self.stopping = True
            for port in self._ports:
                del self._process.bound_ports[port]
            self._tell_connections()

    def stop(self, grace_s: float | None, on_stopped: Callable[[], None]) -> None:
        """Takes no more calls, and ends those that are still open after the grace."""
        self.close_ports()
        self._on_stopped.append(on_stopped)
        if grace_s is None:
            self._end_calls()
        elif self._calls:
            self._process.kernel.call_later(grace_s, self._end_calls)
        self._look_at_calls()

    def _end_calls(self) -> None:
        for call in list(self._calls):
            call.break_off(StatusCode.UNAVAILABLE, "Cancelling all calls")

    def _look_at_calls(self) -> None:
        """Reports the stop once all calls are over, even if their handlers go on."""
        for call in self._calls:
            if not (call.finished or call.cancelled):
                call.watch_deadline()
                if self._look_at_calls not in call.watchers:
                    call.watchers.append(self._look_at_calls)
                return
        while self._on_stopped:
            self._on_stopped.pop(0)()
