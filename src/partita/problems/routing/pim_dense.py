"""PIM in dense mode: a packet is flooded by the reverse path, and routers prune it back."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import ClassVar, NamedTuple

from partita.kit import Finding, Span
from partita.kit.topology import Link
from partita.problems.routing import checks, evidence, problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import Flow, Hop, Steady, Traffic
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.pim_dense_pb2 import DESCRIPTOR, Assert, Graft, GraftAck, Prune

PRUNE_HOLD, ASSERT_TIME, GRAFT_RETRY, OVERRIDE = 210, 180, 3, 2.5
"""The timers of RFC 3973, in the protocol's seconds."""


class PimDense(Protocol):
    service = DESCRIPTOR.services_by_name["PimDense"]
    warm_ups = 2
    """The first may only settle an Assert, and the second then shows who has to prune."""
    lifetime = PRUNE_HOLD
    drawn_messages: ClassVar[Mapping[str, str]] = {
        "Prune": "pruned",
        "Graft": "grafted",
        "Join": "grafted",
    }

    @property
    def _pending_s(self) -> float:
        """How long a Prune on a LAN waits for a Join that overrides it."""
        return OVERRIDE * self.second_s + 2 * self.hop_s

    def join_s(self, network: NetworkState) -> float:
        """Allows that on each LAN a Graft may first go to a router that has lost an Assert."""
        return self.flight_s(network) + 3 * self.hop_s * min(network.depth, network.transit_lans)

    def recovery_s(self, network: NetworkState) -> float:
        return self.join_s(network) + 2 * self.hop_s + GRAFT_RETRY * self.second_s

    def warm_up_s(self, network: NetworkState, source: int) -> float:
        """Returns the time down the longest branch, for one more Assert, and for Prunes back."""
        on_lan_s = self._pending_s + 2 * self.hop_s

        def link_s(link: Link) -> float:
            return 2 * self.hop_s + (on_lan_s if network.is_transit_lan(link) else 0.0)

        branch_s = max(network.path_costs(source, link_s).values())
        return branch_s + 4 * self.hop_s + (on_lan_s if network.transit_lans else 0.0)

    def stale_s(self) -> float:
        return PRUNE_HOLD * self.second_s + self._pending_s

    def refloods(
        self, traffic: Traffic, network_at: Callable[[float], NetworkState]
    ) -> Iterator[tuple[Flow, Span]]:
        early_s = ASSERT_TIME * self.second_s - self.hop_s
        late_s = self.stale_s() + 2 * self.hop_s
        for flow, hops in traffic.by_flow(Prune, Assert).items():
            yield from ((flow, (hop.time + early_s, hop.time + late_s)) for hop in hops)


class PimDenseWorkload(RoutingWorkload):
    protocol = PimDense


def _between(hops: list[Hop], since_s: float, until_s: float) -> list[Hop]:
    """Returns those of some hops, which are in order, that were sent in that time."""
    index_of = partial(bisect_left, hops, key=lambda hop: hop.time)
    return hops[index_of(since_s) : index_of(until_s)]


class _Omission(NamedTuple):
    """A router accepted a packet at this event, and did not forward it on a link with routers."""

    at: int
    time: float
    node: int
    link: Link


def _omissions(steady: Steady) -> Iterator[_Omission]:
    packet, network = steady.packet, steady.network
    used = {(hop.node, hop.link) for hop in packet.hops}
    for node, upstream in network.parents(packet.source).items():
        if not network.is_router(node):
            continue
        toward_source, at, time_s = "", packet.at, packet.time
        if upstream:
            toward_source = network.link_between(node, min(upstream)).name
            came = [
                each for each in packet.arrivals.get(node, ()) if each.hop.link == toward_source
            ]
            if not came:
                continue
            at, time_s, _ = came[0]
        for name, link in network.links[node].items():
            unused = name != toward_source and (node, name) not in used
            if unused and len(network.routers_on(link)) > 1:
                yield _Omission(at, time_s, node, link)


