"""Simulates how gRPC's channels connect, fail and back off, and keeps a process's connections."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, Protocol

from grpc import ChannelConnectivity, StatusCode

from partita.engine.calls.parts import unavailable
from partita.engine.calls.peer_call import PeerCall
from partita.engine.incarnation import Incarnation
from partita.model.setup import Boot
from partita.sim.programs.calls import Incoming, Outgoing
from partita.sim.programs.kernel import Timer
from partita.sim.programs.machine import Machine
from partita.sim.programs.metadata import Metadata
from partita.sim.programs.options import USUAL_LIMITS, Options
from partita.sim.programs.retries import MethodConfig, RetriedCall, method_configs
from partita.sim.programs.threads import ThreadedProcess

LOOPBACK = r"localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\]"
_TARGET = re.compile(rf"(?:dns:|dns:///|ipv4:|ipv6:)?(?:{LOOPBACK}):(\d{{1,5}})")
_FIRST_BACK_OFF_MS, _SHORTEST_BACK_OFF_MS, _LONGEST_BACK_OFF_MS = 1_000, 100, 120_000
_GROWTH, _JITTER = 1.6, 0.2
_LONGEST_TIMEOUT_S = 7e9
"""A later deadline overflows in gRPC, and has passed at once."""
_REFUSED = "failed to connect to all addresses; last error: UNKNOWN: {}: Connection refused"
_IDLE, _CONNECTING = ChannelConnectivity.IDLE, ChannelConnectivity.CONNECTING
_READY, _FAILING = ChannelConnectivity.READY, ChannelConnectivity.TRANSIENT_FAILURE
_CALLS_FIRST_S = 0.5
"""A node that calls a peer and does not listen for this long is waiting for the answer."""


class ServerPort(Protocol):
    """What a process needs of a server that has bound one of its ports."""

    started: bool

    def accept(self, call: Incoming) -> None: ...


class GrpcProcess(ThreadedProcess):
    """A process with the state that gRPC keeps: its ports, connections and open calls."""

    def __init__(
        self,
        machine: Machine,
        incarnation: Incarnation,
        boot: Boot,
        all_processes: Collection[GrpcProcess],
    ) -> None:
        super().__init__(machine, incarnation, boot)
        self.all_processes = all_processes
        """Every process of the machine, with those that start later."""
        self.bound_ports: dict[int, ServerPort] = {}
        self.listeners: dict[int, ServerPort] = {}
        self.connections: dict[object, Connection] = {}
        self.open_calls: dict[Outgoing, ChannelCore] = {}
        self._unaccepted: list[Incoming] = []

    def listen(self, port: int, listener: ServerPort) -> None:
        self.listeners[port] = listener
        if port == self.port:
            self.has_listened = True
            self._start_timer.action = None
            self._count_as_started()
            while self._unaccepted:
                listener.accept(self._unaccepted.pop(0))

    def expect_server_within(self, seconds: float) -> None:
        """Takes the run out of the simulator unless the process listens on its port in time."""
        self._start_timer = self.kernel.call_later(seconds, self._require_server)

    def _require_server(self) -> None:
        if not self.has_listened and not self.kernel.halted:
            self.machine.give_up(f"node {self.view.id} does not listen on its PORT")

    def _count_as_started(self) -> None:
        if not self.incarnation.loaded:
            self.machine.fabric.loaded(self.incarnation)

    def incoming(self, port: int, sender: int = 0, client_call: int = 0) -> Incoming:
        """Returns the server's end of a new call on one of this process's ports."""
        return Incoming(self, self._accept, port, sender, client_call)

    def _accept(self, call: Incoming) -> None:
        if listener := self.listeners.get(call.port):
            listener.accept(call)
        else:
            self._unaccepted.append(call)

    def connect(self, call: Outgoing, node: int, port: int) -> None:
        """Connects a call to a node's address or, for node 0, to a port of this process's own."""
        if node:
            rpc = self.machine.rpcs.find(call.path)
            PeerCall(self.machine.network, rpc, self.incarnation, node, call, call.timeout_s)
            if not self.incarnation.loaded:
                self.kernel.call_later(_CALLS_FIRST_S, self._count_as_started)
        else:
            served = self.incoming(port)
            call.on_part, call.on_reset = served.send, served.reset
            served.on_part = call.send
        call.connect()

    def forget(self, call: Outgoing) -> None:
        """Takes a call that has ended out of the open ones."""
        if (channel := self.open_calls.pop(call, None)) and channel.closed:
            channel.leave_if_unused()


class Connection:
    """One process's way to one address, which gRPC calls a subchannel.

    Channels with the same options share it, from their first use until it is lost.
    """

    def __init__(self, process: GrpcProcess, target: str, options: Options | None) -> None:
        if not (found := _TARGET.fullmatch(target)):
            process.escape(f"the address {target[:100]!r}, which is no node's")
        self.state, self.port = _IDLE, int(found[1])
        if process.machine.node_at.get(self.port - 1, process.view.id) != process.view.id:
            process.escape("the PORT of another node in place of its address")
        self.node = process.machine.node_at.get(self.port, 0)
        """0 if the port is not that of any node's address."""
        self.name = f"node {self.node}" if self.node else target
        self._process, self._target = process, target
        first_ms, longest_ms = _FIRST_BACK_OFF_MS, _LONGEST_BACK_OFF_MS
        if options:
            first_ms = options.number("grpc.initial_reconnect_backoff_ms", first_ms)
            longest_ms = options.number("grpc.max_reconnect_backoff_ms", longest_ms)
        self._longest_s = max(longest_ms, _SHORTEST_BACK_OFF_MS) / 1e3
        self._first_s = min(max(first_ms, _SHORTEST_BACK_OFF_MS) / 1e3, self._longest_s)
        self._back_off_s = self._first_s
        self._channels: dict[ChannelCore, None] = {}
        self._peer: Incarnation | None = None
        self._waiting: list[tuple[Outgoing, bool]] = []
        """Each with its `wait_for_ready`."""
        self._next_attempt: Timer | None = None

    def join(self, channel: ChannelCore) -> None:
        self._channels[channel] = None
        if self.state is _IDLE:
            self.state = _CONNECTING
            self._next_attempt = self._process.kernel.call_later(0, self._attempt)
        channel.become(self.state)

    def leave(self, channel: ChannelCore) -> None:
        self._channels.pop(channel, None)
        if not self._channels:
            self.lose()

    def hold(self, call: Outgoing, wait_for_ready: bool) -> None:
        """Takes a call that cannot be carried now."""
        if wait_for_ready or self.state is _CONNECTING:
            self._waiting.append((call, wait_for_ready))
        else:
            # Failing takes a moment, or a loop that tries again at once would freeze the clock.
            self._process.kernel.call_later(0, partial(self._refuse, call))

    def _refuse(self, call: Outgoing) -> None:
        call.send(unavailable(_REFUSED.format(self._target)))

    def _attempt(self) -> None:
        process, self._next_attempt = self._process, None
        if process.kernel.dead:
            return
        listener = None if self.node else process.bound_ports.get(self.port)
        if listener and not listener.started:  # It answers once it has started.
            return
        waiting, self._waiting = self._waiting, []
        if self._is_answered():
            self._peer = process.machine.fabric.incarnations.get(self.node)
            self._back_off_s = self._first_s
            self._become(_READY)
            for call, _ in waiting:
                if call.code is None:
                    process.connect(call, self.node, self.port)
            return
        span = (1 - _JITTER) * self._back_off_s, (1 + _JITTER) * self._back_off_s
        self._next_attempt = process.kernel.call_later(process.choices.seconds(span), self._attempt)
        self._back_off_s = min(_GROWTH * self._back_off_s, self._longest_s)
        if self.state is not _FAILING:
            if self.node:
                process.incarnation.log(f"(it cannot connect to node {self.node}, which is down)")
            self._become(_FAILING)
        for call, wait_for_ready in waiting:
            if not wait_for_ready:
                self._refuse(call)
            elif call.code is None:
                self._waiting.append((call, True))

    def _is_answered(self) -> bool:
        process, machine = self._process, self._process.machine
        if self.node:
            return machine.fabric.incarnations[self.node].state != "crashed"
        if self.port in process.bound_ports:
            return True
        for other in process.all_processes:
            if self.port in other.bound_ports and other.view.id != process.view.id:
                caller, callee = process.view.id, other.view.id
                machine.give_up(
                    f"node {caller} calls node {callee} on a port that is not its address"
                )
        return False

    def retry_now(self) -> None:
        if self._next_attempt:
            self._next_attempt.action = None
            self._attempt()

    def own_server_changed(self, *, serves: bool) -> None:
        """Hears that a server of the same process has started or stopped on its port."""
        if self.state is _READY and not serves:
            self.lose()
        elif self.state in (_CONNECTING, _FAILING) and not self._next_attempt:
            self._next_attempt = self._process.kernel.call_later(0, self._attempt)

    def peer_crashed(self, incarnation: Incarnation) -> None:
        if incarnation is self._peer:
            self.lose()

    def lose(self) -> None:
        """Drops the connection. Its channels go idle, and the next call connects anew."""
        if self._next_attempt:
            self._next_attempt.action = None
        self._next_attempt = self._peer = None
        self.state, self._back_off_s = _IDLE, self._first_s
        self._waiting.clear()
        channels, self._channels = self._channels, {}
        for channel in channels:
            channel.become(_IDLE)

    def _become(self, state: ChannelConnectivity) -> None:
        self.state = state
        for channel in list(self._channels):
            channel.become(state)


