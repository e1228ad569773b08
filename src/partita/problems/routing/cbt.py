"""Core based trees: each group has one tree, rooted at the core, that packets take both ways."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from math import inf
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple

from partita.kit import Delivered, Finding, group_by, in_order, kept_if, last_before
from partita.kit.topology import Routing
from partita.problems.routing import checks, evidence, problem
from partita.problems.routing.network import NetworkState
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.shared_tree import (
    SEARCH,
    SharedTree,
    heard,
    is_bare,
    leads_to_member,
    link_of,
    on_tree,
    tree_hops,
    wrapped_hops,
)
from partita.problems.routing.traffic import Hop, Steady
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.cbt_pb2 import (
    DESCRIPTOR,
    EchoReply,
    EchoRequest,
    JoinAck,
    JoinRequest,
    Quit,
)

JOIN_RETRY, ECHO_INTERVAL, GROUP_EXPIRY = 5, 60, 90
"""The timers of RFC 2189, in the protocol's seconds."""


class Cbt(SharedTree):
    service = DESCRIPTOR.services_by_name["Cbt"]
    routing = Routing(special=("core",))
    root_name = "the core"
    wrapped_legend = "tunnel"
    lifetime = GROUP_EXPIRY
    drawn_messages: ClassVar[Mapping[str, str]] = {
        "JoinRequest": "asked",
        "JoinAck": "acknowledged",
        "Quit": "quit",
        "Flush": "flushed",
    }

    def join_s(self, network: NetworkState) -> float:
        """Returns the time up to the core, and back."""
        return 2 * self.crossing_s(network)

    def recovery_s(self, network: NetworkState) -> float:
        """Returns the time for a Flush to go down, and for a JoinRequest that may be sent twice."""
        return self.crossing_s(network) + self.join_s(network) + JOIN_RETRY * self.second_s

    def tree_waste(self, steady: Steady) -> Finding | None:
        hops = filter(is_bare, steady.packet.hops)
        return off_tree(steady.network, steady.network.root, hops, steady.receivers, two_way=True)


class CbtWorkload(RoutingWorkload):
    protocol = Cbt


@rule("acknowledged-joins", from_boot=True)
def acknowledged_joins(run: Run) -> Results:
    """A JoinAck answers a JoinRequest, and comes from the core or from a router that has had its
    own and has not quit since. A router sends a Packet only on a link with a member host, or where
    it has sent or got a JoinAck."""
    yield from _premature_acks(run)
    acks = [(hop.at, hop.node, hop.link, ack.group) for hop, ack in run.traffic.messages(JoinAck)]
    acks += [
        (came.at, came.node, link_of(run, came), came.message.group) for came in heard(run, JoinAck)
    ]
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
    yield evidence.sent(run, "JoinAck")


def _premature_acks(run: Run) -> Iterator[Finding]:
    """Finds JoinAcks that nobody asked for, or whose sender was not on the tree itself."""
    events: list[Delivered[Any] | Hop] = in_order(
        heard(run, JoinRequest), heard(run, JoinAck), run.traffic.hops(JoinAck, Quit)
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
        elif event.node != run.protocol.intact.root and not parents[event.node, group]:
            yield Finding(
                f"{acked} while it was not on the tree itself. It must first get a JoinAck of its "
                "own",
                (event.at,),
            )


@rule("two-way")
def two_way(run: Run) -> Results:
    """A steady packet whose first router is on the tree is not tunnelled."""
    for steady in run.steady:
        packet, network = steady.packet, steady.network
        tunnelled = wrapped_hops(packet)
        if not tunnelled or not network.reaches_root(packet.source):
            continue
        first = tunnelled[0]
        if packet.source in steady.receivers or first.node in on_tree(steady):
            yield Finding(
                f"node {first.node} sent {packet} in a Tunnel, though it was on the group's tree. "
                "From there a packet spreads both ways, with no detour to the core",
                (packet.at, first.at),
            )
    tested = any(
        tree_hops(steady.network, steady.packet) and not wrapped_hops(steady.packet)
        for steady in run.steady
    )
    yield kept_if(tested, "no steady packet began on its tree")


class _OldBranch(NamedTuple):
    """A steady packet showed a router on a group's tree after its JoinAck had expired."""

    node: int
    group: int
    acked_at: int
    shown_at: int
    since_s: float
    """It needs an EchoRequest and an EchoReply from this time on."""


def _old_branches(run: Run) -> Iterator[_OldBranch]:
    acks = group_by(heard(run, JoinAck), lambda came: (came.node, came.message.group))
    expiry_s = GROUP_EXPIRY * run.protocol.second_s + 4 * run.protocol.hop_s
    for steady in run.steady:
        group, since_s = steady.packet.group, steady.packet.time - expiry_s
        for node, hop in on_tree(steady).items():
            ack = last_before(acks[node, group], hop.at)
            if ack and ack.time < since_s:
                yield _OldBranch(node, group, ack.at, hop.at, since_s)


@rule("keepalive", from_boot=True)
def keepalive(run: Run) -> Results:
    """In the last 90 s, each router on the tree has got its JoinAck, or has sent an EchoRequest and
    got an EchoReply that names the group."""
    requests = group_by(run.traffic.hops(EchoRequest), attrgetter("node"))
    replies = defaultdict[tuple[int, int], list[Delivered[EchoReply]]](list)
    for came in heard(run, EchoReply):
        for group in came.message.groups:
            replies[came.node, group].append(came)
    branches = list(_old_branches(run))
    for node, group, acked_at, shown_at, since_s in branches:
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
    yield kept_if(branches, f"no router was seen on a tree {GROUP_EXPIRY} s after it joined")


ALGORITHM = problem.algorithm(
    __file__,
    CbtWorkload,
    title="Core based trees: one two-way tree for each group",
    cost="per packet, the links of the tree; from off the tree, also the hops to the core",
    properties=checks.properties(
        Cbt,
        "the links of a shortest-path tree from the core to the members and, from off the tree, "
        "one shortest path to the core",
        acknowledged_joins,
        two_way,
        keepalive,
    ),
    search=SEARCH,
)
