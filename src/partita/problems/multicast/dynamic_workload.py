"""The workload of a group whose members change: its clients, and its failure detector."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import model_validator

from partita.kit import (
    Client,
    Duration,
    DurationSpan,
    Fault,
    Fixed,
    History,
    KeyProblem,
    NodeDown,
    NodeId,
    Rate,
    Settings,
    Stream,
)
from partita.kit.trace import Report
from partita.problems.multicast.clients import Clients
from partita.problems.multicast.group import Group
from partita.problems.multicast.primary_partition import Sides, primary_group
from partita.problems.multicast.views import founders
from partita.problems.multicast.workload import MulticastWorkload
from partita.v1.multicast.dynamic_group_pb2 import Suspicion

_LONGEST_PAUSE_S = 0.25
_MOST_REACTIONS = 4


class LateJoin(Settings):
    """Holds up one link of a joiner, from just before its `Join`."""

    node: NodeId
    to: NodeId
    delay: Duration

    @model_validator(mode="after")
    def _to_another(self) -> Self:
        if self.node == self.to:
            raise KeyProblem("only a link to another node can be held up.", "to")
        return self


class DynamicWorkload(MulticastWorkload):
    """Clients multicast while nodes join, leave and are suspected."""

    smallest_in_words: ClassVar[str] = "one node multicasts once, while another may join or leave"
    harness_calls: ClassVar[frozenset[str]] = frozenset({"Suspect"})
    fifo_links: ClassVar[bool] = True

    joins: dict[NodeId, Duration] = {}  # noqa: RUF012  (Pydantic copies it.)
    """`{4: 100ms}` has node 4 ask to join at that time. All other nodes are founders."""
    leaves: dict[NodeId, Duration] = {}  # noqa: RUF012
    """`{2: 1s}` has node 2 ask to leave at that time, or once it is a member."""
    late_join: LateJoin | None = None
    """`{node: 4, to: 2, delay: 1s}` holds up that link for so long when node 4 asks to join."""
    detection: DurationSpan = (0.02, 0.05)
    """From a crash, pause or partition to each call of `Suspect` that it causes."""
    follower_lag: Duration = 0.0
    """Added to `detection` between two nodes of which neither is the lowest of its side."""
    detector: Annotated[bool, Fixed] = True
    """With `false` nobody is ever suspected, which is outside the model."""
    reactions: Rate = 0.5
    """The chance of one more multicast by a sender after a fault, a suspicion or a new view. A
    `script` has none."""

    async def run(self, client: Client) -> None:
        await _DynamicClients(client, self).run()

    def group(self, history: History) -> Group:
        return primary_group(history)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws joins and leaves among the multicasts, often during each other's view changes."""
        drawn = super().draw(choices, nodes, pause_s, params)
        drawn = drawn.but(replies=choices.pick([0.0, 0.0, 0.0, 0.5]))
        pause_s = min(pause_s, _LONGEST_PAUSE_S)

        def draw_times(count: int) -> dict[int, float]:
            latest_s = pause_s * choices.pick([2, 8, 20])
            chosen = choices.sample(nodes, min(count, len(nodes) - 1))
            return {node: round(choices.seconds((0, latest_s)), 6) for node in chosen}

        if len(nodes) > 2 and choices.chance(0.1):
            drawn = drawn._with_short_visit(choices, nodes, pause_s)
        else:
            drawn = drawn.but(
                joins=draw_times(choices.pick([0, 0, 0, 1, 1, 1, 2, len(nodes)])),
                leaves=draw_times(choices.pick([0, 0, 0, 1, 1, 2])),
            )
        return drawn.but(
            follower_lag=round(pause_s * choices.pick([0, 60, 60]), 6),
            detection=(0.0, round(pause_s * choices.pick([0.1, 1, 1, 4, 12]), 6)),
            reactions=choices.pick([0.0, 0.3, 0.7]),
        )

    def _with_short_visit(self, choices: Stream, nodes: Sequence[int], pause_s: float) -> Self:
        """Has a node join and leave, and the coordinator leave before the next hears of either."""
        coordinator, successor, *others = sorted(nodes)
        guest = choices.pick(others)
        delay_s = round(50 * pause_s, 6)
        return self.but(
            joins={guest: 0.0},
            leaves={guest: 0.0, coordinator: round(25 * pause_s, 6)},
            late_join=LateJoin.model_construct(node=guest, to=successor, delay=delay_s),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        plain = cls.model_construct(
            multicasts=(1, 1), senders=(nodes[0],), replies=0.0, reactions=0.0
        )
        yield plain
        if len(nodes) > 1:
            yield plain.but(joins={nodes[-1]: 0.0})
            yield plain.but(leaves={nodes[-1]: 0.0})

    def simpler(self) -> Iterator[Self]:
        """Also tries a run without each join, each leave, and each added delay."""
        for gone in self.joins:
            yield self.but(joins={node: s for node, s in self.joins.items() if node != gone})
        for gone in self.leaves:
            yield self.but(leaves={node: s for node, s in self.leaves.items() if node != gone})
        if self.late_join:
            yield self.but(late_join=None)
        if self.follower_lag:
            yield self.but(follower_lag=0.0)
        yield from super().simpler()


class _DynamicClients(Clients):
    """Also calls Join, Leave and Suspect.

    A fault may come after the last multicast, so the failure detector outlives `run`.
    """

    _settings: DynamicWorkload

    def __init__(self, client: Client, settings: DynamicWorkload) -> None:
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
