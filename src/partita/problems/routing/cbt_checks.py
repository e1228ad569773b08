"""The rules of RFC 2189 that delivery and cost alone do not show."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from partita.kit import Finding, History, Property
from partita.problems.routing import evidence
from partita.problems.routing.cases import Docket
from partita.problems.routing.checks import judged
from partita.problems.routing.evidence import Evidence
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.shared_tree import (
    Heard,
    has_had_members,
    heard,
    last_before,
    on_tree,
    root_of,
    tree_hops,
    wrapped_hops,
)
from partita.problems.routing.trips import Hop, control, ledger
from partita.v1.routing.cbt_pb2 import EchoReply, EchoRequest, JoinAck, JoinRequest, Quit

JOIN_RETRY, ECHO_INTERVAL, GROUP_EXPIRY = 5, 60, 90
"""In the protocol's seconds."""


def _rash_acks(history: History, found: Docket) -> Iterator[Finding]:
    core = root_of(found.timeline.world_at(0))
    steps: list[tuple[Heard | Hop, JoinRequest | JoinAck | Quit]] = [
        *heard(history, found, JoinRequest),
        *heard(history, found, JoinAck),
        *control(history, JoinAck),
        *control(history, Quit),
    ]
    askers: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    parents: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    for step, message in sorted(steps, key=lambda pair: pair[0].at):
        key = step.node, message.group
        if isinstance(step, Heard):
            (parents if isinstance(message, JoinAck) else askers)[key].add(step.sender)
        elif isinstance(message, Quit):
            parents[key].difference_update(step.to)
        elif askers[key].isdisjoint(step.to):
            yield Finding(
                f"node {step.node} sent node {step.to[0]} a JoinAck for group {message.group}, "
                "but had no JoinRequest from it",
                (step.at,),
            )
        elif step.node != core and not parents[key]:
            yield Finding(
                f"node {step.node} sent node {step.to[0]} a JoinAck for group {message.group} "
                "while it was not on the tree itself. It must first get a JoinAck of its own",
                (step.at,),
            )


def _unacknowledged(history: History, found: Docket) -> Iterator[Finding]:
    yield from _rash_acks(history, found)
    since: dict[tuple[int, str, int], float] = {}
    acks: list[tuple[Heard | Hop, JoinAck]] = [
        *control(history, JoinAck),
        *heard(history, found, JoinAck),
    ]
    for ack, message in acks:
        key = ack.node, ack.link, message.group
        since[key] = min(ack.at, since.get(key, inf))
    for trip in ledger(history).trips.values():
        for hop in tree_hops(found.timeline.world_at(0), trip):
            joined = since.get((hop.node, hop.link, trip.group), inf) < hop.at
            if not (joined or has_had_members(found, hop, trip.group)):
                yield Finding(
                    f"node {hop.node} sent {trip} to node {hop.to[0]}, though that link has no "
                    "member host, and it had neither sent nor got a JoinAck for the group there",
                    (hop.at,),
                )


def _one_way(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        trip, world = case.trip, case.world
        if trip.source not in world.distances(root_of(world)):
            continue
        for hop in wrapped_hops(trip)[:1]:
            if trip.source in case.audience or hop.node in on_tree(case):
                yield Finding(
                    f"node {hop.node} sent {trip} in a Tunnel, though it was on the group's tree. "
                    "From there a packet spreads both ways, with no detour to the core",
                    (trip.at, hop.at),
                )


def _began_on_tree(history: History, found: Docket) -> bool:
    return any(
        tree_hops(case.world, case.trip) and not wrapped_hops(case.trip) for case in found.cases
    )


def _old_branches(history: History, found: Docket) -> Iterator[tuple[int, int, Heard, Hop, float]]:
    """Each router and group that a steady packet shows on the tree after its JoinAck has expired,
    with that JoinAck, the hop that shows it, and the time since which it needs an EchoReply."""
    acks: defaultdict[tuple[int, int], list[Heard]] = defaultdict(list)
    for came, ack in heard(history, found, JoinAck):
        acks[came.node, ack.group].append(came)
    expiry_s = GROUP_EXPIRY * found.protocol.second_s + 4 * found.protocol.hop_s
    for case in found.cases:
        group, since_s = case.trip.group, case.trip.time - expiry_s
        for node, hop in on_tree(case).items():
            joined = last_before(acks[node, group], hop.at)
            if joined and joined.time < since_s:
                yield node, group, joined, hop, since_s


def _outlasted_expiry(history: History, found: Docket) -> bool:
    return any(_old_branches(history, found))


def _unconfirmed(history: History, found: Docket) -> Iterator[Finding]:
    replies: defaultdict[tuple[int, int], list[Heard]] = defaultdict(list)
    requests: defaultdict[int, list[Hop]] = defaultdict(list)
    for hop, _ in control(history, EchoRequest):
        requests[hop.node].append(hop)
    for came, reply in heard(history, found, EchoReply):
        for group in reply.groups:
            replies[came.node, group].append(came)
    for node, group, joined, hop, since_s in _old_branches(history, found):
        asked = last_before(requests[node], hop.at)
        answer = last_before(replies[node, group], hop.at)
        if not asked or asked.time < since_s:
            why = f"it had sent no EchoRequest, of which one is due every {ECHO_INTERVAL}"
        elif not answer or answer.time < since_s:
            why = f"no EchoReply from node {asked.to[0]} had named the group"
        else:
            continue
        yield Finding(
            f"node {node} was still on the tree of group {group}, though for more than "
            f"{GROUP_EXPIRY} of the protocol's seconds {why}",
            (joined.at, hop.at),
        )


def properties(kind: type[Protocol]) -> list[Property]:
    return [
        judged(
            kind,
            "acknowledged-joins",
            "A JoinAck answers a JoinRequest, and comes from the core or from a router that has "
            "had its own and has not quit since. A router sends a Packet only on a link with a "
            "member host, or where it has sent or got a JoinAck.",
            _unacknowledged,
            evidence.sent("JoinAck"),
        ),
        judged(
            kind,
            "two-way",
            "A steady packet whose first router is on the tree is not tunnelled.",
            _one_way,
            Evidence(_began_on_tree, "no steady packet began on its tree"),
        ),
        judged(
            kind,
            "keepalive",
            f"In the last {GROUP_EXPIRY} s, each router on the tree has got its JoinAck, or has "
            "sent an EchoRequest and got an EchoReply that names the group.",
            _unconfirmed,
            Evidence(
                _outlasted_expiry, f"no router was seen on a tree {GROUP_EXPIRY} s after it joined"
            ),
        ),
    ]