class ChannelCore:
    """What the channels of threads and of asyncio have in common."""

    def __init__(
        self, process: GrpcProcess, target: str, options: Iterable[tuple[str, Any]]
    ) -> None:
        self.process, self.closed, self.state = process, False, _IDLE
        self.watchers: list[Callable[[], None]] = []
        """Each hears of every change of state."""
        self._limits, self._may_retry, self._is_alone = USUAL_LIMITS, True, False
        self._configs: dict[tuple[str, str], MethodConfig] = {}
        read = self._read_options(options) if options else None
        self._key: object = self if self._is_alone else (target, read and read.identity)
        if self._key not in process.connections:
            process.connections[self._key] = Connection(process, target, read)
        self._connection = process.connections[self._key]

    def _read_options(self, pairs: Iterable[tuple[str, Any]]) -> Options:
        options = Options(self.process, pairs)
        self._limits = options.limits
        self._may_retry = bool(options.number("grpc.enable_retries", 1))
        self._is_alone = bool(options.number("grpc.use_local_subchannel_pool", 0))
        if (configs := method_configs(options.text("grpc.service_config") or "{}")) is None:
            self.process.escape("a grpc.service_config with more than retries and waitForReady")
        self._configs = configs
        return options

    def try_to_connect(self) -> None:
        if self.state is _IDLE and not self.closed:
            self._connection.join(self)

    def become(self, state: ChannelConnectivity) -> None:
        self.state = state
        for watcher in list(self.watchers):
            watcher()

    def call(
        self, path: str, metadata: Metadata, timeout_s: float | None, wait_for_ready: bool | None
    ) -> Outgoing:
        process, policy = self.process, None
        process.kernel.require_alive()
        if timeout_s is not None and not 0 < timeout_s < _LONGEST_TIMEOUT_S:
            return Outgoing(process, path, metadata, 0)
        if self._configs and (config := self._config_for(path)):
            wait_for_ready = config.wait_for_ready if wait_for_ready is None else wait_for_ready
            policy = config.retry_policy
        if policy and self._may_retry:
            retried = RetriedCall(process, path, metadata, timeout_s, self._limits)
            self._track(retried)
            retried.begin(policy, partial(self._start, wait_for_ready))
            return retried
        call = Outgoing(process, path, metadata, timeout_s, self._limits)
        self._track(call)
        self._start(wait_for_ready, call)
        return call

    def _track(self, call: Outgoing) -> None:
        self.process.open_calls[call] = self
        call.on_end = self.process.forget

    def _config_for(self, path: str) -> MethodConfig | None:
        service, _, rpc = path.removeprefix("/").rpartition("/")
        names = (service, rpc), (service, ""), ("", "")
        return next((self._configs[name] for name in names if name in self._configs), None)

    def _start(self, wait_for_ready: bool | None, call: Outgoing) -> None:
        connection = self._connection
        call.target = connection.name
        if self.state is _IDLE:
            connection.join(self)
        if self.state is _READY:
            self.process.connect(call, connection.node, connection.port)
        else:
            connection.hold(call, bool(wait_for_ready))

    def close(self, *, cancel: bool = True) -> None:
        """Closes the channel. Without `cancel` its open calls go on, as if it were dropped."""
        if self.closed:
            return
        if cancel:
            for call, channel in list(self.process.open_calls.items()):
                if channel is self:
                    call.cancel(StatusCode.CANCELLED, "Channel closed!")
        self.closed = True
        self.leave_if_unused()

    def leave_if_unused(self) -> None:
        if self not in self.process.open_calls.values():
            self._connection.leave(self)
            if self._is_alone:
                del self.process.connections[self._key]
