"""Holds what a plain node is told at Boot, and carries out what it asks of the hub."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import asdict
from math import isfinite
from random import Random

from google.protobuf.message import DecodeError, Message

from partita.cluster.hub.plain.client import ContractBroken
from partita.cluster.hub.plain.measures import Measures
from partita.model.limits import MAX_MESSAGE_BYTES, MAX_NODE_ID, MAX_TIMERS, SHORTEST_TIMER_S
from partita.model.setup import Boot
from partita.model.topology import Link
from partita.node import channel
from partita.node.contract import contract_of
from partita.node.log import NodeLog
from partita.node.metrics import Metrics
from partita.node.uplink import StreamOutlet
from partita.v1.control import control_pb2 as control
from partita.v1.hub.hub_pb2 import FromNode

TO_KEY = "partita-to"


class Misuse(ContractBroken):
    """The node asked for something that its contract does not allow."""

    def __init__(self, message: str) -> None:
        super().__init__("exception", message)


class PlainBoot:
    """The hub's state for one boot of a plain node.

    The node's own times are real seconds: where the run is slowed, so are its parameters.
    """

    def __init__(
        self,
        boot: Boot,
        put: Callable[[FromNode], None],
        run_time: Callable[[], float],
        on_timers: Callable[[], None],
        hub: str,
    ) -> None:
        self._hub = hub
        self.boot, self.contract, self.clock = boot, contract_of(boot.api), boot.clock
        self.token = secrets.token_hex(16)
        self.metrics = Metrics(boot.view.id, self.contract, run_time)
        self.measures = Measures(boot.view.id)
        self.outlet = StreamOutlet(put, self.metrics, boot.view.id)
        self.timers: dict[int, float] = {}
        """When each is due, in the run's time."""
        self.replies: dict[int, asyncio.Future[bytes | None]] = {}
        self._run_time, self._on_timers = run_time, on_timers
        self._log = NodeLog(self.outlet.log, capped=not boot.standing)
        self._last_request = boot.number << 32
        self._lans = {f"lan-{n}": link for n, link in enumerate(boot.view.links) if link.shared}

    def request(self) -> control.BootRequest:
        boot, view = self.boot, self.boot.view
        return control.BootRequest(
            id=view.id,
            nodes=view.nodes,
            peers=view.peers,
            incoming=view.incoming,
            roles=view.roles,
            params={
                name: _text(value * boot.scale if name in boot.durations else value)
                for name, value in boot.params.items()
            },
            endpoints={node: self._endpoint(node) for node in (view.id, *view.peers)},
            harness=control.Endpoint(address=self._hub, metadata={channel.SECRET_KEY: self.token}),
            disk=boot.disk,
            seed=Random(f"{boot.seed}/{view.id}/{boot.number}").getrandbits(63),
            direct=bool(boot.addresses),
            overlay=view.overlay,
            links=[self._link(number, link) for number, link in enumerate(view.links)],
            routes=view.routes,
            distances=view.distances,
        )

    def _link(self, number: int, link: Link) -> control.NetworkLink:
        to = f"lan-{number}" if link.shared else sum(link.members) - self.boot.view.id
        return control.NetworkLink(**asdict(link), endpoint=self._endpoint(to))

    def _endpoint(self, to: int | str) -> control.Endpoint:
        """Returns where the node calls a peer or a LAN.

        That is the hub or, in direct mode, the proxy in the peer's network namespace.
        """
        address = self._hub
        if isinstance(to, int) and to != self.boot.view.id and to in self.boot.addresses:
            address = f"{self.boot.addresses[to]}:{channel.PROXY_PORT}"
        metadata = {channel.SECRET_KEY: self.token, TO_KEY: str(to)}
        return control.Endpoint(address=address, metadata=metadata)

    def end(self) -> None:
        self.outlet.shut()
        for reply in self.replies.values():
            if not reply.done():
                reply.set_result(None)

    async def relay(self, rpc_name: str, to: str, data: bytes) -> bytes | None:
        """Sends the node's call to a peer. Returns the reply, or None if this boot ends first."""
        view = self.boot.view
        rpc = next((r for r in self.contract.peer_rpcs.values() if r.name == rpc_name), None)
        if rpc is None:
            raise Misuse(f"{self.boot.api.peer_service} has no rpc {rpc_name[:100]}")
        if lan := self._lans.get(to):
            if not rpc.one_way:
                raise Misuse(f"{rpc.name} has a reply, so it goes to one node and not to a LAN")
            require(rpc.request, data)
            self.outlet.send_shared(lan.name, rpc.request_name, data, "")
            return b""
        peer = int(to) if to.isascii() and to.isdecimal() and len(to) < 11 else 0
        if not (peer == view.id or peer in view.peers or (view.overlay and peer)):
            raise Misuse(f"{rpc.name} was called without the metadata of a peer's endpoint")
        require(rpc.request, data)
        if rpc.one_way:
            self.outlet.send(peer, rpc.request_name, data, 0, "")
            return b""
        self._last_request = number = self._last_request + 1
        self.replies[number] = asyncio.get_running_loop().create_future()
        self.outlet.send(peer, rpc.request_name, data, number, "")
        try:
            return await self.replies[number]
        finally:
            del self.replies[number]

    # The Harness service.

    def report(self, request: control.ReportRequest) -> None:
        name = request.type.rpartition(".")[2]
        if name not in self.contract.reports:
            known = ", ".join(self.contract.reports) or "nothing"
            raise Misuse(
                f"cannot report {request.type[:100]!r}. This algorithm can report: {known}"
            )
        require(self.contract.reports[name], request.data)
        self.outlet.report(name, request.data)

    def write(self, request: control.WriteRequest) -> None:
        if request.ByteSize() > MAX_MESSAGE_BYTES:
            raise Misuse(f"one Write holds at most {MAX_MESSAGE_BYTES >> 20} MiB")
        self.outlet.write(dict(request.changes))

    def now(self, request: Message) -> control.Time:
        elapsed_s = self.clock.read(self._run_time()) * self.boot.scale
        return control.Time(seconds=self.boot.epoch_s + elapsed_s)

    def set_timer(self, timer: control.Timer) -> None:
        if not isfinite(timer.seconds):
            raise Misuse(f"SetTimer needs a number of seconds, not {timer.seconds}")
        wait_s = max(timer.seconds / self.boot.scale, SHORTEST_TIMER_S)
        self.timers.pop(timer.id, None)
        self.timers[timer.id] = self._run_time() + wait_s
        if len(self.timers) > MAX_TIMERS:
            raise Misuse(f"a node has at most {MAX_TIMERS:,} timers set at once")
        self._on_timers()

    def cancel_timer(self, timer: control.Timer) -> None:
        self.timers.pop(timer.id, None)
        self._on_timers()

    def log(self, request: control.LogRequest) -> None:
        self._log.write(request.text.removesuffix("\n") + "\n")

    def locate(self, request: control.LocateRequest) -> control.Endpoint:
        view = self.boot.view
        if not (0 < request.id <= MAX_NODE_ID if view.overlay else request.id in view.peers):
            raise Misuse(f"node {view.id} has no link to {request.id}")
        return self._endpoint(request.id)

    def measure(self, measurement: control.Measurement) -> None:
        try:
            self.measures.take(measurement)
        except ValueError as error:
            raise Misuse(f"cannot measure {measurement.name[:100]!r}: {error}") from None


def require(kind: type[Message], data: bytes) -> None:
    if len(data) > MAX_MESSAGE_BYTES:
        raise Misuse(f"a message holds at most {MAX_MESSAGE_BYTES >> 20} MiB")
    parse(kind, data)


def parse(kind: type[Message], data: bytes) -> Message:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise Misuse(f"the node sent bytes that are no {kind.__name__}") from None


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
