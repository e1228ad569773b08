"""The rules of RFC 3973 that the tree alone does not show."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from partita.kit import Finding, History, Property
from partita.kit.topology import Link
from partita.kit.trace import Deliver
from partita.problems.routing import evidence
from partita.problems.routing.cases import Case, Docket
from partita.problems.routing.checks import judged
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.trips import Flow, Hop, by_flow, control
from partita.v1.routing.pim_dense_pb2 import Assert, Graft, GraftAck, Prune

PRUNE_HOLD, ASSERT_TIME, GRAFT_RETRY, OVERRIDE = 210, 180, 3, 2.5
"""In the protocol's seconds."""


def _between(hops: list[Hop], since_s: float, until_s: float) -> list[Hop]:
    place = partial(bisect_left, hops, key=lambda hop: hop.time)
    return hops[place(since_s) : place(until_s)]


def _duties(case: Case) -> Iterator[tuple[int, int, float, Link]]:
    """Each router that accepted the packet, where and when, with each link that it left out though
    other routers are on it."""
    trip, world = case.trip, case.world
    used = {(hop.node, hop.link) for hop in trip.hops}
    for node, ups in world.parents(trip.source).items():
        toward = world.link_between(node, min(ups)).name if ups else ""
        came = [(a.at, a.time) for a in trip.arrivals.get(node, ()) if a.hop.link == toward]
        if world.is_router(node) and (came or not ups):
            for name, link in world.links[node].items():
                if name != toward and (node, name) not in used and len(world.routers_on(link)) > 1:
                    yield node, *(came[0] if ups else (trip.at, trip.time)), link


def _unflooded(history: History, found: Docket) -> Iterator[Finding]:
    second_s, hop_s = found.protocol.second_s, found.protocol.hop_s
    prunes: defaultdict[tuple[Flow, str, int], list[Hop]] = defaultdict(list)
    asserts: defaultdict[tuple[Flow, str], list[Hop]] = defaultdict(list)
    for hop, prune in control(history, Prune):
        prunes[(prune.source, prune.group), hop.link, prune.upstream].append(hop)
    for hop, claim in control(history, Assert):
        asserts[(claim.source, claim.group), hop.link].append(hop)
    pending_s = OVERRIDE * second_s
    slack_s = pending_s + 4 * hop_s
    for case in found.cases:
        flow = case.trip.flow
        for node, at, time_s, link in _duties(case):
            until_s, all_prunes = time_s + hop_s, prunes[flow, link.name, node]
            since_s = time_s - ASSERT_TIME * second_s - slack_s
            if any(
                hop.node != node for hop in _between(asserts[flow, link.name], since_s, until_s)
            ):
                continue
            held = _between(all_prunes, time_s - PRUNE_HOLD * second_s - slack_s, until_s)
            everyone = {node, *(hop.node for hop in held)} >= set(case.world.routers_on(link))
            if held and (everyone or held[0].time + pending_s <= time_s):
                continue
            why, cause = "no router there had pruned it or sent an Assert", held[:1]
            if held:
                why = f"the other routers still had time to override node {held[0].node}'s Prune"
            elif cause := _between(all_prunes, 0, until_s)[-1:]:
                why = (
                    f"node {cause[0].node}'s Prune, {time_s - cause[0].time:.1f}s old, had expired"
                )
            yield Finding(
                f"node {node} did not forward {case.trip} on {link}, though {why}",
                (*(hop.at for hop in cause), at),
            )


def _unanswered(history: History, found: Docket) -> Iterator[Finding]:
    acks = Counter(
        (hop.node, to, ack.source, ack.group)
        for hop, ack in control(history, GraftAck)
        for to in hop.to
    )
    came = {(event.message, event.node): (at, event.time) for at, event in history.all(Deliver)}
    end_s = history.events[-1].time - 2 * found.protocol.hop_s
    for hop, graft in control(history, Graft):
        if len(hop.to) == 1 and (arrival := came.get((hop.send.message, node := hop.to[0]))):
            acks[key := (node, hop.node, graft.source, graft.group)] -= 1
            world, idle = found.timeline.world_at(arrival[1]), history.end and history.end.idle
            calm = found.timeline.network.over_at(arrival[1] + found.protocol.hop_s) < arrival[1]
            if acks[key] < 0 and calm and world.is_router(node) and (idle or arrival[1] < end_s):
                yield Finding(
                    f"node {node} never sent a GraftAck for node {hop.node}'s Graft of source "
                    f"{graft.source} and group {graft.group}",
                    (arrival[0],),
                )
            acks[key] = max(0, acks[key])


def _restless(history: History, found: Docket) -> Iterator[Finding]:
    sent = by_flow(history, Prune, Graft, Assert)
    for case in found.cases:
        trip = case.trip
        landed_s = trip.time + found.protocol.flight_s(case.world)
        for hop in _between(sent.get(trip.flow, []), trip.time, landed_s) if case.lean else ():
            yield Finding(
                f"node {hop.node} sent another {hop.send.type} while {trip} was under way, "
                "though the tree had had time to settle",
                (trip.at, hop.at),
            )


def properties(kind: type[Protocol]) -> list[Property]:
    return [
        judged(
            kind,
            "flooding",
            "A router forwards a steady packet on each other link with a router, unless a Prune "
            "or an Assert holds there. Both expire, and on a LAN a Prune first waits for a Join.",
            _unflooded,
            evidence.STEADY,
            at_end=True,
        ),
        judged(
            kind,
            "graft-ack",
            "Every Graft gets a GraftAck.",
            _unanswered,
            evidence.sent("Graft"),
            at_end=True,
        ),
        judged(
            kind,
            "quiescence",
            "No Prune, Graft or Assert of a flow is sent while a settled packet is under way.",
            _restless,
            evidence.LEAN,
        ),
    ]
