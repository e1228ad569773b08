"""The multicast workload: runs the clients, and draws their settings for a search."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

from partita.kit import Client, History, Stream, Workload
from partita.problems.multicast.clients import Clients
from partita.problems.multicast.group import Group
from partita.problems.multicast.settings import MulticastSettings, Withhold


class MulticastWorkload(MulticastSettings, Workload):
    """Clients multicast, and reply to some of what their nodes deliver."""

    smallest_in_words: ClassVar[str] = "one node multicasts once or twice, or two nodes once each"
    local_calls: ClassVar[frozenset[str]] = frozenset({"Multicast"})
    fifo_links: ClassVar[bool] = False
    """Whether the model's links are FIFO, so that no drawn `withhold` may reorder."""
    tests_promptness: ClassVar[bool] = False
    """Whether some drawn runs have unordered messages, or links that are cut for good."""

    async def run(self, client: Client) -> None:
        await Clients(client, self).run()

    def group(self, history: History) -> Group:
        """Returns the members that the properties apply to."""
        return Group(history)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws anything from a single message to long bursts and conversations."""
        multicasts = choices.pick([(1, 1), (0, 2), (1, 2), (1, 3), (0, 4), (2, 4)])
        sender_count = choices.pick([len(nodes), len(nodes), min(2, len(nodes)), 1])
        senders = choices.sample(nodes, sender_count)
        think_s = choices.pick([0, 1, 4, 4]) * pause_s
        stalled = pause_s >= 1
        if stalled:
            multicasts = (2, 3)
            senders = list(nodes)
            think_s = pause_s
        elif len(senders) <= 2 and choices.chance(0.06):
            multicasts = (0, choices.pick([24, 24, 24, 80]))

        withhold = None
        others = [node for node in nodes if node != senders[0]]
        if others and stalled and choices.chance(0.7):
            think_s = pause_s * choices.pick([0.001, 0.1])
            withhold = Withhold.model_construct(
                node=senders[0],
                to=(choices.pick(others),),
                delay=pause_s,
                reorder=not cls.fifo_links,
            )
        elif others and cls.tests_promptness and choices.chance(0.25):
            cut_off = choices.sample(others, choices.between(1, max(1, len(others) - 1)))
            withhold = Withhold.model_construct(
                node=senders[0], to=tuple(cut_off), multicast=choices.pick([1, 1, 2])
            )
        return cls.model_construct(
            multicasts=multicasts,
            senders=tuple(senders),
            think=(0.0, round(think_s, 6)),
            replies=choices.pick([0.0, 0.5, 1.0]),
            unordered=choices.pick([0.0, 0.0, 0.3]) if cls.tests_promptness else 0.0,
            texts="random",
            withhold=withhold,
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for senders, count in ((1, 1), (1, 2), (2, 1)):
            yield cls.model_construct(
                multicasts=(count, count), senders=tuple(nodes[:senders]), replies=0.0
            )

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        return cls.model_construct(
            multicasts=(calls, calls),
            senders=nodes,
            think=(0.0, think_s),
            replies=0.0,
            texts="random",
        )

    def contended(self, choices: Stream, pause_s: float) -> Self:
        """Withholds no link, because a program's call across it would miss its deadline."""
        if self.script:
            return self
        if pause_s >= 1:
            return self.but(multicasts=(2, 2), think=(0.0, pause_s), withhold=None)
        everyone = self.but(senders=None, withhold=None)
        if not pause_s:
            return everyone.but(multicasts=(13, 13), think=(0.0, 0.0), replies=0.0)
        return everyone.but(multicasts=None, think=(0.0, choices.pick([0.1, 0.2, 0.4])))
