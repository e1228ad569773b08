"""The keys that a scenario may have under `workload` if the group's members change."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import model_validator

from partita.kit import Duration, DurationSpan, Fixed, KeyProblem, NodeId, Rate, Scenario, Settings
from partita.problems.multicast.settings import MulticastSettings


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


class DynamicSettings(MulticastSettings):
    """Adds joins, leaves and a failure detector to the multicasts."""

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


def founders(scenario: Scenario) -> frozenset[int]:
    """Returns the members of the first view."""
    return frozenset(scenario.nodes).difference(scenario.workload.joins)
