"""The clients of a group whose members change, and its failure detector."""

from collections import Counter
from contextlib import suppress

from partita.kit import Client, Fault, NodeDown
from partita.kit.trace import Report
from partita.problems.multicast.clients import Clients
from partita.problems.multicast.dynamic_settings import DynamicSettings, founders
from partita.problems.multicast.primary_partition import Sides
from partita.v1.multicast.dynamic_group_pb2 import Suspicion

_MOST_REACTIONS = 4


class DynamicClients(Clients):
    """Also calls Join, Leave and Suspect.

    A fault may come after the last multicast, so the failure detector outlives `run`.
    """

    _settings: DynamicSettings

    def __init__(self, client: Client, settings: DynamicSettings) -> None:
        super().__init__(client, settings)
        self._sides = Sides(client.nodes)
        self._views_installed = Counter[int]()
        self._reactions_made = Counter[int]()
        self._joined = set(founders(client.scenario))
        """The founders, and the nodes whose call of Join has ended."""
        self._calling: set[int] = set()
        """The nodes with an open call of Multicast."""
        self._gone: set[int] = set()
        """The nodes that are down or have asked to leave."""
        self._leave_on_first_view: set[int] = set()

    async def run(self) -> None:
        client, settings = self._client, self._settings
        for report in list(client.reports.values()):
            self._on_view(report)
        client.listeners.append(self._on_view)
        client.watch(self._on_fault)
        await client.together(
            [
                super().run(),
                *(self._join(node, wait_s) for node, wait_s in settings.joins.items()),
                *(self._leave(node, wait_s) for node, wait_s in settings.leaves.items()),
            ]
        )

    def _may_multicast(self, node: int) -> bool:
        return node in self._joined

    def _on_view(self, report: Report) -> None:
        if report.type != "View":
            return
        node = report.node
        self._views_installed[node] += 1
        if node in self._leave_on_first_view:
            self._leave_on_first_view.remove(node)
            self._client.spawn(self._leave(node, 0))
        elif self._views_installed[node] > 1 or node in self._settings.joins:
            self._maybe_react(node)

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind == "crash" and fault.node:
            self._gone.add(fault.node)
        elif fault.kind == "restart" and fault.node:
            self._gone.discard(fault.node)
        parted = self._sides.split(fault)
        for node in dict.fromkeys(node for node, _ in parted):
            self._maybe_react(node)
        if not self._settings.detector:
            return
        lowest = {min(side) for side in self._sides.all}
        for node, other in parted:
            if fault.kind == "crash" and fault.node == node:
                continue
            lag_s = self._settings.follower_lag if lowest.isdisjoint((node, other)) else 0.0
            self._client.spawn(self._suspect(node, other, lag_s))

    async def _suspect(self, node: int, other: int, lag_s: float) -> None:
        client = self._client
        wait_s = client.stream("detector {}", node).seconds(self._settings.detection)
        await client.sleep(wait_s + lag_s)
        with suppress(NodeDown):
            await client.call(node, "Suspect", Suspicion(node=other))
            self._maybe_react(node)

    async def _join(self, node: int, wait_s: float) -> None:
        await self._client.sleep(wait_s)
        if (late := self._settings.late_join) and late.node == node and late.delay:
            await self._client.inject(Fault("cut", link=(node, late.to), lasts_s=late.delay))
        await self._client.call_if_up(node, "Join")
        self._joined.add(node)

    async def _leave(self, node: int, wait_s: float) -> None:
        await self._client.sleep(wait_s)
        if not self._views_installed[node]:
            self._leave_on_first_view.add(node)
            return
        self._gone.add(node)
        await self._client.call_if_up(node, "Leave")

    def _maybe_react(self, node: int) -> None:
        """May start one more multicast, so that messages flow through even a late view change."""
        client, settings = self._client, self._settings
        choices = client.stream("reactions {}", node)

        async def react() -> None:
            await client.sleep(choices.seconds(settings.think))
            if not client.time_is_up and self._may_multicast(node):
                await self._multicast(node, self._new_text(node), unordered=False)

        is_sender = settings.script is None and node in (settings.senders or client.nodes)
        may_react = is_sender and self._reactions_made[node] < _MOST_REACTIONS
        if may_react and choices.chance(settings.reactions):
            self._reactions_made[node] += 1
            client.spawn(react())

    async def _multicast(self, node: int, text: str, unordered: bool) -> bool:
        if node in self._gone or node in self._calling:
            return False
        self._calling.add(node)
        returned = await super()._multicast(node, text, unordered)
        self._calling.remove(node)
        return returned
