"""The rules of RFC 7761 that delivery and cost alone do not show."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from partita.kit import Delivered, Finding
from partita.problems.routing.rules import evidence
from partita.problems.routing.run import Run, rule
from partita.problems.routing.shared_tree import (
    heard,
    is_bare,
    last_before,
    leads_to_member,
    on_tree,
    root_of,
    tree_hops,
)
from partita.problems.routing.traffic import Hop
from partita.v1.routing.pim_sparse_pb2 import Join

JOIN_PERIOD, JOIN_SUPPRESSION, JOIN_HOLD, OVERRIDE = 60, 84, 210, 2.5
"""In the protocol's seconds."""


@evidence("no router sent a packet down a tree")
def _any_tree_hop(run: Run) -> bool:
    return any(tree_hops(run.protocol.intact, packet) for packet in run.traffic.packets.values())


@rule("explicit-join", _any_tree_hop, from_boot=True)
def explicit_join(run: Run) -> Iterator[Finding]:
    """A router sends a Packet only on a link with a member host, or from which a Join has come. For
    a steady packet, that was in the last 210 s."""
    second_s = run.protocol.second_s
    joins = defaultdict[tuple[int, str, int], list[Delivered[Join]]](list)
    for came, link in heard(run, Join):
        joins[came.node, link, came.message.group].append(came)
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


@evidence("no steady packet was forwarded below the rendezvous point")
def _any_hop_below_root(run: Run) -> bool:
    return any(
        hop.node not in (steady.packet.source, root_of(steady.network))
        for steady in run.steady
        for hop in tree_hops(steady.network, steady.packet)
    )


@rule("rendezvous", _any_hop_below_root)
def rendezvous(run: Run) -> Iterator[Finding]:
    """Below the rendezvous point, a router forwards a steady packet only if it came as a Packet by
    the link toward that point, or from its source host."""
    root = root_of(run.protocol.intact)
    for steady in run.steady:
        packet, network = steady.packet, steady.network
        for hop in tree_hops(network, packet):
            came = [each.hop for each in packet.arrivals_before(hop.node, hop.at)]
            upstream = network.parents(root).get(hop.node)
            if not upstream or hop.node == packet.source or not came:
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


def _longest_gap_s(run: Run) -> float:
    """Returns the most time that may pass between two Joins on a link of the tree."""
    return JOIN_SUPPRESSION * run.protocol.second_s + 2 * run.protocol.hop_s


@evidence(f"no router was seen on a tree {JOIN_SUPPRESSION} s after its first Join")
def _any_refresh_due(run: Run) -> bool:
    first_s: dict[tuple[int, int], float] = {}
    for hop, join in run.traffic.messages(Join):
        first_s.setdefault((hop.node, join.group), hop.time)
    return any(
        steady.packet.time - first_s.get((node, steady.packet.group), inf) > _longest_gap_s(run)
        for steady in run.steady
        for node in on_tree(steady)
    )


@rule("refresh", _any_refresh_due, from_boot=True)
def refresh(run: Run) -> Iterator[Finding]:
    """While a router is on the tree, the last Join on its link toward the rendezvous point is at
    most 84 s old."""
    root = root_of(run.protocol.intact)
    joins = defaultdict[tuple[str, int], list[Hop]](list)
    for hop, join in run.traffic.messages(Join):
        joins[hop.link, join.group].append(hop)
    for steady in run.steady:
        group = steady.packet.group
        for node, hop in on_tree(steady).items():
            links = steady.network.links_toward(node, root)
            latest = (last_before(joins[link, group], hop.at) for link in links)
            last = max(filter(None, latest), key=lambda join: join.at, default=None)
            if last and (age_s := steady.packet.time - last.time) > _longest_gap_s(run):
                yield Finding(
                    f"node {node} needed group {group}, but the last Join on its link toward the "
                    f"rendezvous point was {age_s / run.protocol.second_s:.0f} of the "
                    f"protocol's seconds old. One is due every {JOIN_PERIOD}",
                    (last.at, hop.at),
                )
