"""PIM in sparse mode: members join toward a rendezvous point, to which sources register."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import ClassVar

from partita.kit import Finding, group_by, kept_if, last_before
from partita.kit.topology import Routing
from partita.problems.routing import checks, problem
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
)
from partita.problems.routing.traffic import Hop, Steady
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.pim_sparse_pb2 import DESCRIPTOR, Join

JOIN_PERIOD, JOIN_SUPPRESSION, JOIN_HOLD, OVERRIDE = 60, 84, 210, 2.5
"""The timers of RFC 7761, in the protocol's seconds."""


class PimSparse(SharedTree):
    service = DESCRIPTOR.services_by_name["PimSparse"]
    routing = Routing(special=("rendezvous",))
    root_name = "the rendezvous point"
    wrapped_legend = "register"
    lifetime = JOIN_HOLD
    drawn_messages: ClassVar[Mapping[str, str]] = {"Join": "joined", "Prune": "pruned"}

    def join_s(self, network: NetworkState) -> float:
        """Allows that on each LAN a Prune first waits for a Join."""
        pending_s = OVERRIDE * self.second_s + 2 * self.hop_s
        return self.crossing_s(network) + pending_s * min(network.depth, network.transit_lans)

    def recovery_s(self, network: NetworkState) -> float:
        """Adds time for the Hellos, which come first."""
        return self.join_s(network) + 2 * self.hop_s

    def stale_s(self) -> float:
        """Returns how long a Join holds, for so long lasts a branch whose Prune was lost."""
        return JOIN_HOLD * self.second_s

    def tree_waste(self, steady: Steady) -> Finding | None:
        """Lets a source host's own send stand for the tree's on its link, whoever would make it."""
        packet, network, receivers = steady.packet, steady.network, steady.receivers
        hops, distances = tree_hops(network, packet), network.distances(network.root)
        waste = off_tree(network, network.root, hops, receivers)
        own = next((hop for hop in packet.hops if is_bare(hop) and hop not in hops), None)
        if waste and own and all(hop.link != own.link for hop in hops):
            link = network.links[own.node][own.link]
            routers = network.routers_on(link)
            for router in routers:
                if distances[router] == min(distances[other] for other in routers):
                    others = [node for node in link.members if node != router]
                    spared = Hop(own.at, replace(own.send, node=router), own.link, others)
                    if not off_tree(network, network.root, [*hops, spared], receivers):
                        return None
        return waste


class PimSparseWorkload(RoutingWorkload):
    protocol = PimSparse


@rule("explicit-join", from_boot=True)
def explicit_join(run: Run) -> Results:
    """A router sends a Packet only on a link with a member host, or from which a Join has come. For
    a steady packet, that was in the last 210 s."""
    second_s = run.protocol.second_s
    joins = group_by(
        heard(run, Join), lambda came: (came.node, link_of(run, came), came.message.group)
    )
    steady = {each.packet for each in run.steady}
    longest_s = JOIN_HOLD * second_s + 2 * run.protocol.hop_s
    for packet in run.traffic.packets.values():
        for hop in tree_hops(run.protocol.intact, packet):
            last = last_before(joins[hop.node, hop.link, packet.group], hop.at)
            held = last and (packet not in steady or hop.time - last.time <= longest_s)
            if held or leads_to_member(run, hop, packet.group):
                continue
            why = "no Join for the group had come from there"
            if last:
                why = (
                    f"the last Join from there was {(hop.time - last.time) / second_s:.0f} of the "
                    f"protocol's seconds old. A Join holds for {JOIN_HOLD}"
                )
            yield Finding(
                f"node {hop.node} sent {packet} to node {hop.to[0]}, though that link has no "
                f"member host and {why}",
                (last.at, hop.at) if last else (hop.at,),
            )
    tested = any(tree_hops(run.protocol.intact, packet) for packet in run.traffic.packets.values())
    yield kept_if(tested, "no router sent a packet down a tree")


@rule("rendezvous")
def rendezvous(run: Run) -> Results:
    """Below the rendezvous point, a router forwards a steady packet only if it came as a Packet by
    the link toward that point, or from its source host."""
    root = run.protocol.intact.root
    tested = False
    for steady in run.steady:
        packet, network = steady.packet, steady.network
        for hop in tree_hops(network, packet):
            if hop.node in (packet.source, root):
                continue
            tested = True
            came = [each.hop for each in packet.arrivals_before(hop.node, hop.at)]
            upstream = network.parents(root).get(hop.node)
            if not upstream or not came:
                continue
            right = network.links_toward(hop.node, root)
            bare = filter(is_bare, came)
            if not any(each.link in right or not network.is_router(each.node) for each in bare):
                how = "as it is" if is_bare(came[-1]) else "in a Register"
                yield Finding(
                    f"node {hop.node} forwarded {packet} on the tree, though it had it {how} from "
                    f"node {came[-1].node}. It should come as a Packet from node {min(upstream)}, "
                    "its next hop toward the rendezvous point",
                    (came[-1].at, hop.at),
                )
    yield kept_if(tested, "no steady packet was forwarded below the rendezvous point")


@rule("refresh", from_boot=True)
def refresh(run: Run) -> Results:
    """While a router is on the tree, the last Join on its link toward the rendezvous point is at
    most 84 s old."""
    longest_s = JOIN_SUPPRESSION * run.protocol.second_s + 2 * run.protocol.hop_s
    joins = defaultdict[tuple[str, int], list[Hop]](list)
    first_s: dict[tuple[int, int], float] = {}
    for hop, join in run.traffic.messages(Join):
        joins[hop.link, join.group].append(hop)
        first_s.setdefault((hop.node, join.group), hop.time)
    tested = False
    for steady in run.steady:
        group = steady.packet.group
        for node, hop in on_tree(steady).items():
            tested = tested or steady.packet.time - first_s.get((node, group), inf) > longest_s
            links = steady.network.links_toward(node, steady.network.root)
            latest = (last_before(joins[link, group], hop.at) for link in links)
            last = max(filter(None, latest), key=lambda join: join.at, default=None)
            if last and (age_s := steady.packet.time - last.time) > longest_s:
                yield Finding(
                    f"node {node} needed group {group}, but the last Join on its link toward the "
                    f"rendezvous point was {age_s / run.protocol.second_s:.0f} of the "
                    f"protocol's seconds old. One is due every {JOIN_PERIOD}",
                    (last.at, hop.at),
                )
    yield kept_if(tested, f"no router was seen on a tree {JOIN_SUPPRESSION} s after its first Join")


ALGORITHM = problem.algorithm(
    __file__,
    PimSparseWorkload,
    title="PIM in sparse mode: explicit joins toward a rendezvous point",
    cost="per packet, the hops to the rendezvous point, plus the links of the tree",
    properties=checks.properties(
        PimSparse,
        "one shortest path to the rendezvous point, and a shortest-path tree from there to the "
        "members",
        explicit_join,
        rendezvous,
        refresh,
    ),
    search=SEARCH,
)
