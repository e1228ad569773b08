"""How a simulated channel connects, fails and backs off, as gRPC's own do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from grpc import ChannelConnectivity, StatusCode

from partita.engine.life import Life
from partita.sim.programs.calls import USUAL_MAX_MESSAGE_BYTES, Metadata, Outgoing
from partita.sim.programs.kernel import CallbackThread, Timer

if TYPE_CHECKING:
    from partita.sim.programs.process import Process

_TARGET = re.compile(r"(?:dns:/*|ipv4:|ipv6:)?(.*):(\d{1,5})")
_LOOPBACK = re.compile(r"localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\]")
_FIRST_BACK_OFF_MS, _LONGEST_BACK_OFF_MS, _GROWTH, _JITTER = 1_000, 120_000, 1.6, 0.2
_REFUSED = "failed to connect to all addresses; last error: UNKNOWN: {}: Connection refused"
_NOT_SIMULATED = re.compile(r"grpc\.(service_config|lb_policy_name|client_idle_timeout_ms)")


def max_bytes_in(options: dict[str, Any]) -> int:
    most = int(options.get("grpc.max_receive_message_length", USUAL_MAX_MESSAGE_BYTES))
    return 1 << 62 if most < 0 else most


class Connection:
    """One process's way to one address. Its channels with the same options share it."""

    def __init__(self, process: Process, target: str, options: dict[str, Any]) -> None:
        self.state = ChannelConnectivity.IDLE
        self.watchers: list[Callable[[], None]] = []
        """Each hears of every change of state."""
        self.users = 0
        self._process, self._target = process, target
        found = _TARGET.fullmatch(target)
        if not (found and _LOOPBACK.fullmatch(found[1])):
            process.escape(f"the address {target[:100]!r}, which is no node's")
        self._port = int(found[2])
        self.node = process.hosts.node_at(self._port, process)
        """0 if the port is not that of any node's address."""
        first_ms = options.get("grpc.initial_reconnect_backoff_ms", _FIRST_BACK_OFF_MS)
        self._longest_s = (
            int(options.get("grpc.max_reconnect_backoff_ms", _LONGEST_BACK_OFF_MS)) / 1e3
        )
        self._first_s = self._back_off_s = min(int(first_ms) / 1e3, self._longest_s)
        self._peer: Life | None = None
        self._waiting: list[Outgoing] = []
        self._retry: Timer | None = None

    def start(self, call: Outgoing, *, wait_for_ready: bool) -> None:
        call.target = f"node {self.node}" if self.node else self._target
        if self.state is not ChannelConnectivity.READY:
            self.try_to_connect()
        if self.state is ChannelConnectivity.READY:
            self._process.hosts.carry(self._process, call, self.node, self._port)
        elif wait_for_ready:
            self._waiting.append(call)
        else:
            # Failing takes a moment, or a loop that tries again at once would freeze the clock.
            details = _REFUSED.format(self._target)
            self._process.kernel.call_later(0, lambda: self._refuse(call, details))

    @staticmethod
    def _refuse(call: Outgoing, details: str) -> None:
        call.cancel(StatusCode.UNAVAILABLE, details)

    def try_to_connect(self) -> None:
        if self.state is ChannelConnectivity.IDLE:
            self._become(ChannelConnectivity.CONNECTING)
            self._attempt()

    def _attempt(self) -> None:
        process, self._retry = self._process, None
        if process.kernel.dead:
            return
        life = process.hosts.fabric.lives.get(self.node)
        if (life and life.state != "crashed") or (not life and self._port in process.listeners):
            self._peer, self._back_off_s = life, self._first_s
            self._become(ChannelConnectivity.READY)
            waiting, self._waiting = self._waiting, []
            for call in waiting:
                if call.code is None:
                    process.hosts.carry(process, call, self.node, self._port)
            return
        if life and self.state is not ChannelConnectivity.TRANSIENT_FAILURE:
            process.life.log(f"(it cannot connect to node {self.node}, which is down)")
        self._become(ChannelConnectivity.TRANSIENT_FAILURE)
        self._waiting = [call for call in self._waiting if call.code is None]
        span = (1 - _JITTER) * self._back_off_s, (1 + _JITTER) * self._back_off_s
        self._retry = process.kernel.call_later(process.choices.seconds(span), self._attempt)
        self._back_off_s = min(_GROWTH * self._back_off_s, self._longest_s)

    def retry_now(self) -> None:
        if self._retry:
            self._retry.action = None
            self._attempt()

    def peer_crashed(self, life: Life) -> None:
        if life is self._peer:
            self._peer = None
            self._become(ChannelConnectivity.IDLE)

    def close(self) -> None:
        if self._retry:
            self._retry.action = None

    def _become(self, state: ChannelConnectivity) -> None:
        if state is not self.state:
            self.state = state
            for watcher in list(self.watchers):
                watcher()


class ChannelCore:
    """What the channels of threads and of asyncio have in common."""

    def __init__(self, process: Process, target: str, options: Iterable[tuple[str, Any]]) -> None:
        settings = dict(options)
        for name in filter(_NOT_SIMULATED.fullmatch, settings):
            process.escape(f"the channel option {name}")
        self.process, self.closed = process, False
        self.callbacks = CallbackThread(process.kernel, "gRPC's callback thread")
        self._max_bytes = max_bytes_in(settings)
        alone = settings.get("grpc.use_local_subchannel_pool")
        self._key = target, repr(sorted(settings.items())), next(process.serials) if alone else 0
        if self._key not in process.connections:
            process.connections[self._key] = Connection(process, target, settings)
        self.connection = process.connections[self._key]
        self.connection.users += 1

    def call(
        self, path: str, metadata: Metadata, timeout_s: float | None, wait_for_ready: bool | None
    ) -> Outgoing:
        process = self.process
        process.kernel.require_life()
        call = Outgoing(process, path, metadata, timeout_s, self._max_bytes)
        process.open_calls[call], call.callbacks = self, self.callbacks
        if timeout_s is None or timeout_s > 0:
            self.connection.start(call, wait_for_ready=bool(wait_for_ready))
        return call

    def close(self, *, cancel: bool = True) -> None:
        if self.closed:
            return
        self.closed = True
        for call, channel in list(self.process.open_calls.items()):
            if cancel and channel is self:
                call.cancel(StatusCode.CANCELLED, "Channel closed!")
        self.connection.users -= 1
        if not self.connection.users:
            self.process.connections.pop(self._key).close()
