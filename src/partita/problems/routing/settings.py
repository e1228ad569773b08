"""What a scenario may say about the clients of a routing protocol."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import model_validator

from partita.kit import Client, Duration, DurationSpan, Field, KeyProblem, NodeIds, Rate, Settings

_MAX_GROUPS = 100


def group_of(client: Client, number: int) -> int:
    """Returns the id of a workload's group. Each load has groups that earlier ones did not join."""
    return (client.first_number // _MAX_GROUPS) % 2**31 + number


class Change(Settings):
    """Some nodes leave a group, and some join it."""

    wait: Duration = 0.0
    """Silence before it, in which soft state may expire."""
    leave: NodeIds = ()
    join: NodeIds = ()
    group: Annotated[int, Field(ge=1, le=2**32 - 1)] = 1

    def rpcs_at(self, node: int) -> Iterator[str]:
        """Yields the calls that the node's client makes, in order."""
        if node in self.leave:
            yield "Leave"
        if node in self.join:
            yield "Join"


class RoutingSettings(Settings):
    """Who is in which group, who sends, and how much."""

    members: NodeIds | None = None
    """Who joins group 1 at the start. Each further group has the next ones in `nodes`."""
    density: Rate = 0.5
    """Without `members`, the share of the hosts that join, or of all nodes if there is no host."""
    senders: Annotated[NodeIds, Field(min_length=1)] | None = None
    """Each sends to every group. By default the first host, or else the first node."""
    groups: Annotated[int, Field(ge=1, le=_MAX_GROUPS)] = 1
    """They are numbered from 1."""
    changes: Annotated[tuple[Change, ...], Field(max_length=1_000)] | None = None
    """Each begins another round of packets, and has any keys of `{wait: 12s, leave: [5], join: [4],
    group: 1}`. By default, one node joins and one leaves. Rounds go on until the last fault has
    been answered and the duration is over."""
    packets: Annotated[int, Field(ge=1, le=100_000)] = 3
    """From each sender to each group in a round, once the tree has had time to settle."""
    interval: Duration = 0.02
    """From one of them to the next."""
    overlap: bool = False
    """As many are sent while the tree is still changing, too."""
    convergence: DurationSpan = (0.02, 0.1)
    """From a fault to each node's Reroute."""

    @model_validator(mode="after")
    def _known_groups(self) -> Self:
        for index, change in enumerate(self.changes or ()):
            if change.group > self.groups:
                message = f"there is no group {change.group}, as `groups` is {self.groups}."
                raise KeyProblem(message, "changes", index, "group")
        return self

    def simpler(self) -> Iterator[Self]:
        if self.groups > 1:  # The other groups' changes have to go with them.
            changes = tuple(each for each in self.changes or () if each.group == 1)
            yield self.but(groups=1, changes=changes)
        yield from super().simpler()
