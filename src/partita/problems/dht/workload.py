"""The workload of a DHT, and how a search varies it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from partita.kit import Client, History, Stream, Workload
from partita.problems.dht.black_box_clients import BlackBoxClients
from partita.problems.dht.checks import never_steady
from partita.problems.dht.circle import Circle
from partita.problems.dht.clients import RingClients
from partita.problems.dht.config import config_of
from partita.problems.dht.settings import DhtSettings, founders


class DhtWorkload(DhtSettings, Workload):
    smallest_in_words = "one node looks up one key"
    harness_calls = frozenset({"Install", "Maintain"})

    @classmethod
    async def set_up(cls, client: Client) -> None:
        """Hands the founders a ring that is right, which costs no message."""
        circle = Circle(config_of(client.scenario), founders(client.scenario))
        tell = client.call_if_up
        await client.together(tell(node, "Install", circle.table(node)) for node in circle.members)
        await client.together(tell(node, "Maintain") for node in circle.members)

    async def run(self, client: Client) -> None:
        kind = BlackBoxClients if client.scenario.own_protocol else RingClients
        await kind(client, self).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws from a ring that only routes to one that grows from one node while others leave."""
        workload = cls.model_construct(
            items=choices.pick([1, 2, 4]),
            searches=choices.pick([1, 3]),
            think=(0.0, round(min(choices.pick([1, 4, 20]) * pause_s, 0.4), 6)),
            updates=choices.pick([0, 0, 2]),
            joins=choices.pick([0, 0, 1, 1, 2, len(nodes) - 1]),
            leaves=choices.pick([0, 0, 0, 1, 1, 2]),
            lookups=choices.pick([2, 6]),
            reread=True,
        )
        if params["copies"] > 1:
            return workload
        # With one copy, any slip in a handover loses an item, so more runs have one that is hard.
        options = [workload, workload.but(joins=1, visitors=1, leaves=0, items=6)]
        if params["successors"] > 2:
            options.append(workload.but(joins=0, leaves=2, in_a_row=True, items=6))
        return choices.pick(options)

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(items=0, searches=0, lookups=1)

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        return never_steady(history)
