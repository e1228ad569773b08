"""The workload of a routing protocol, and how a search varies it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from partita.kit import Client, Fault, History, Scenario, Stream, Workload
from partita.problems.routing.clients import Clients
from partita.problems.routing.network import Outages
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.run import read_run
from partita.problems.routing.settings import Change, RoutingSettings
from partita.problems.routing.unicast import reroutes
from partita.problems.routing.waiting import REAL_PAUSE_S
from partita.v1.routing.routing_pb2 import RerouteRequest


class RoutingWorkload(RoutingSettings, Workload):
    """Members come and go, and packets are sent once the tree has had time to follow.

    Each algorithm has a subclass that names its `protocol`, which says how long that takes. The
    checks take the protocol from here too, so that they expect what the clients waited for.
    """

    protocol: ClassVar[type[Protocol]]
    smallest_in_words = "the first node sends to the last"
    harness_calls = frozenset({"Reroute"})

    async def run(self, client: Client) -> None:
        await Clients(client, self, self.protocol(client.scenario)).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws sparse and dense groups that change. Some silences outlast soft state."""
        groups = choices.pick([1, 1, 1, 2])
        size = choices.pick([0, 1, 1, 2, len(nodes) // 2, len(nodes) - 1])
        members = choices.sample(nodes, size)
        overlap = choices.chance(0.4)
        lifetime_s = cls.protocol.lifetime * params["second"] if pause_s > REAL_PAUSE_S else None
        changes = tuple(_draw_changes(choices, nodes, set(members), groups, lifetime_s))
        return cls.model_construct(
            members=tuple(members),
            senders=tuple(_draw_one_or_two(choices, nodes)),
            groups=groups,
            changes=changes,
            packets=choices.pick([2, 3] if overlap else [1, 1, 2]),
            interval=choices.pick([0.0, 0.01, 0.04, 0.04]),
            overlap=overlap,
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(members=(nodes[-1],), senders=(nodes[0],), changes=(), packets=1)

    @classmethod
    def notices(
        cls, scenario: Scenario, faults: Sequence[Fault]
    ) -> Iterator[tuple[int, str, RerouteRequest]]:
        outages = Outages(scenario, cls.protocol.routing)
        for fault in faults:
            outages.apply(fault)
        for node, request in reroutes(outages.network, cls.protocol.routing):
            yield node, "Reroute", request

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        if any(each.must_arrive for each in read_run(history).steady):
            return None
        return (
            "no packet was sent while the network and its group were still. Let the run last longer"
        )


def _draw_one_or_two(choices: Stream, nodes: Sequence[int]) -> list[int]:
    return choices.sample(nodes, min(len(nodes), choices.pick([1, 1, 2])))


def _draw_changes(
    choices: Stream, nodes: Sequence[int], members: set[int], groups: int, lifetime_s: float | None
) -> Iterator[Change]:
    """Draws the changes after `members` joined group 1. Without a `lifetime_s` none waits."""
    count = choices.between(0, 2) if lifetime_s is None else choices.between(1, 3)
    for _ in range(count):
        movers = _draw_one_or_two(choices, nodes)
        if members and choices.chance(0.3):
            movers = [choices.pick(sorted(members))]
        group = choices.between(1, groups)
        leave = tuple(node for node in movers if node in members or group > 1)
        join = tuple(node for node in movers if node not in leave or choices.chance(0.15 * group))
        if group == 1:
            members = members.difference(leave).union(join)
        wait_s = 0.0
        if lifetime_s is not None:
            wait_s = round(lifetime_s * choices.pick([0, 0, 0.4, 0.7, 1.15, 1.15, 2.4]), 3)
        yield Change.model_construct(wait=wait_s, leave=leave, join=join, group=group)