@rule("flooding", at_end=True)
def flooding(run: Run) -> Results:
    """A router forwards a steady packet on each other link with a router, unless a Prune or an
    Assert holds there. Both expire, and on a LAN a Prune first waits for a Join."""
    second_s, hop_s = run.protocol.second_s, run.protocol.hop_s
    prunes = defaultdict[tuple[Flow, str, int], list[Hop]](list)
    asserts = defaultdict[tuple[Flow, str], list[Hop]](list)
    for hop, prune in run.traffic.messages(Prune):
        prunes[(prune.source, prune.group), hop.link, prune.upstream].append(hop)
    for hop, claim in run.traffic.messages(Assert):
        asserts[(claim.source, claim.group), hop.link].append(hop)
    pending_s = OVERRIDE * second_s
    slack_s = pending_s + 4 * hop_s
    for steady in run.steady:
        flow = steady.packet.flow
        for at, time_s, node, link in _omissions(steady):
            until_s = time_s + hop_s
            since_s = time_s - ASSERT_TIME * second_s - slack_s
            claims = _between(asserts[flow, link.name], since_s, until_s)
            if any(claim.node != node for claim in claims):
                continue
            its_prunes = prunes[flow, link.name, node]
            if held := _between(its_prunes, time_s - PRUNE_HOLD * second_s - slack_s, until_s):
                agreed = {node, *(hop.node for hop in held)}
                first = held[0]
                all_agreed = agreed.issuperset(steady.network.routers_on(link))
                if all_agreed or first.time + pending_s <= time_s:
                    continue
                why = f"the other routers still had time to override node {first.node}'s Prune"
                events: tuple[int, ...] = (first.at, at)
            elif expired := _between(its_prunes, 0, until_s):
                last = expired[-1]
                why = f"node {last.node}'s Prune, {time_s - last.time:.1f}s old, had expired"
                events = (last.at, at)
            else:
                why = "no router there had pruned it or sent an Assert"
                events = (at,)
            text = f"node {node} did not forward {steady.packet} on {link}, though {why}"
            yield Finding(text, events)
    yield evidence.any_steady(run)


@rule("graft-ack", at_end=True)
def graft_ack(run: Run) -> Results:
    """Every Graft gets a GraftAck."""
    history, hop_s = run.history, run.protocol.hop_s
    unused_acks = Counter(
        (hop.node, to, ack.source, ack.group)
        for hop, ack in run.traffic.messages(GraftAck)
        for to in hop.to
    )
    arrivals = {(each.sent.at, each.node): each for each in history.deliveries(Graft)}
    ended_idle = history.end and history.end.idle
    for hop, graft in run.traffic.messages(Graft):
        node = hop.to[0]
        came = arrivals.get((hop.at, node))
        if len(hop.to) > 1 or not came:
            continue
        key = node, hop.node, graft.source, graft.group
        if unused_acks[key]:
            unused_acks[key] -= 1
            continue
        still = run.timeline.recovering.over_at(came.time + hop_s) < came.time
        had_time = ended_idle or came.time < history.events[-1].time - 2 * hop_s
        if still and had_time and run.protocol.intact.is_router(node):
            yield Finding(
                f"node {node} never sent a GraftAck for node {hop.node}'s Graft of source "
                f"{graft.source} and group {graft.group}",
                (came.at,),
            )
    yield evidence.sent(run, "Graft")


@rule("quiescence", from_boot=True)
def quiescence(run: Run) -> Results:
    """No Prune, Graft or Assert of a flow is sent while a settled packet is under way."""
    sent = run.traffic.by_flow(Prune, Graft, Assert)
    for steady in run.steady:
        if not steady.cost_judged:
            continue
        packet = steady.packet
        landed_s = packet.time + run.protocol.flight_s(steady.network)
        for hop in _between(sent.get(packet.flow, []), packet.time, landed_s):
            yield Finding(
                f"node {hop.node} sent another {hop.send.type} while {packet} was under way, "
                "though the tree had had time to settle",
                (packet.at, hop.at),
            )
    yield evidence.any_cost_judged(run)


ALGORITHM = problem.algorithm(
    __file__,
    PimDenseWorkload,
    title="PIM in dense mode: flood and prune",
    cost="per packet, the links of the pruned tree",
    properties=(
        *checks.properties(
            PimDense,
            "the links of a shortest-path tree from its source to the members",
            checks.reverse_path,
        ),
        flooding,
        graft_ack,
        quiescence,
    ),
    search=replace(
        problem.SEARCH,
        params=({}, {}, {"second": 0.2}),
        runs={"calm": 200, "reordered": 500, "cuts": 300},
        alike_ids=True,
    ),
)
