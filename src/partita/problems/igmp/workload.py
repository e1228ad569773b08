"""The clients of IGMP: hosts that join and leave, at the pace of the protocol's timers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from partita.kit import Client, Duration, Field, Stream, Workload
from partita.kit.topology import HOST
from partita.problems.igmp.run import ROUTING
from partita.problems.routing.network import intact_network
from partita.problems.routing.settings import Change, group_of
from partita.problems.routing.waiting import REAL_PAUSE_S, let_timers_run, sleep_until
from partita.v1.igmp.igmp_pb2 import GroupRequest

_WATCH, _ALL_LEAVE_WITHIN = 400, 150
"""In the protocol's seconds."""
_LEAVING_SHARE = 0.7
"""Of a load's duration."""
_WAITS = (0, 0.3, 1.5, 4, 25, 25, 60, 128, 150, 300)
"""Within a group query, within a response time, between queries, and beyond every timer."""


class MembershipWorkload(Workload):
    """Hosts join and leave groups, and then the timers run on."""

    smallest_in_words = "the last node joins a group and leaves it"

    changes: Annotated[tuple[Change, ...], Field(max_length=1_000)] | None = None
    """In order. Each has any keys of `{wait: 2s, leave: [5], join: [4], group: 1}`, and a router
    named there is passed over. By default all hosts join, and then leave one by one."""
    watch: Duration | None = None
    """How long the timers run on after the last change or fault, unless the scenario has a
    duration. By default, 400 of the protocol's seconds."""

    async def run(self, client: Client) -> None:
        hosts = intact_network(client.scenario, ROUTING).with_role(HOST)
        for change in _default_changes(client, hosts) if self.changes is None else self.changes:
            await sleep_until(client, client.now() + change.wait)
            if client.time_is_up:
                return
            movers = [host for host in hosts if host in change.join + change.leave]
            await client.together(_move(client, host, change) for host in movers)
        default_s = _WATCH * client.scenario.params["second"]
        await let_timers_run(client, default_s if self.watch is None else self.watch)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        hosts = nodes[len(nodes) // 3 :]  # The hosts of a searched network are among these.
        patient = pause_s > REAL_PAUSE_S
        members: dict[int, set[int]] = {}
        changes = []
        for _ in range(choices.between(1, 6)):
            group = choices.pick([1, 1, 1, 2])
            inside = members.get(group, set())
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
        return cls.model_construct(
            changes=tuple(changes), watch=round(seconds * params["second"], 3)
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        last = (nodes[-1],)
        changes = (Change.model_construct(join=last), Change.model_construct(leave=last))
        yield cls.model_construct(changes=changes, watch=0.0)

    def simpler(self) -> Iterator[Self]:
        yield from super().simpler()
        if self.watch:
            yield self.but(watch=float(self.watch // 2))


def _default_changes(client: Client, hosts: list[int]) -> tuple[Change, ...]:
    """Returns the changes by which all hosts join, and then leave one by one."""
    span_s = _ALL_LEAVE_WITHIN * client.scenario.params["second"]
    if client.is_load and client.scenario.duration_s:  # So that it sees the last one leave.
        span_s = min(span_s, _LEAVING_SHARE * client.scenario.duration_s)
    wait_s = span_s / max(1, len(hosts))
    leaves = (Change.model_construct(wait=wait_s, leave=(host,)) for host in hosts)
    return Change.model_construct(join=tuple(hosts)), *leaves


async def _move(client: Client, host: int, change: Change) -> None:
    for rpc in change.rpcs_at(host):
        await client.call_if_up(host, rpc, GroupRequest(group=group_of(client, change.group)))
