"""The workload of a group whose members change."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from partita.kit import Client, History, Stream
from partita.problems.multicast.dynamic_clients import DynamicClients
from partita.problems.multicast.dynamic_settings import DynamicSettings, LateJoin
from partita.problems.multicast.group import Group
from partita.problems.multicast.primary_partition import primary_group
from partita.problems.multicast.workload import MulticastWorkload

_LONGEST_PAUSE_S = 0.25


class DynamicWorkload(DynamicSettings, MulticastWorkload):
    """Clients multicast while nodes join, leave and are suspected."""

    smallest_in_words: ClassVar[str] = "one node multicasts once, while another may join or leave"
    harness_calls: ClassVar[frozenset[str]] = frozenset({"Suspect"})
    fifo_links: ClassVar[bool] = True

    async def run(self, client: Client) -> None:
        await DynamicClients(client, self).run()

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
