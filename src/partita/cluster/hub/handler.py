"""Carries out the harness's commands. `partita.cluster.commands` says what each one means."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Iterable
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import islice
from socket import gethostbyname
from typing import TypeVar, assert_never

from prometheus_client.metrics_core import Metric

from partita.cluster import commands
from partita.cluster.hub import metrics
from partita.cluster.hub.direct import DirectRun
from partita.cluster.hub.meter import Meter
from partita.cluster.hub.owners import Owners
from partita.cluster.hub.router import Router
from partita.cluster.hub.run import Run, RunContext
from partita.cluster.wire import Call, EventBatch, NodeExit, NodeStatus, Order, Overview, Status
from partita.engine.backend import Activity
from partita.engine.calls.answers import Closing, record_closing
from partita.engine.incarnation import Answer, Incarnation
from partita.engine.recent import RecentEvents
from partita.model.codec import encode_event
from partita.model.errors import InputError
from partita.model.faults import NODE_MOVES, Fault, NodeState
from partita.model.trace import Event, Failure, Inject, Lift, Log, Send, Stall
from partita.node.channel import METRICS_PORT
from partita.node.own_metrics import page_of
from partita.v1.hub.hub_pb2 import Probed

T = TypeVar("T")
_TIMEOUT_S = 120
_TICKS_PER_CHECK = 60
_KEPT_LINES = 20_000
_MAX_PAGE_BYTES = 8 << 20


class Subscriber:
    """A harness that is connected, and the events that it has yet to get."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.answers: deque[tuple[int, str, str]] = deque()
        self.has_updates = asyncio.Event()
        self.wants_events = False


