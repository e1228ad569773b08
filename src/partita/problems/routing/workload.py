"""What a scenario may say of the clients, and how a search varies it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from partita.kit import Client, Duration, DurationSpan, KeyProblem, NodeIds, Rate, Settings, Stream

_MAX_GROUPS = 100
REAL_PAUSE_S = 0.01
"""A search in real time has no longer pause, and cannot afford to see timers run out."""


def _left(nodes: tuple[int, ...] | None, ids: Mapping[int, int]) -> tuple[int, ...]:
    return tuple(ids[node] for node in nodes or () if node in ids)


def group_of(client: Client, number: int) -> int:
    """On a cluster that stays up, each load has groups that earlier ones have not joined."""
    return (client.first_number // _MAX_GROUPS) % 2**31 + number


class Change(Settings):
    wait: Duration = 0.0
    """Silence before it, in which soft state may expire."""
    leave: NodeIds = ()
    join: NodeIds = ()
    group: Annotated[int, Field(ge=1, le=2**32 - 1)] = 1

    def renamed(self, ids: Mapping[int, int]) -> Self:
        return self.model_copy(
            update={"join": _left(self.join, ids), "leave": _left(self.leave, ids)}
        )


class Workload(Settings):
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

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        changed = [node for each in self.changes or () for node in (*each.join, *each.leave)]
        return {"members": self.members or (), "senders": self.senders or (), "changes": changed}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        changes = self.changes and tuple(each.renamed(ids) for each in self.changes)
        members = self.members and _left(self.members, ids)
        senders = _left(self.senders, ids) or None
        return self._but(members=members, senders=senders, changes=changes)

    def simpler(self) -> Iterator[Self]:
        changes = self.changes or ()
        for index in reversed(range(len(changes))):
            yield self._but(changes=changes[:index] + changes[index + 1 :])
        if self.groups > 1:
            yield self._but(groups=1, changes=tuple(each for each in changes if each.group == 1))
        for key, least in (("senders", 1), ("members", 0)):
            nodes = getattr(self, key) or ()
            for gone in nodes if len(nodes) > least else ():
                yield self._but(**{key: tuple(node for node in nodes if node != gone)})
        if self.overlap:
            yield self._but(overlap=False)
        if self.packets > 1:
            yield self._but(packets=self.packets // 2)

    def _but(self, **keys: Any) -> Self:
        return self.model_copy(update=keys)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float, lifetime_s: float = 0) -> Workload:
    """Sparse and dense groups that change. Some silences outlast `lifetime_s`, and some almost."""
    groups, patient = choices.pick([1, 1, 1, 2]), pause_s > REAL_PAUSE_S
    members = choices.sample(nodes, choices.pick([0, 1, 1, 2, len(nodes) // 2, len(nodes) - 1]))
    inside, changes, overlap = set(members), [], choices.chance(0.4)
    for _ in range(choices.between(1, 3) if patient else choices.between(0, 2)):
        movers = choices.sample(nodes, min(len(nodes), choices.pick([1, 1, 2])))
        if inside and choices.chance(0.3):
            movers = [choices.pick(sorted(inside))]
        group = choices.between(1, groups)
        leave = tuple(node for node in movers if node in inside or group > 1)
        join = tuple(node for node in movers if node not in leave or choices.chance(0.15 * group))
        if group == 1:
            inside = inside.difference(leave).union(join)
        wait_s = lifetime_s * choices.pick([0, 0, 0.4, 0.7, 1.15, 1.15, 2.4]) if patient else 0
        changes.append(
            Change.model_construct(wait=round(wait_s, 3), leave=leave, join=join, group=group)
        )
    return Workload.model_construct(
        members=tuple(members),
        senders=tuple(choices.sample(nodes, min(len(nodes), choices.pick([1, 1, 2])))),
        groups=groups,
        changes=tuple(changes),
        packets=choices.pick([2, 3] if overlap else [1, 1, 2]),
        interval=choices.pick([0.0, 0.01, 0.04, 0.04]),
        overlap=overlap,
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload.model_construct(members=(nodes[-1],), senders=(nodes[0],), changes=(), packets=1)
