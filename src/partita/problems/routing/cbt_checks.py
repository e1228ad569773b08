"""The rules of RFC 2189 that delivery and cost alone do not show."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import Any, NamedTuple

from partita.kit import Delivered, Finding, in_order
from partita.problems.routing import evidence
from partita.problems.routing.rules import Evidence
from partita.problems.routing.run import Run, rule
from partita.problems.routing.shared_tree import (
    heard,
    last_before,
    leads_to_member,
    on_tree,
    root_of,
    tree_hops,
    wrapped_hops,
)
from partita.problems.routing.traffic import Hop
from partita.v1.routing.cbt_pb2 import EchoReply, EchoRequest, JoinAck, JoinRequest, Quit

JOIN_RETRY, ECHO_INTERVAL, GROUP_EXPIRY = 5, 60, 90
"""In the protocol's seconds."""


@rule("acknowledged-joins", evidence.sent("JoinAck"), from_boot=True)
def acknowledged_joins(run: Run) -> Iterator[Finding]:
    """A JoinAck answers a JoinRequest, and comes from the core or from a router that has had its
    own and has not quit since. A router sends a Packet only on a link with a member host, or where
    it has sent or got a JoinAck."""
    yield from _premature_acks(run)
    acks = [(hop.at, hop.node, hop.link, ack.group) for hop, ack in run.traffic.messages(JoinAck)]
    acks += [(came.at, came.node, link, came.message.group) for came, link in heard(run, JoinAck)]
    first_ack_at: dict[tuple[int, str, int], int] = {}
    for at, node, link, group in sorted(acks):
        first_ack_at.setdefault((node, link, group), at)
    for packet in run.traffic.packets.values():
        for hop in tree_hops(run.protocol.intact, packet):
            joined = first_ack_at.get((hop.node, hop.link, packet.group), inf) < hop.at
            if not (joined or leads_to_member(run, hop, packet.group)):
                yield Finding(
                    f"node {hop.node} sent {packet} to node {hop.to[0]}, though that link has no "
                    "member host, and it had neither sent nor got a JoinAck for the group there",
                    (hop.at,),
                )


def _premature_acks(run: Run) -> Iterator[Finding]:
    """Finds JoinAcks that nobody asked for, or whose sender was not on the tree itself."""
    core = root_of(run.protocol.intact)
    events: list[Delivered[Any] | Hop] = in_order(
        [came for came, _ in heard(run, JoinRequest)],
        [came for came, _ in heard(run, JoinAck)],
        run.traffic.hops(JoinAck, Quit),
    )
    # Both by node and group.
    askers = defaultdict[tuple[int, int], set[int]](set)
    parents = defaultdict[tuple[int, int], set[int]](set)
    for event in events:
        if isinstance(event, Delivered):
            senders = parents if isinstance(event.message, JoinAck) else askers
            senders[event.node, event.message.group].add(event.sender)
            continue
        group = run.traffic.message_of(event).group
        acked = f"node {event.node} sent node {event.to[0]} a JoinAck for group {group}"
        if event.send.type == "Quit":
            parents[event.node, group].difference_update(event.to)
        elif askers[event.node, group].isdisjoint(event.to):
            yield Finding(f"{acked}, but had no JoinRequest from it", (event.at,))
        elif event.node != core and not parents[event.node, group]:
            yield Finding(
                f"{acked} while it was not on the tree itself. It must first get a JoinAck of its "
                "own",
                (event.at,),
            )


def _any_began_on_tree(run: Run) -> bool:
    return any(
        tree_hops(steady.network, steady.packet) and not wrapped_hops(steady.packet)
        for steady in run.steady
    )


@rule("two-way", Evidence(_any_began_on_tree, "no steady packet began on its tree"))
def two_way(run: Run) -> Iterator[Finding]:
    """A steady packet whose first router is on the tree is not tunnelled."""
    for steady in run.steady:
        packet, network = steady.packet, steady.network
        tunnelled = wrapped_hops(packet)
        if not tunnelled or packet.source not in network.distances(root_of(network)):
            continue
        first = tunnelled[0]
        if packet.source in steady.receivers or first.node in on_tree(steady):
            yield Finding(
                f"node {first.node} sent {packet} in a Tunnel, though it was on the group's tree. "
                "From there a packet spreads both ways, with no detour to the core",
                (packet.at, first.at),
            )


class _OldBranch(NamedTuple):
    """A steady packet showed a router on a group's tree after its JoinAck had expired."""

    node: int
    group: int
    acked_at: int
    shown_at: int
    since_s: float
    """It needs an EchoRequest and an EchoReply from this time on."""


def _old_branches(run: Run) -> Iterator[_OldBranch]:
    acks = defaultdict[tuple[int, int], list[Delivered[JoinAck]]](list)
    for came, _ in heard(run, JoinAck):
        acks[came.node, came.message.group].append(came)
    expiry_s = GROUP_EXPIRY * run.protocol.second_s + 4 * run.protocol.hop_s
    for steady in run.steady:
        group, since_s = steady.packet.group, steady.packet.time - expiry_s
        for node, hop in on_tree(steady).items():
            ack = last_before(acks[node, group], hop.at)
            if ack and ack.time < since_s:
                yield _OldBranch(node, group, ack.at, hop.at, since_s)


_ANY_OLD_BRANCH = Evidence[Run](
    lambda run: any(_old_branches(run)),
    f"no router was seen on a tree {GROUP_EXPIRY} s after it joined",
)


@rule("keepalive", _ANY_OLD_BRANCH, from_boot=True)
def keepalive(run: Run) -> Iterator[Finding]:
    """In the last 90 s, each router on the tree has got its JoinAck, or has sent an EchoRequest and
    got an EchoReply that names the group."""
    requests = defaultdict[int, list[Hop]](list)
    replies = defaultdict[tuple[int, int], list[Delivered[EchoReply]]](list)
    for hop in run.traffic.hops(EchoRequest):
        requests[hop.node].append(hop)
    for came, _ in heard(run, EchoReply):
        for group in came.message.groups:
            replies[came.node, group].append(came)
    for node, group, acked_at, shown_at, since_s in _old_branches(run):
        asked = last_before(requests[node], shown_at)
        answer = last_before(replies[node, group], shown_at)
        if not asked or asked.time < since_s:
            why = f"it had sent no EchoRequest, of which one is due every {ECHO_INTERVAL}"
        elif not answer or answer.time < since_s:
            why = f"no EchoReply from node {asked.to[0]} had named the group"
        else:
            continue
        yield Finding(
            f"node {node} was still on the tree of group {group}, though for more than "
            f"{GROUP_EXPIRY} of the protocol's seconds {why}",
            (acked_at, shown_at),
        )
