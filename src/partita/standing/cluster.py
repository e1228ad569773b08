"""Starts a cluster that stays up, and connects later commands to it."""

import asyncio
import json
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from partita.cluster import commands, lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.machines import Machines
from partita.cluster.session import Session
from partita.cluster.wire import Overview, Status
from partita.engine.backend import Listener
from partita.engine.history import History
from partita.engine.judge import blamed
from partita.engine.load import Load
from partita.engine.orchestrator import Orchestrator
from partita.engine.recent import RecentEvents
from partita.engine.scenario_file import check_fault, parse_scenario, scenario_data
from partita.engine.spec import Algorithm
from partita.model.choices import Choices, Schedule
from partita.model.codec import decode_event
from partita.model.errors import InputError, MachineError
from partita.model.faults import Fault
from partita.model.limits import MAX_SERVER_START_S
from partita.model.program import Program
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Event, Failure, Trouble
from partita.model.verdict import Violation
from partita.problems import find
from partita.standing import responder

_NOTICE_S = 5.0


async def begin(machines: Machines, scenario: Scenario, solution: Solution) -> Violation | None:
    """Starts the solution on a new cluster. Returns what kept it from getting going."""
    algorithm, schedule = find(scenario.algorithm), Schedule(scenario.seed)
    setup = algorithm.setup(scenario, solution, schedule, standing=True)
    if algorithm.problem.workload.defines("listen"):
        await responder.launch(machines.name, scenario)
    async with Session(machines) as session:
        cluster = RealCluster(session, scenario.nodes)
        cluster.note = json.dumps(scenario_data(scenario))
        orchestrator = Orchestrator(cluster, algorithm, scenario, Choices(schedule))
        await cluster.start(setup, orchestrator.client.hear)
        with suppress(TimeoutError):  # The cluster is up all the same, for its owner to look into.
            await asyncio.wait_for(cluster.until_halted(orchestrator.open()), MAX_SERVER_START_S)
        await cluster.activity()
    for position, event in enumerate(cluster.events):
        if isinstance(event, Failure):
            return blamed(position, event)
        if isinstance(event, Trouble):
            raise MachineError(f"the cluster did not start: {event.message}.")
    return None


@dataclass(frozen=True)
class StandingCluster:
    """A connection to a cluster that is up. `status` is as it was on connecting."""

    session: Session
    status: Status
    scenario: Scenario
    algorithm: Algorithm
    cluster: RealCluster

    def require_node(self, node: int) -> None:
        check_fault(Fault("crash", node), self.algorithm, self.scenario)

    async def inject(self, fault: Fault, owner: str = "") -> None:
        """Applies a fault. The hub keeps one with an `owner` from touching anyone else's."""
        check_fault(fault, self.algorithm, self.scenario)
        troubles: list[Trouble] = []
        await self.cluster.follow(lambda e: troubles.append(e) if isinstance(e, Trouble) else None)
        await self.session.carry_out_orders()
        await self.session.ask(
            commands.InjectOwnedFault(owner, fault) if owner else commands.InjectFault(fault)
        )
        await self.session.carry_out_orders()
        if troubles:
            raise MachineError(f"{troubles[0].message}.")
        await self._notify_nodes()

    async def _notify_nodes(self) -> None:
        """Tells the nodes of the faults that now hold, if the problem has such notices."""
        workload = self.algorithm.problem.workload
        if not workload.defines("notices"):
            return
        status = await self.session.ask(commands.GetStatus())
        calls = [
            self.cluster.call(node, rpc, request.SerializeToString())
            for node, rpc, request in workload.notices(self.scenario, _active_faults(status))
        ]
        with suppress(TimeoutError):  # The fault holds, even if some node does not answer.
            await asyncio.wait_for(asyncio.gather(*calls), _NOTICE_S)

    async def first_failure(self, node: int) -> asyncio.Future[Failure]:
        """Returns a future that completes when that node next fails."""
        failure: asyncio.Future[Failure] = asyncio.get_running_loop().create_future()

        def hear(event: Event) -> None:
            if isinstance(event, Failure) and event.node == node and not failure.done():
                failure.set_result(event)

        await self.cluster.follow(hear)
        return failure

    async def read_lines(self, listener: Listener, *, follow: bool) -> None:
        """Hands over the lines that the hub has kept, then each new event if `follow` is set."""
        for data in await self.session.ask(commands.GetLog()):
            listener(decode_event(data))
        if follow:
            self.session.on_event = listener
            while True:  # It ends with the hub, or with Ctrl-C.
                await self.session.ask(commands.Subscribe())
                await asyncio.sleep(1)

    async def glance(self, lines: int) -> Overview:
        """Totals and not events, so that looking costs the same however busy the cluster is."""
        return await self.session.ask(commands.GetOverview(lines))

    async def catch_up(self, recent: RecentEvents) -> RecentEvents:
        """Adds what has happened since. After a gap, it starts anew."""
        news = await self.session.ask(commands.GetEvents(recent.count))
        if not news.gapless:
            recent = RecentEvents(news.count - len(news.events))
        for data in news.events:
            recent.add(decode_event(data))
        return recent

    async def load(self, scenario: Scenario) -> History:
        """Plays the scenario's workload, and returns what happened meanwhile."""
        status = self.status
        reports = [report for node in status.nodes for report in node.reports]
        load = Load(
            self.cluster, self.algorithm, scenario, status.time_s, _active_faults(status), reports
        )
        await self.cluster.follow(load.client.hear)
        # Ctrl-C lets each client finish, so no lock stays held.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, load.client.end_duration)
        history = await load.play()
        self.cluster.cancel_work()
        return history


def _active_faults(status: Status) -> list[Fault]:
    """Returns the faults that hold, with a crash or pause for each node that is not running."""
    away = [
        Fault("pause" if each.state == "paused" else "crash", each.id)
        for each in status.nodes
        if each.state != "running"
    ]
    return [*status.faults, *away]


async def _notice_exits(session: Session, status: Status) -> Status:
    """Tells the hub of a system's nodes that have ended by themselves, which it cannot see."""
    session.solution = Solution("", "", {}, program=Program())
    running = [node.id for node in status.nodes if node.state == "running"]
    await asyncio.gather(*(session.report_exit(node, tries=1) for node in running))
    return await session.ask(commands.GetStatus())


@asynccontextmanager
async def connect(name: str) -> AsyncIterator[StandingCluster]:
    machines = lifecycle.find(name)
    if machines is None:
        raise InputError(
            f"no cluster is up: start one with `{lifecycle.command('up ALGORITHM', name)}`."
        )
    async with Session(machines) as session:
        status = await session.ask(commands.GetStatus())
        scenario = parse_scenario(json.loads(status.note), find)
        if scenario.system:
            status = await _notice_exits(session, status)
        cluster = RealCluster(session, scenario.nodes)
        yield StandingCluster(session, status, scenario, find(scenario.algorithm), cluster)
