"""Joins the fabric to the processes of an ordinary program, and to their connections."""

import asyncio
import signal
import socket
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any

from prometheus_client.metrics_core import Metric

from partita.cluster.commands import BeginRun
from partita.cluster.hub.programs import client_call, headers, own_pages
from partita.cluster.hub.programs.deployment import Deployer, Deployment
from partita.cluster.hub.programs.http2 import Connection, Stream
from partita.cluster.hub.programs.node import Node
from partita.cluster.hub.run import Run, RunContext
from partita.cluster.hub.tasks import checked
from partita.engine.calls.answers import record_answer
from partita.engine.calls.network import Network
from partita.engine.calls.peer_call import PeerCall
from partita.engine.calls.rpcs import Rpcs
from partita.engine.calls.tunnel import Forward
from partita.engine.incarnation import Incarnation
from partita.engine.launch import launch_of
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame, Invoke, Protos, Send

_SLOW_HANDLING_S = 0.05
_BUSY_WINDOW_S = 1.0
_BACK_OFF_S, _BACK_OFF_SHARE, _LONGEST_BACK_OFF_S = 1.3, 0.75, 30.0
"""gRPC tries again after about a second, and then after 1.6 times as long as the last time."""
_POLL_S = 0.02


class ProgramRun(Run):
    def __init__(self, plan: BeginRun, hub: RunContext) -> None:
        assert plan.setup.solution.program
        self.program = plan.setup.solution.program
        hub.record(Protos(0.0, self.program.protos))
        super().__init__(plan, hub)
        self.network = Network(self.fabric, self.choices, self)
        self.nodes: dict[int, Node] = {}
        """The latest boot of each."""
        self._own_pages: dict[Incarnation, list[Metric]] = {}
        self._scraping: asyncio.Task[None] | None = None
        self._rpcs = Rpcs(plan.setup)
        self._callers: defaultdict[int, set[Connection]] = defaultdict(set)
        """The open connections to each node's address."""
        self._refused: defaultdict[int, dict[Incarnation, float]] = defaultdict(dict)
        """For each node, who has not connected since it was refused, and when that first was."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._opening = asyncio.Lock()
        self._opened = self._closed = False

    async def open(self, deployer: Deployer) -> None:
        """Gets ports and folders, unless the run has been closed while it waited for its turn."""
        async with self._opening:
            try:
                if not self._closed:
                    self.deployment: Deployment = await deployer.open(self.plan.seats, self._accept)
                    self.program = self.deployment.complete(self.program)
                    self._opened = True
            except OSError as error:
                self.fabric.trouble(str(error))
                self.halt()

    async def close(self) -> None:
        """Ends the processes, and frees all that the run has used."""
        if self._closed:
            return
        self._closed = True
        self.halt()
        for connections in self._callers.values():
            for connection in list(connections):
                connection.close()
        for task in list(self._tasks):
            task.cancel()
        async with self._opening:
            if self._opened:
                await self.deployment.close()
        self.clock.queue.entries.clear()

    def halt(self) -> None:
        super().halt()
        for node in self.nodes.values():
            node.kill()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := checked(work))
        task.add_done_callback(self._tasks.discard)

    # The hosts, for the fabric.

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        self.failures.pop(incarnation.node, None)
        before = self.nodes.get(incarnation.node)
        node = Node(
            self.fabric, incarnation, self.deployment, self.clock.touch, self._hub.machine_was_full
        )
        self.nodes[incarnation.node] = node
        self._spawn(self._run_node(node, boot, before))

    async def _run_node(self, node: Node, boot: Boot, before: Node | None) -> None:
        try:
            if before:
                await before.ended.wait()  # Or it could still hold the port.
            if before and boot.bounded:
                await self._until_peers_reconnect(node.id)
            if node.incarnation.state != "crashed":
                launch = launch_of(self.program, boot.view, boot.params, self.deployment.places)
                await node.run(launch)
        except OSError as error:
            if node.incarnation.state != "crashed":
                self.clock.touch()
                self.fabric.trouble(f"node {node.id}: {error}")
        finally:
            node.ended.set()

    async def _until_peers_reconnect(self, node: int) -> None:
        """Holds a restart back until the peers that were refused have connected again.

        Under a bound on delay, no call to a live node may fail because its channel backs off.
        """
        refused, now_s = self._refused[node], monotonic()
        down_s = now_s - min(refused.values(), default=now_s)
        deadline_s = now_s + min(_BACK_OFF_S + _BACK_OFF_SHARE * down_s, _LONGEST_BACK_OFF_S)
        while monotonic() < deadline_s and any(peer.state != "crashed" for peer in refused):
            await asyncio.sleep(_POLL_S)
        refused.clear()

    def begin(self, incarnation: Incarnation) -> None:
        self.clock.start()
        self._change.set()

    def deliver(self, incarnation: Incarnation, send: Send) -> None:
        self.network.deliver(send)

    def invoke(self, incarnation: Incarnation, invoke: Invoke) -> None:
        incarnation.serving(invoke.call)
        self._spawn(self._call(self.nodes[incarnation.node], invoke))

    async def _call(self, node: Node, invoke: Invoke) -> None:
        setup, incarnation = self.fabric.setup, node.incarnation
        path = f"/{setup.api.client_service}/{invoke.rpc}"
        answer = await client_call.exchange(node, Forward(invoke.node, path, (invoke.data,)))
        self.catch_up(incarnation)
        record_answer(setup, incarnation, invoke, answer.messages, answer.code, answer.details)

    def changed(self, incarnation: Incarnation) -> None:
        node = self.nodes.get(incarnation.node)
        if incarnation.state == "crashed":
            self.reports.pop(incarnation, None)
            self.network.crashed(incarnation)
            for connection in list(self._callers[incarnation.node]):
                connection.go_away()
            if node:
                node.kill()
        elif node:
            node.send_signal(signal.SIGSTOP if incarnation.state == "paused" else signal.SIGCONT)
        self._change.set()

    def set_clock(self, incarnation: Incarnation, clock: Clock) -> None:
        self.fabric.trouble("the clock of an ordinary program cannot be set")

    # The nodes, for their calls.

    def now(self) -> float:
        return monotonic()

    def open_stream(self, target: Incarnation, caller: int) -> Stream:
        return self.nodes[target.node].open_stream(caller)

    def catch_up(self, incarnation: Incarnation) -> None:
        self.clock.touch()
        if (node := self.nodes.get(incarnation.node)) and node.incarnation is incarnation:
            node.catch_up()

    def output(
        self, incarnation: Incarnation, action: Callable[..., None], /, *arguments: Any
    ) -> None:
        self.catch_up(incarnation)
        incarnation.output(action, *arguments)

    def note_handling(self, seconds: float) -> None:
        """Records a slow handler as a stall if no processor was idle, as it may have waited."""
        slow = self.fabric.setup.bounded and seconds > _SLOW_HANDLING_S
        if slow and self._hub.machine_was_full(seconds):
            self.stalled(seconds)

    def check_processes(self) -> None:
        """Does nothing, since each `Node` watches its own process."""

    def note_if_busy(self) -> None:
        if self.clock.touch() > _BUSY_WINDOW_S and self._hub.machine_was_full(_BUSY_WINDOW_S):
            self.busy = True

    # The metrics that nodes serve themselves.

    def own_metrics(self) -> Iterator[Metric]:
        """Yields each node's metrics from the last scrape, for as long as the node runs."""
        for incarnation in self.in_state("running"):
            yield from self._own_pages.get(incarnation, ())

    def scrape_soon(self) -> asyncio.Task[None]:
        """Starts to fetch the nodes' own pages, unless that is under way."""
        if self._scraping is None or self._scraping.done():
            self._scraping = checked(self._scrape())
        return self._scraping

    async def _scrape(self) -> None:
        if path := self.program.metrics_path:
            running = self.in_state("running")
            pages = (own_pages.scrape(self.deployment, each.node, path) for each in running)
            self._own_pages = dict(zip(running, await asyncio.gather(*pages), strict=True))

    # Connections from nodes.

    def _accept(self, caller: int | None, target: int, sock: socket.socket) -> None:
        self.clock.touch()
        node = self.nodes.get(caller or 0)
        if self.halted or node is None or node.incarnation.state == "crashed":
            sock.close()
        elif self.fabric.incarnations[target].state == "crashed":
            sock.close()
            if node.incarnation not in self._refused[target]:
                node.incarnation.log(f"(it cannot connect to node {target}, which is down)")
            self._refused[target].setdefault(node.incarnation, monotonic())
        else:
            self._refused[target].pop(node.incarnation, None)
            node.first_call_s = node.first_call_s or monotonic()
            connection = Connection(partial(self._take_call, node.incarnation, target))
            connection.on_close = partial(self._closed_by, node.incarnation, target, connection)
            self._callers[target].add(connection)
            self._spawn(_serve(connection, sock))

    def _take_call(
        self, caller: Incarnation, target: int, stream: Stream, sent: headers.Headers
    ) -> headers.Headers:
        rpc = self._rpcs.find(headers.path_in(sent))
        PeerCall(self.network, rpc, caller, target, stream, headers.timeout_in(sent))
        return headers.from_sender(sent, caller.node)

    def _closed_by(self, caller: Incarnation, target: int, connection: Connection) -> None:
        self._callers[target].discard(connection)
        if connection.error:
            self.clock.touch()
            message = f"what it sent to node {target} is not gRPC without TLS: {connection.error}"
            caller.fail(Blame("exception", message[:400]))


async def _serve(connection: Connection, sock: socket.socket) -> None:
    with suppress(OSError):
        await asyncio.get_running_loop().connect_accepted_socket(lambda: connection, sock)