class CommandHandler:
    """One cluster as the hub keeps it: its current run, its log and its subscribers."""

    def __init__(self, router: Router) -> None:
        self._router, self.connections = router, router.connections
        self._context = RunContext(
            router.connections, self._record, self._order, router.machine_was_full
        )
        self.subscribers: set[Subscriber] = set()
        self.pending_orders: list[Order] = []
        self.run: Run | None = None
        self._lines: deque[Event] = deque(maxlen=_KEPT_LINES)
        self._recorded = 0
        self._recent: RecentEvents | None = None
        self._meter = Meter()
        self._owners = Owners()
        self._adapted: dict[int, tuple[Incarnation, asyncio.Future[bytes | None]]] = {}
        self.metrics_at: tuple[str, int] | None = None
        """The host and port of the hub's own page."""

    def collect(self) -> Iterable[Metric]:
        return metrics.families(self._meter, self.run.fabric) if self.run else ()

    def tick(self, number: int, late_s: float) -> None:
        """Does the periodic work. `late_s` is how long the machine kept the hub waiting."""
        if run := self.run:
            if late_s:
                run.stalled(late_s / run.clock.scale)
            if number % _TICKS_PER_CHECK == 0:
                run.check_processes()
            if run.standing:
                run.choices.drain()

    def abandoned(self) -> None:
        """Is called when the last harness has disconnected."""

    def _record(self, event: Event) -> None:
        self._meter.hear(event)
        if not isinstance(event, Stall):
            self._recorded += 1
            if self._recent:
                self._recent.add(event)
        if isinstance(event, Log | Failure | Inject | Lift):
            self._lines.append(event)
        for subscriber in self.subscribers:
            if subscriber.wants_events:
                subscriber.events.append(event)
                self._announce(subscriber, event)

    def _announce(self, subscriber: Subscriber, event: Event) -> None:
        subscriber.has_updates.set()

    def _order(self, order: Order) -> None:
        self.pending_orders.append(order)
        for subscriber in self.subscribers:
            subscriber.has_updates.set()

    def _current(self) -> Run:
        if self.run is None:
            raise InputError("the cluster is still starting.")
        self.run.clock.touch()
        return self.run

    async def _within_deadline(self, waiting: Awaitable[T], what: str) -> T | None:
        try:
            return await asyncio.wait_for(waiting, _TIMEOUT_S)
        except TimeoutError:
            self._current().fabric.trouble(f"a node took more than {_TIMEOUT_S}s to {what}")
            return None

    async def _wait_for_starts(self, run: Run, what: str = "restart") -> None:
        await self._within_deadline(run.until_started(), what)

    async def _probe(self, *, final: bool) -> dict[Incarnation, Probed | None]:
        run = self._current()
        running = run.in_state("running")
        probes = asyncio.gather(*(run.connection(each).probe(final=final) for each in running))
        return dict(zip(running, await self._within_deadline(probes, "answer") or (), strict=False))

    async def execute(self, command: commands.AnyCommand, sender: Subscriber) -> str:
        """Carries out a command and returns its encoded reply. Raises InputError to refuse it."""
        match command:
            case commands.Ping():
                pass
            case commands.Subscribe():
                sender.wants_events = True
            case commands.BeginRun():
                await self.begin(command)
            case commands.EndRun():
                await self.end(command)
            case commands.GetActivity():
                return command.encode_reply(await self.activity())
            case commands.DrainTape():
                return command.encode_reply(self._current().choices.drain())
            case commands.GetLockstepPort():
                return command.encode_reply(self._router.lockstep_port)
            case commands.CallNode(call):
                return command.encode_reply(await self.call(call))
            case commands.OpenCall(call):
                return command.encode_reply(self.open_call(call))
            case commands.CloseCall(closing):
                return command.encode_reply(await self.close_call(closing))
            case commands.InjectFault(fault):
                await self.inject(fault)
            case commands.InjectOwnedFault():
                await self.inject_owned(command)
            case commands.GetOwnedFaults(owner):
                return command.encode_reply(self._owners.faults_of(owner, self._current().fabric))
            case commands.CalmNetwork():
                self._current().fabric.calm()
            case commands.HoldMessages(pattern):
                self._current().gate.hold(pattern)
            case commands.GetHeldMessages():
                return command.encode_reply(await self.held())
            case commands.AdmitMessage(message):
                self._current().gate.admit(message)
            case commands.ReleaseMessages():
                self._current().gate.release()
            case commands.TakeOrders():
                return command.encode_reply(self.take_orders())
            case commands.GetEmptySeats():
                return command.encode_reply(self.empty_seats())
            case commands.NodeLaunched(seat):
                self.launched(seat)
            case commands.NodeExited(exit):
                self.exited(exit)
            case commands.GetStatus():
                return command.encode_reply(self.status())
            case commands.GetOverview(lines):
                return command.encode_reply(self.overview(lines))
            case commands.GetEvents(known):
                return command.encode_reply(self.events_after(known))
            case commands.GetLog():
                return command.encode_reply([encode_event(event) for event in self._lines])
            case commands.Scrape():
                return command.encode_reply(await self.scrape())
            case commands.ForwardRpc() | commands.GetAddresses() | commands.CountLostPackets():
                raise InputError(f"this kind of cluster has no {type(command).__name__}.")
            case _:
                assert_never(command)
        return command.encode_reply(None)

    async def begin(self, plan: commands.BeginRun) -> None:
        for connection in self.connections.values():
            connection.incarnation, connection.ignore_stalls_until_s = None, 0
            connection.handed.clear()
        self._forget_last_run(plan)
        firewall = self._router.firewall
        run = DirectRun(plan, self._context, firewall) if firewall else Run(plan, self._context)
        self._router.listener = run
        await self._boot(run)

    def _forget_last_run(self, plan: commands.BeginRun) -> None:
        self._meter = Meter()
        self._recent = RecentEvents() if plan.setup.standing else None
        self._adapted.clear()

    async def _boot(self, run: Run) -> None:
        self.run = run
        await run.prepare()
        if not run.halted:
            for incarnation in run.fabric.incarnations.values():
                run.fabric.boot(incarnation)
        await self._wait_for_starts(run, "start")

    async def call(self, call: Call) -> bytes | None:
        response, answer = _awaited_answer()
        self._current().fabric.invoke(call.node, call.rpc, call.data, answer, call.request)
        return await response

    def open_call(self, call: Call) -> int:
        fabric = self._current().fabric
        response, answer = _awaited_answer()
        invoke = fabric.begin_call(call.node, call.rpc, call.data, answer, call.request)
        incarnation = fabric.incarnations[call.node]
        if response.done():
            return 0
        incarnation.serving(invoke.call)
        self._adapted[invoke.call] = incarnation, response
        return invoke.call

    async def close_call(self, closing: Closing) -> bytes | None:
        run = self._current()
        if closing.call not in self._adapted:
            return None
        incarnation, response = self._adapted.pop(closing.call)
        record_closing(incarnation, closing, standing=run.standing)
        return None if incarnation.over else await response

    async def inject(self, fault: Fault) -> None:
        run = self._current()
        if not run.halted:
            if run.standing:
                run.fabric.apply(fault)
            else:
                run.fabric.fire(fault)
            self._owners.set_by_hand(fault)
            await run.wait_for_faults()
            # Otherwise, waiting for a node to come back would make the scenario's next fault late.
            if run.standing or fault.kind == "restart":
                await self._wait_for_starts(run)

    async def inject_owned(self, owned: commands.InjectOwnedFault) -> None:
        run = self._current()
        if not run.halted:
            self._owners.apply(owned, run.fabric, self._meter.faults(run.fabric))
            await run.wait_for_faults()
            await self._wait_for_starts(run)

    async def activity(self) -> Activity:
        """Returns whether the run is idle, once every running node has caught up."""
        run = self._current()
        await self._wait_for_starts(run)
        recorded = self._recorded
        answers = await self._probe(final=False)
        quiet = recorded == self._recorded and not run.clock.queue.entries
        nodes_idle = all(answer and answer.idle for answer in answers.values())
        idle = quiet and nodes_idle and not run.has_messages_in_flight()
        return self._current().fabric.activity(idle=idle)

    async def held(self) -> list[Send]:
        run = self._current()
        await asyncio.sleep(0)  # What is due by now reaches the gate first.
        return run.gate.held()

    async def end(self, ending: commands.EndRun) -> None:
        run = self._current()
        await run.wait_for_faults()
        for incarnation, answer in (await self._probe(final=True)).items():
            incarnation.waiting(dict(answer.waits) if answer else {})
        states = {each: each.state for each in run.fabric.incarnations.values()}
        self._current().fabric.end(settled=ending.settled, idle=ending.idle, busy=run.busy)
        run.clock.queue.entries.clear()
        if not run.halted:
            self._reset_processes(run, states)
        run.halt()

    def _reset_processes(self, run: Run, states: dict[Incarnation, NodeState]) -> None:
        """Has paused processes resumed, and marks the seats of dead ones as empty."""
        for incarnation, state in states.items():
            seat = run.connection(incarnation).seat
            if state == "paused":
                self.connections[seat].paused = False
                self._order(Order("resume", seat))
            elif state != "running":
                self.connections.replace(seat).emptied = True

    def empty_seats(self) -> list[int]:
        return [seat for seat, connection in self.connections.items() if connection.emptied]

    def launched(self, seat: int) -> None:
        self.connections[seat].emptied = False
        if self._router.plain:
            self._router.plain.dial(self.connections[seat])

    def take_orders(self) -> list[Order]:
        orders, self.pending_orders = self.pending_orders, []
        return orders

    def exited(self, exit: NodeExit) -> None:
        run = self._current()
        node = next((n for n, seat in run.plan.seats.items() if seat == exit.seat), None)
        if run.halted or node is None or run.fabric.incarnations[node].state == "crashed":
            return
        if exit.blame:
            run.fabric.blame(node, exit.blame)
        else:
            run.fabric.trouble(f"node {node} {exit.explanation}")
        run.halt()

    def status(self) -> Status:
        run = self._current()
        nodes = tuple(self._node_status(run, node) for node in sorted(run.fabric.incarnations))
        faults = tuple(f for f in self._meter.faults(run.fabric) if f.kind not in NODE_MOVES)
        now_s = run.clock.queue.now
        page = self._own_page()
        return Status(run.plan.note, now_s, nodes, faults, run.fabric.messages, page)

    def _node_status(self, run: Run, node: int) -> NodeStatus:
        incarnation = run.fabric.incarnations[node]
        reports = tuple(run.reports.get(incarnation, {}).values())
        doubt = Failure(0, node, incarnation.doubted) if incarnation.doubted else None
        failure = run.failures.get(node, doubt)
        return NodeStatus(node, incarnation.state, reports, failure, *self._addresses(incarnation))

    def _addresses(self, incarnation: Incarnation) -> tuple[str, str]:
        """Returns the addresses of a node's gRPC server and of its metrics page."""
        connection = self._current().connection(incarnation)
        page = f"{connection.host}:{connection.metrics_port}"
        if self._router.plain:
            page = f"{gethostbyname('hub')}:{METRICS_PORT}"
        return f"{connection.host}:{connection.grpc_port}", page

    def _own_page(self) -> str:
        if not self.metrics_at:
            return ""
        host, port = self.metrics_at
        return f"{gethostbyname(host)}:{port}"

    def overview(self, lines: int) -> Overview:
        fabric = self._current().fabric
        latest = list(map(encode_event, islice(reversed(self._lines), lines)))
        traffic, faults = self._meter.traffic(fabric), self._meter.faults(fabric)
        return Overview(self.status(), traffic, faults, tuple(reversed(latest)))

    def events_after(self, known: int) -> EventBatch:
        recent = self._recent or RecentEvents()
        new = recent.after(known)
        events = recent.events() if new is None else new
        return EventBatch(recent.count, tuple(map(encode_event, events)), new is not None)

    async def scrape(self) -> list[str]:
        run, own = self._current(), page_of(self.collect())
        if self._router.plain:
            return [own, page_of(self._router.plain.collect())]
        connections = map(run.connection, run.in_state("running"))
        pages = (metrics_page(each.host, each.metrics_port) for each in connections)
        return [own, *await asyncio.gather(*pages)]


def _awaited_answer() -> tuple[asyncio.Future[bytes | None], Answer]:
    response: asyncio.Future[bytes | None] = asyncio.get_running_loop().create_future()

    def answer(data: bytes | None) -> None:
        if not response.done():
            response.set_result(data)

    return response, answer


async def metrics_page(host: str, port: int, path: str = "/metrics") -> str:
    def get() -> str:
        with closing(HTTPConnection(host, port, timeout=2)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read(_MAX_PAGE_BYTES).decode()

    try:
        return await asyncio.to_thread(get)
    except (OSError, HTTPException, UnicodeDecodeError):
        return ""  # It was crashed or paused in the meantime.
