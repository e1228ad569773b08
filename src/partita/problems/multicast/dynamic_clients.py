"""The clients of a group whose members change, and its failure detector."""

from collections import Counter
from contextlib import suppress

from partita.kit import Client, Fault, NodeDown
from partita.kit.trace import Report
from partita.problems.multicast.clients import Clients
from partita.problems.multicast.dynamic_workload import DynamicWorkload, founders
from partita.problems.multicast.sides import Sides
from partita.v1.multicast.dynamic_group_pb2 import Suspicion

_MOST_REACTIONS = 4


class DynamicClients(Clients):
    """A fault may come after the last multicast, so the detector outlives `play`."""

    def __init__(self, client: Client, settings: DynamicWorkload) -> None:
        self._asked_in = set(founders(client.scenario))
        super().__init__(client, settings, self._asked_in.__contains__)
        self._dynamic, self._sides = settings, Sides(client.nodes)
        self._views, self._reactions = Counter[int](), Counter[int]()
        self._busy: set[int] = set()
        self._gone: set[int] = set()
        self._due_to_leave: set[int] = set()

    async def play(self) -> None:
        client, settings = self._client, self._dynamic
        for report in list(client.reports.values()):
            self._hear_view(report)
        client.listeners.append(self._hear_view)
        client.watch(self._notice)
        await client.together(
            [
                super().play(),
                *(self._join(*each) for each in settings.joins.items()),
                *(self._leave(*each) for each in settings.leaves.items()),
            ]
        )

    def _hear_view(self, report: Report) -> None:
        if report.type == "View":
            node = report.node
            self._views[node] += 1
            if node in self._due_to_leave:
                self._due_to_leave.remove(node)
                self._client.spawn(self._leave(node, 0))
            elif self._views[node] > 1 or node in self._dynamic.joins:
                self._react(node)

    def _notice(self, fault: Fault) -> None:
        if fault.kind == "crash" and fault.node:
            self._gone.add(fault.node)
        elif fault.kind == "restart" and fault.node:
            self._gone.discard(fault.node)
        parted = self._sides.split(fault)
        for node in dict.fromkeys(node for node, _ in parted):
            self._react(node)
        lowest = {min(side) for side in self._sides.all}
        for node, other in parted if self._dynamic.detector else ():
            if (fault.kind, fault.node) != ("crash", node):
                lag_s = self._dynamic.follower_lag if lowest.isdisjoint((node, other)) else 0.0
                self._client.spawn(self._suspect(node, other, lag_s))

    async def _suspect(self, node: int, other: int, lag_s: float) -> None:
        client = self._client
        wait_s = client.stream("detector {}", node).seconds(self._dynamic.detection)
        await client.sleep(wait_s + lag_s)
        with suppress(NodeDown):
            await client.call(node, "Suspect", Suspicion(node=other))
            self._react(node)

    async def _join(self, node: int, at_s: float) -> None:
        await self._client.sleep(at_s)
        if (late := self._dynamic.late_join) and late.node == node and late.delay:
            await self._client.inject(Fault("cut", link=(node, late.to), lasts_s=late.delay))
        with suppress(NodeDown):
            await self._client.call(node, "Join")
        self._asked_in.add(node)

    async def _leave(self, node: int, at_s: float) -> None:
        await self._client.sleep(at_s)
        if not self._views[node]:
            self._due_to_leave.add(node)
            return
        self._gone.add(node)
        with suppress(NodeDown):
            await self._client.call(node, "Leave")

    def _react(self, node: int) -> None:
        """Keeps messages flowing through each view change, however late it comes."""
        client, settings = self._client, self._dynamic
        choices = client.stream("reactions {}", node)

        async def speak() -> None:
            await client.sleep(choices.seconds(settings.think))
            if not client.time_is_up and self._ready(node):
                text = self._text(node, None, client.stream("texts {}", node))
                await self._multicast(node, text, unordered=False)

        talks = settings.script is None and node in (settings.senders or client.nodes)
        if talks and self._reactions[node] < _MOST_REACTIONS and choices.chance(settings.reactions):
            self._reactions[node] += 1
            client.spawn(speak())

    async def _multicast(self, node: int, text: str, unordered: bool) -> bool:
        if node in self._gone or node in self._busy:
            return False
        self._busy.add(node)
        returned = await super()._multicast(node, text, unordered)
        self._busy.remove(node)
        return returned
