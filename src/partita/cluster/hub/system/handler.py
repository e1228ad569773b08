"""Carries out the harness's commands for an existing system, and relays its nodes' ports."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from partita.cluster.commands import AnyCommand, BeginRun, CountLostPackets, EndRun
from partita.cluster.firewall_agent import Stream, join
from partita.cluster.hub.firewall import SystemFirewall
from partita.cluster.hub.handler import CommandHandler, Subscriber, metrics_page
from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.router import Router
from partita.cluster.hub.system.pages import PageChanges
from partita.cluster.hub.system.run import SystemRun
from partita.cluster.wire import Call, NodeExit
from partita.engine.incarnation import Incarnation
from partita.model.codec import from_json
from partita.model.errors import InputError
from partita.model.system import NO_CLIENT_PORT, System, metrics_relay
from partita.model.trace import Blame
from partita.node.own_metrics import page_of
from partita.v1.hub.hub_pb2 import Probed

_TICKS_PER_SECOND = 20


async def open_system(router: Router, token: str, encoded: str) -> Callable[[], CommandHandler]:
    """Starts the relays, and returns what makes the hub's commands."""
    system: System = from_json(System, encoded)
    firewall = SystemFirewall(token, list(system.nodes))
    router.pressure = Pressure()
    for own_port, (node, port) in system.relays.items():
        await asyncio.start_server(partial(_relay, firewall, node, port), "0.0.0.0", own_port)
    return partial(SystemCommandHandler, router, system, firewall)


async def _relay(
    firewall: SystemFirewall,
    node: int,
    port: int,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    """Joins a connection to a node's port.

    The firewall agent connects from inside the node's namespace, so no rule applies.
    """
    with suppress(OSError):
        agent = await firewall.open_stream(node)
        agent.writer.write(json.dumps({"connect": port}).encode() + b"\n")
        await join(Stream(reader, writer), agent)
    writer.close()


class SystemCommandHandler(CommandHandler):
    def __init__(self, router: Router, system: System, firewall: SystemFirewall) -> None:
        super().__init__(router)
        self._system, self._firewall = system, firewall
        self._pages = {node: PageChanges(node) for node in system.metrics_ports}

    def _system_run(self) -> SystemRun:
        run = self._current()
        assert isinstance(run, SystemRun)
        return run

    def tick(self, number: int, late_s: float) -> None:
        super().tick(number, late_s)
        if self.run and number % _TICKS_PER_SECOND == 0 and self._router.machine_was_full(1.0):
            self.run.busy = True

    async def _probe(self, *, final: bool) -> dict[Incarnation, Probed | None]:
        return {}

    def _addresses(self, incarnation: Incarnation) -> tuple[str, str]:
        """Returns the client address that another node may give as a hint."""
        port = self._system.client_ports.get(incarnation.node)
        return f"{self._system.nodes[incarnation.node]}:{port}" if port else "", ""

    async def execute(self, command: AnyCommand, sender: Subscriber) -> str:
        if isinstance(command, CountLostPackets):
            return command.encode_reply(await self.lost_packets())
        return await super().execute(command, sender)

    async def begin(self, plan: BeginRun) -> None:
        self._forget_last_run(plan)
        await self._boot(SystemRun(plan, self._context, self._firewall))

    async def call(self, call: Call) -> bytes | None:
        """Refuses, since the harness makes the calls itself wherever there is a port to call."""
        raise InputError(NO_CLIENT_PORT)

    def launched(self, seat: int) -> None:
        fabric = self._current().fabric
        fabric.loaded(fabric.incarnations[seat])

    def exited(self, exit: NodeExit) -> None:
        run = self._current()
        if run.fabric.incarnations[exit.seat].state != "running":
            return
        if run.standing:  # The node counts as crashed, and the cluster goes on.
            run.fabric.blame(exit.seat, exit.blame or Blame("exit", f"it {exit.explanation}"))
        else:
            super().exited(exit)

    async def lost_packets(self) -> dict[str, int]:
        run = self._system_run()
        await run.count_packets()
        return {str(active.fault): active.touched for active in run.fabric.links.faults}

    async def end(self, ending: EndRun) -> None:
        run = self._system_run()
        await run.wait_for_faults()
        if not run.halted:
            await run.count_packets()
        await super().end(ending)

    async def scrape(self) -> list[str]:
        """Returns the hub's page, and each node's samples that have changed since its last."""
        incarnations, path = self._current().fabric.incarnations, self._system.metrics_path
        nodes = [node for node in self._pages if incarnations[node].state == "running"]
        fetches = (metrics_page("127.0.0.1", metrics_relay(node), path) for node in nodes)
        pages = await asyncio.gather(*fetches)
        changes = [self._pages[node].of(page) for node, page in zip(nodes, pages, strict=True)]
        return [page_of(self.collect()), *changes]
