"""Hosts that join and leave, at the pace of the protocol's timers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import Field

from partita.kit import Client, Duration, NodeDown, Settings, Stream
from partita.kit.topology import HOST
from partita.problems.igmp.run import ROUTING
from partita.problems.routing.unicast import sleep_until
from partita.problems.routing.watch import watch
from partita.problems.routing.workload import REAL_PAUSE_S, Change, group_of
from partita.problems.routing.world import Outages
from partita.v1.igmp.igmp_pb2 import GroupRequest

_WATCH = 400
_LEAVING_SHARE = 0.7
_WAITS = (0, 0.3, 1.5, 4, 25, 25, 60, 128, 150, 300)
"""Within a group query, within a response time, between queries, and beyond every timer."""


class Workload(Settings):
    changes: Annotated[tuple[Change, ...], Field(max_length=1_000)] | None = None
    """In order. Each has any keys of `{wait: 2s, leave: [5], join: [4], group: 1}`, and a router
    named there is passed over. By default all hosts join, and then leave one by one."""
    watch: Duration | None = None
    """How long the timers run on after the last change or fault, unless the scenario has a
    duration. By default, 400 of the protocol's seconds."""

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"changes": [n for each in self.changes or () for n in (*each.join, *each.leave)]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        changes = self.changes and tuple(each.renamed(ids) for each in self.changes)
        return self.model_copy(update={"changes": changes})

    def simpler(self) -> Iterator[Self]:
        changes = self.changes or ()
        for index in reversed(range(len(changes))):
            yield self.model_copy(update={"changes": changes[:index] + changes[index + 1 :]})
        if self.watch:
            yield self.model_copy(update={"watch": float(self.watch // 2)})


async def play(client: Client, settings: Workload) -> None:
    hosts = Outages(client.scenario, ROUTING).world.with_role(HOST)
    second_s, changes = client.scenario.params["second"], settings.changes
    if changes is None:
        span_s = 150 * second_s
        if client.is_load and client.scenario.duration_s:  # So that it sees the last one leave.
            span_s = min(span_s, _LEAVING_SHARE * client.scenario.duration_s)
        wait_s = span_s / max(1, len(hosts))
        leaves = (Change.model_construct(wait=wait_s, leave=(host,)) for host in hosts)
        changes = (Change.model_construct(join=tuple(hosts)), *leaves)

    async def move(host: int, change: Change) -> None:
        for rpc, nodes in (("Leave", change.leave), ("Join", change.join)):
            if host in nodes:
                with suppress(NodeDown):
                    await client.call(host, rpc, GroupRequest(group=group_of(client, change.group)))

    for change in changes:
        await sleep_until(client, client.now() + change.wait)
        if client.time_is_up:
            return
        await client.together(move(h, change) for h in hosts if h in change.join + change.leave)
    await watch(client, _WATCH * second_s if settings.watch is None else settings.watch)


def vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """The hosts of a searched network are among its last nodes."""
    hosts, patient = nodes[len(nodes) // 3 :], pause_s > REAL_PAUSE_S
    members, changes = dict[int, set[int]](), list[Change]()
    for _ in range(choices.between(1, 6)):
        inside = members.setdefault(group := choices.pick([1, 1, 1, 2]), set())
        count = choices.pick([1, 2, len(hosts)])
        movers = choices.sample(hosts, min(len(hosts), count))
        if inside and choices.chance(0.5):
            movers = choices.sample(sorted(inside), min(len(inside), count))
        leave = tuple(host for host in movers if host in inside or choices.chance(0.1))
        join = tuple(host for host in movers if host not in inside or choices.chance(0.1))
        members[group] = inside.difference(leave).union(join)
        wait_s = round(params["second"] * choices.pick(_WAITS if patient else _WAITS[:4]), 3)
        changes.append(Change.model_construct(wait=wait_s, leave=leave, join=join, group=group))
    seconds = choices.pick([15, 280, 280, 400, 800]) if patient else 3
    return Workload.model_construct(
        changes=tuple(changes), watch=round(seconds * params["second"], 3)
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    last = (nodes[-1],)
    changes = (Change.model_construct(join=last), Change.model_construct(leave=last))
    yield Workload.model_construct(changes=changes, watch=0.0)
