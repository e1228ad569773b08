"""Makes a run's network faults with firewall rules, which take a while to set and to probe."""

import asyncio
from itertools import permutations

from partita.cluster.commands import BeginRun
from partita.cluster.hub.firewall import Firewall, RuleFailed
from partita.cluster.hub.run import Run, RunContext
from partita.cluster.hub.tasks import checked


class FirewallRun(Run):
    def __init__(self, plan: BeginRun, hub: RunContext, firewall: Firewall) -> None:
        super().__init__(plan, hub)
        self._firewall = firewall
        self._changing: set[asyncio.Task[None]] = set()
        self.fabric.links.on_change = self._change_rules

    async def prepare(self) -> None:
        self._change_rules()
        await self.wait_for_faults()

    async def wait_for_faults(self) -> None:
        while self._changing:
            await asyncio.wait(self._changing)

    def _change_rules(self) -> None:
        self._changing.add(checked(self._apply()))

    async def _apply(self) -> None:
        try:
            await self._set_rules()
        except RuleFailed as failure:
            self.fabric.trouble(str(failure))
        self._changing.discard(asyncio.current_task())
        self.fabric.disturb(self.clock.touch())
        self._rules_changed()

    async def _set_rules(self) -> None:
        """Makes the firewall do what the faults now say. Raises RuleFailed."""
        seats, wire = self.plan.seats, self.fabric.links.between
        shares = {(seats[a], seats[b]): wire(a, b).kernel_loss for a, b in permutations(seats, 2)}
        await self._firewall.apply({link: share for link, share in shares.items() if share})

    def _rules_changed(self) -> None:
        """Is called after each change of the rules, whether or not it could be made."""
