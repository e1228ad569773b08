"""Turns the frames of one seat into calls on a plain node, one at a time."""

import asyncio
from collections.abc import Callable
from functools import partial
from time import monotonic

from partita.cluster.hub.connection import NodeConnection
from partita.cluster.hub.plain.boot import PlainBoot, require
from partita.cluster.hub.plain.client import ContractBroken, NodeClient, ServerGone
from partita.cluster.hub.tasks import checked
from partita.model.codec import from_json
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame
from partita.node import channel
from partita.node.contract import Rpc
from partita.v1.control.control_pb2 import Timer
from partita.v1.hub.hub_pb2 import ClientCall, Envelope, FromNode, Hello, Probed, Rest, ToNode

_CONTROL = "/partita.v1.control.Control/"
_MIN_STALL_S, _MAX_STALL_S = 0.05, 1.0
"""On a full machine, a slow call counts as a stall, within these bounds. The rest is the node's."""
_UNDER_WAY_S = 0.2
_QUICK_CALL_S = 0.5
_MAX_ROUNDS = 50
_MAX_QUIET_ROUNDS = 3


class Driver:
    """Takes the place of a Python node's stream, for the plain node at one seat."""

    def __init__(
        self,
        hear: Callable[[NodeConnection, list[FromNode]], None],
        was_full: Callable[[float], bool],
        connection: NodeConnection,
        *,
        sandboxed: bool,
    ) -> None:
        self.node: PlainBoot | None = None
        self.connection, self._hear, self._was_full = connection, hear, was_full
        self._client = NodeClient(
            connection.seat, lambda: connection.paused, was_full, sandboxed=sandboxed
        )
        self._hub = f"{'127.0.0.1' if sandboxed else 'hub'}:{channel.HUB_PORT}"
        self._open: dict[asyncio.Task[None], tuple[int, float]] = {}
        """Calls that may wait, each with the number of outputs and the time when it began."""
        self._outputs = 0
        self._slow_rpcs: set[str] = set()
        """The client rpcs that have been seen to wait."""
        self._started = self._in_turn = False
        self._zero_s = monotonic()
        self._held_s: float | None = None
        self._quiet_rounds = 0
        """Grows if the node acts after its handlers have returned."""
        self._alarm: asyncio.TimerHandle | None = None
        self._watch: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Handles frames until the connection is closed or the node's server is gone."""
        try:
            async for batch in self.connection.batches():
                for frame in batch.frames:
                    await self._take(frame)
        except ServerGone:
            pass
        finally:
            self._end_boot()
            if self._watch:
                self._watch.cancel()
            await self._client.close()

    async def _take(self, frame: ToNode) -> None:
        self._in_turn = True
        if frame.HasField("boot_json"):
            self._held_s = None
        if frame.HasField("now"):
            self._held_s = frame.now
        try:
            await self._handle(frame)
            await self._fire_timers()
            if self._held_s is not None and self.node:
                await self._let_finish(max(self._quiet_rounds, 1 if self._open else 0))
        except ContractBroken as broken:
            self._fail(broken.blame)
        self._in_turn = False
        self._rest(answers=frame.HasField("now"))

    async def _handle(self, frame: ToNode) -> None:
        kind, node = frame.WhichOneof("frame"), self.node
        if kind == "boot_json":
            await self._boot(from_json(Boot, frame.boot_json))
        elif kind == "probe":
            if node and not await self._client.answers(None):
                raise ServerGone
            self._hear(self.connection, [FromNode(probed=Probed(idle=False))])
        elif node is None:
            return
        elif kind == "start":
            self._zero_s, self._started = monotonic() - frame.start * node.boot.scale, True
            await self._call_promptly(_CONTROL + "Start", b"")
        elif kind == "deliver":
            await self._deliver(node, frame.deliver)
        elif kind == "invoke":
            await self._invoke(node, frame.invoke)
        elif kind == "clock_json":
            node.clock = from_json(Clock, frame.clock_json)

    async def _boot(self, boot: Boot) -> None:
        # A call that is still on its way in must not reach the next boot.
        for call, (outputs, began_s) in list(self._open.items()):
            if outputs == self._outputs:
                await asyncio.wait([call], timeout=max(0, began_s + _UNDER_WAY_S - monotonic()))
        self._end_boot()
        self.node = node = PlainBoot(
            boot, self._put, self._run_time, self._timers_changed, self._hub
        )
        self._hear(self.connection, [FromNode(hello=Hello(grpc_port=channel.NODE_PORT))])
        if self._watch is None:
            await self._client.open()
            self.connection.attached, self.connection.host = True, self._client.address
            self._watch = checked(self._hang_up_when_gone())
        await self._client.call_promptly(_CONTROL + "Boot", node.request().SerializeToString())
        node.outlet.put(FromNode(loaded=True))

    async def _hang_up_when_gone(self) -> None:
        await self._client.until_gone()
        self.connection.put(None)

    def _end_boot(self) -> None:
        if self.node:
            self.node.end()
        self.node, self._started = None, False
        for call in list(self._open):
            call.cancel()
        self._open.clear()

    def _fail(self, blame: Blame) -> None:
        if self.node:
            self.node.outlet.fail(blame)

    async def _deliver(self, node: PlainBoot, message: Envelope) -> None:
        self._hear(self.connection, [FromNode(took=True)])
        if message.peer != node.boot.view.id:
            node.metrics.received(message.type)
        if message.call < 0:
            if (reply := node.replies.get(-message.call)) and not reply.done():
                reply.set_result(message.data)
                self._quiet_rounds = max(self._quiet_rounds, 1)
            return
        rpc = node.contract.peer_rpcs[message.type]
        path = f"/{node.boot.api.peer_service}/{rpc.name}"
        sender, number = message.peer, message.call
        if rpc.one_way:
            await self._call_promptly(path, message.data, sender)
        else:
            reply_with = partial(node.outlet.send, sender, rpc.response.__name__)
            self._begin(rpc, path, message.data, sender, lambda data: reply_with(data, -number, ""))

    async def _invoke(self, node: PlainBoot, call: ClientCall) -> None:
        """Starts a client call.

        In lockstep, time stands still for a call that has so far returned at once.
        """
        self._hear(self.connection, [FromNode(took=True)])
        node.metrics.call_began(number := call.call, call.rpc)
        path = f"/{node.boot.api.client_service}/{call.rpc}"
        rpc = node.contract.client_rpcs[call.rpc]
        task = self._begin(rpc, path, call.data, None, partial(node.outlet.returned, number))
        if self._held_s is not None and call.rpc not in self._slow_rpcs:
            await asyncio.wait([task], timeout=_QUICK_CALL_S)
            if not task.done():
                self._slow_rpcs.add(call.rpc)

    def _begin(
        self, rpc: Rpc, path: str, data: bytes, sender: int | None, done: Callable[[bytes], None]
    ) -> asyncio.Task[None]:
        """Starts a call that may take as long as it likes, and passes its response to `done`."""
        call = self._client.begin(path, data, sender)

        async def wait() -> None:
            try:
                require(rpc.response, response := await self._client.result(path, call))
                done(response)
            except ContractBroken as broken:
                self._fail(broken.blame)
            except ServerGone:
                self.connection.put(None)
            finally:
                self._open.pop(task, None)

        task = checked(wait())
        task.add_done_callback(lambda _: call.cancel())
        self._open[task] = self._outputs, monotonic()
        return task

    async def _call_promptly(self, path: str, data: bytes, sender: int | None = None) -> None:
        began_s = monotonic()
        await self._client.call_promptly(path, data, sender)
        if (took_s := monotonic() - began_s) > _MIN_STALL_S and self._was_full(took_s):
            self._hear(self.connection, [FromNode(stalled_s=min(took_s, _MAX_STALL_S))])

    # Time.

    def _run_time(self) -> float:
        if self._held_s is not None:
            return self._held_s
        assert self.node
        return (monotonic() - self._zero_s) / self.node.boot.scale if self._started else 0.0

    async def _fire_timers(self) -> None:
        if self.node and self._started and (timers := self.node.timers):
            now_s = self._run_time()
            while timers and timers[first := min(timers, key=timers.__getitem__)] <= now_s:
                del timers[first]
                await self._call_promptly(_CONTROL + "OnTimer", Timer(id=first).SerializeToString())

    def _timers_changed(self) -> None:
        if not self._in_turn:
            self._rest(answers=False)

    def _rest(self, *, answers: bool) -> None:
        node = self.node
        due_s = min(node.timers.values(), default=None) if node and self._started else None
        if self._alarm:
            self._alarm.cancel()
        if self._held_s is not None:
            self._hear(self.connection, [FromNode(rest=Rest(answers=int(answers), alarm=due_s))])
        elif node and due_s is not None:
            wait_s = (due_s - self._run_time()) * node.boot.scale
            self._alarm = asyncio.get_running_loop().call_later(
                wait_s, self.connection.put, ToNode()
            )

    async def _let_finish(self, quiet_rounds: int) -> None:
        """Waits until the node seems idle: that many health checks in a row see no output.

        A health check queues behind the node's other work.
        """
        quiet = 0
        for _ in range(_MAX_ROUNDS):
            if quiet >= quiet_rounds or not (self._open or self._quiet_rounds):
                return
            outputs = self._outputs
            await self._client.answers(1)
            quiet = quiet + 1 if outputs == self._outputs else 0

    def _put(self, frame: FromNode) -> None:
        self._outputs += 1
        if self._held_s is not None and not (self._in_turn or self._open):
            self._quiet_rounds = min(self._quiet_rounds + 1, _MAX_QUIET_ROUNDS)
        self._hear(self.connection, [frame])
