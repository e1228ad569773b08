"""What a scenario may say of a group whose members change, and what a search says of it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import model_validator

from partita.kit import (
    Duration,
    DurationSpan,
    KeyProblem,
    Model,
    NodeId,
    Rate,
    Scenario,
    Settings,
    Stream,
)
from partita.problems.multicast.workload import Workload, varied

_LONGEST_PAUSE_S = 0.25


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

    def renamed_or_gone(self, ids: Mapping[int, int]) -> Self | None:
        if self.node not in ids or self.to not in ids:
            return None
        return self.model_copy(update={"node": ids[self.node], "to": ids[self.to]})


class DynamicWorkload(Workload):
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
    detector: bool = True
    """With `false` nobody is ever suspected, which is outside the model."""
    reactions: Rate = 0.5
    """The chance of one more multicast by a sender after a fault, a suspicion or a new view. A
    `script` has none."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        late = (self.late_join.node, self.late_join.to) if self.late_join else ()
        own: dict[str, Iterable[int]] = {"joins": self.joins, "leaves": self.leaves}
        return {**super().named_nodes(), **own, "late_join": late}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        joins, leaves = (
            {ids[node]: at_s for node, at_s in times.items() if node in ids}
            for times in (self.joins, self.leaves)
        )
        late_join = self.late_join and self.late_join.renamed_or_gone(ids)
        return super().renamed(ids)._with(joins=joins, leaves=leaves, late_join=late_join)

    def simpler(self) -> Iterator[Self]:
        for key, times in (("joins", self.joins), ("leaves", self.leaves)):
            for gone in times:
                yield self._with(**{key: {n: at_s for n, at_s in times.items() if n != gone}})
        if self.late_join:
            yield self._with(late_join=None)
        if self.follower_lag:
            yield self._with(follower_lag=0.0)
        if self.reactions:
            yield self._with(reactions=0.0)
        yield from super().simpler()


def founders(scenario: Scenario) -> frozenset[int]:
    return frozenset(scenario.nodes).difference(scenario.workload.joins)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float, model: Model) -> DynamicWorkload:
    """Joins and leaves fall among the multicasts, and often into each other's view changes."""
    keys = varied(choices, nodes, pause_s, model)
    keys["replies"] = choices.pick([0.0, 0.0, 0.0, 0.5])
    pause_s = min(pause_s, _LONGEST_PAUSE_S)

    def times(count: int) -> dict[int, float]:
        latest_s = pause_s * choices.pick([2, 8, 20])
        chosen = choices.sample(nodes, min(count, len(nodes) - 1))
        return {node: round(choices.seconds((0, latest_s)), 6) for node in chosen}

    if len(nodes) > 2 and choices.chance(0.1):
        keys |= _short_visit(choices, nodes, pause_s)
    else:
        keys["joins"] = times(choices.pick([0, 0, 0, 1, 1, 1, 2, len(nodes)]))
        keys["leaves"] = times(choices.pick([0, 0, 0, 1, 1, 2]))
    return DynamicWorkload.model_construct(
        **keys,
        follower_lag=round(pause_s * choices.pick([0, 60, 60]), 6),
        detection=(0.0, round(pause_s * choices.pick([0.1, 1, 1, 4, 12]), 6)),
        reactions=choices.pick([0.0, 0.3, 0.7]),
    )


def _short_visit(choices: Stream, nodes: Sequence[int], pause_s: float) -> dict[str, Any]:
    """A node joins and leaves. The coordinator leaves too, before the next one hears of either."""
    first, second, *others = sorted(nodes)
    guest = choices.pick(others)
    return {
        "joins": {guest: 0.0},
        "leaves": {guest: 0.0, first: round(25 * pause_s, 6)},
        "late_join": LateJoin.model_construct(node=guest, to=second, delay=round(50 * pause_s, 6)),
    }


def smallest(nodes: Sequence[int]) -> Iterator[DynamicWorkload]:
    plain = DynamicWorkload.model_construct(
        multicasts=(1, 1), senders=(nodes[0],), replies=0.0, reactions=0.0
    )
    yield plain
    for key in ("joins", "leaves") if len(nodes) > 1 else ():
        yield plain.model_copy(update={key: {nodes[-1]: 0.0}})
