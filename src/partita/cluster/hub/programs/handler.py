"""Carries out the harness's commands in a hub that runs an ordinary program."""

import asyncio
import os
from collections.abc import Callable, Iterable

from prometheus_client.metrics_core import Metric

from partita.cluster.commands import AnyCommand, BeginRun, EndRun, ForwardRpc, GetAddresses
from partita.cluster.hub.handler import CommandHandler, Subscriber
from partita.cluster.hub.programs import client_call
from partita.cluster.hub.programs.deployment import Deployer
from partita.cluster.hub.programs.meter import NodeMeter
from partita.cluster.hub.programs.run import ProgramRun
from partita.cluster.hub.router import Router
from partita.cluster.hub.tasks import checked
from partita.engine.backend import Activity
from partita.engine.calls.tunnel import Forward, Forwarded
from partita.engine.incarnation import Incarnation
from partita.model.trace import Blame, Deliver, Drop, Event, Invoke, Log, Send, Serve
from partita.node.own_metrics import merged, page_of

_BATCH_S = 0.1
_TICKS_PER_SCRAPE = 20


def slots_for(router: Router, deployer: Deployer) -> Callable[[], CommandHandler]:
    """Returns what makes one more slot: a cluster that runs beside the others."""
    # Clusters that start together slow each other, and leave their own nodes far apart.
    starting = asyncio.Semaphore(max(1, (os.cpu_count() or 1) // 2))
    return lambda: ProgramCommandHandler(router, deployer, starting)


class ProgramCommandHandler(CommandHandler):
    run: ProgramRun | None

    def __init__(self, router: Router, deployer: Deployer, starting: asyncio.Semaphore) -> None:
        super().__init__(router)
        self._deployer, self._starting = deployer, starting
        self._closing: asyncio.Task[None] | None = None

    def _program_run(self) -> ProgramRun:
        run = self._current()
        assert isinstance(run, ProgramRun)
        return run

    def _announce(self, subscriber: Subscriber, event: Event) -> None:
        """Wakes a subscriber, now or soon.

        Most events travel in batches, since an update for each costs more than a call does.
        """
        if not isinstance(event, Send | Deliver | Drop | Invoke | Serve | Log):
            subscriber.has_updates.set()
        elif len(subscriber.events) == 1:
            asyncio.get_running_loop().call_later(_BATCH_S, subscriber.has_updates.set)

    def _record(self, event: Event) -> None:
        super()._record(event)
        self._node_meter.hear(event)

    def collect(self) -> Iterable[Metric]:
        if not self.run:
            return ()
        return [
            *super().collect(),
            *merged([*self._node_meter.families(), *self.run.own_metrics()]),
        ]

    def tick(self, number: int, late_s: float) -> None:
        super().tick(number, late_s)
        if self.run and not self.run.halted and number % 5 == 0:
            self.run.note_if_busy()
            if self.run.standing and number % _TICKS_PER_SCRAPE == 0:
                self.run.scrape_soon()

    def abandoned(self) -> None:
        if self.run and not self.run.standing:
            self._closing = checked(self.run.close())

    async def execute(self, command: AnyCommand, sender: Subscriber) -> str:
        match command:
            case ForwardRpc(rpc):
                return command.encode_reply(await self.forward(rpc))
            case GetAddresses():
                places = self._program_run().deployment.places
                return command.encode_reply({node: place.address for node, place in places.items()})
        return await super().execute(command, sender)

    async def begin(self, plan: BeginRun) -> None:
        if self.run:
            await self.run.close()
        self._forget_last_run(plan)
        self._node_meter = NodeMeter(plan.setup)
        self.run = run = ProgramRun(plan, self._context)
        run.network.on_ended = self._node_meter.count_peer_call
        async with self._starting:
            await run.open(self._deployer)
            await self._boot(run)

    async def activity(self) -> Activity:
        """Reports that the run is not idle, since a program's timers are unknown."""
        run = self._program_run()
        await self._wait_for_starts(run)
        for incarnation in run.fabric.incarnations.values():
            run.catch_up(incarnation)
        return run.fabric.activity(idle=False)

    async def end(self, ending: EndRun) -> None:
        run = self._program_run()
        if run.fabric.begun and not run.halted and (calls := await run.deployment.direct_calls()):
            caller, target = calls[0]
            message = (
                f"node {caller} calls node {target} on its PORT, where no fault can reach it. "
                "Call the addresses in PEERS, and pass on ADDRESS, not an address made from PORT"
            )
            run.fabric.blame(caller, Blame("load-error", message))
        for incarnation in run.fabric.incarnations.values():
            run.catch_up(incarnation)
        run.fabric.end(
            settled=ending.settled,
            idle=False,
            expired=run.network.expired,
            busy=run.busy,
            abandoned=run.network.abandoned,
        )
        await run.close()

    async def forward(self, call: Forward) -> Forwarded:
        run = self._program_run()
        node = run.nodes.get(call.node)
        if node is None or node.incarnation.state in ("crashed", "starting"):
            return Forwarded.from_dead_node(call.node)
        answer = await client_call.exchange(node, call)
        run.catch_up(node.incarnation)
        return answer

    async def scrape(self) -> list[str]:
        await asyncio.shield(self._program_run().scrape_soon())
        return [page_of(self.collect())]

    def _addresses(self, incarnation: Incarnation) -> tuple[str, str]:
        return self._program_run().deployment.own_address(incarnation.node), self._own_page()
