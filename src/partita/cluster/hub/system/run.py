"""Runs an existing system: the harness signals its containers, and firewalls lose its packets."""

import asyncio
from collections import Counter
from itertools import permutations

from partita.cluster.commands import BeginRun
from partita.cluster.hub.firewall import RuleFailed, SystemFirewall
from partita.cluster.hub.firewall_run import FirewallRun
from partita.cluster.hub.run import RunContext
from partita.engine.incarnation import Incarnation
from partita.engine.links import ActiveFault
from partita.model.setup import Boot

Link = tuple[int, int]


class SystemRun(FirewallRun):
    """One run of an existing system. Node N is at seat N."""

    _firewall: SystemFirewall

    def __init__(self, plan: BeginRun, hub: RunContext, firewall: SystemFirewall) -> None:
        super().__init__(plan, hub, firewall)
        self._counted: Counter[Link] = Counter()
        self._in_force: dict[Link, list[ActiveFault]] = {}
        """The faults behind the rules that are now set."""
        self._counting = asyncio.Lock()

    def has_messages_in_flight(self) -> bool:
        """Returns True, since a system's messages are not seen and it is never known to be idle."""
        return True

    def boot(self, incarnation: Incarnation, boot: Boot) -> None:
        """Has a crashed node's container started again.

        A restart is over once the container runs: its port may wait for other nodes.
        """
        if incarnation.number:
            self.failures.pop(incarnation.node, None)
            self._tell_harness("launch", incarnation)
        else:
            self.fabric.loaded(incarnation)

    def begin(self, incarnation: Incarnation) -> None:
        self.clock.start()
        self._change.set()

    def check_processes(self) -> None:
        """Has the harness check each running container, in a judged run.

        Nobody takes a standing cluster's orders between commands, so there each command checks for
        itself.
        """
        if not (self.standing or self.halted):
            for incarnation in self.in_state("running"):
                self._tell_harness("check", incarnation)

    async def count_packets(self) -> None:
        """Adds the packets that were lost since the last count to the faults that lost them."""
        try:
            async with self._counting:
                await self._count(self._in_force)
        except RuleFailed as failure:
            self.fabric.trouble(str(failure))

    async def _set_rules(self) -> None:
        async with self._counting:
            before, self._in_force = self._in_force, self._faults_by_link()
            await super()._set_rules()
            if before:
                await self._count(self._in_force | before)

    def _faults_by_link(self) -> dict[Link, list[ActiveFault]]:
        links, by_link = self.fabric.links, {}
        for link in permutations(self.plan.seats, 2):
            losses = [a for a in links.faults if a.fault.kind == "loss" and a.covers(*link)]
            if faults := links.between(*link).cuts or losses[-1:]:
                by_link[link] = faults
            elif links.between(*link).kernel_loss:
                by_link[link] = []  # The scenario's network loses packets by itself.
        return by_link

    async def _count(self, causes: dict[Link, list[ActiveFault]]) -> None:
        lost = await self._firewall.lost_packets()
        for link, packets in (lost - self._counted).items():
            for active in causes.get(link, ()):
                active.touched += packets
        self._counted = lost
