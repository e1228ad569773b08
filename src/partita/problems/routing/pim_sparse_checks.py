"""The rules of RFC 7761 that delivery and cost alone do not show."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf

from partita.kit import Finding, History, Property
from partita.problems.routing.cases import Docket
from partita.problems.routing.checks import judged
from partita.problems.routing.evidence import Evidence
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.shared_tree import (
    Heard,
    has_had_members,
    heard,
    is_bare,
    last_before,
    on_tree,
    root_of,
    tree_hops,
)
from partita.problems.routing.trips import Hop, control, ledger
from partita.v1.routing.pim_sparse_pb2 import Join

JOIN_PERIOD, JOIN_SUPPRESSION, JOIN_HOLD, OVERRIDE = 60, 84, 210, 2.5
"""In the protocol's seconds."""


def _unasked(history: History, found: Docket) -> Iterator[Finding]:
    second_s, world = found.protocol.second_s, found.timeline.world_at(0)
    joins: defaultdict[tuple[int, str, int], list[Heard]] = defaultdict(list)
    for came, join in heard(history, found, Join):
        joins[came.node, came.link, join.group].append(came)
    steady = {case.trip for case in found.cases}
    longest_s = JOIN_HOLD * second_s + 2 * found.protocol.hop_s
    for trip in ledger(history).trips.values():
        for hop in tree_hops(world, trip):
            last = last_before(joins[hop.node, hop.link, trip.group], hop.at)
            held = last and (trip not in steady or hop.time - last.time <= longest_s)
            if held or has_had_members(found, hop, trip.group):
                continue
            why = "no Join for the group had come from there"
            if last:
                why = (
                    f"the last Join from there was {(hop.time - last.time) / second_s:.0f} of the "
                    f"protocol's seconds old. A Join holds for {JOIN_HOLD}"
                )
            yield Finding(
                f"node {hop.node} sent {trip} to node {hop.to[0]}, though that link has no member "
                f"host and {why}",
                (last.at, hop.at) if last else (hop.at,),
            )


def _bypassed(history: History, found: Docket) -> Iterator[Finding]:
    for case in found.cases:
        trip, world = case.trip, case.world
        parents = world.parents(root_of(world))
        for hop in tree_hops(world, trip):
            came = [each.hop for each in trip.before(hop.node, hop.at)]
            ups = parents.get(hop.node)
            if not ups or hop.node == trip.source or not came:
                continue
            right = {world.link_between(hop.node, up).name for up in ups}
            if not any(
                is_bare(h) and (h.link in right or not world.is_router(h.node)) for h in came
            ):
                how = "as it is" if is_bare(came[-1]) else "in a Register"
                yield Finding(
                    f"node {hop.node} forwarded {trip} on the tree, though it had it {how} from "
                    f"node {came[-1].node}. It should come as a Packet from node {min(ups)}, "
                    "its next hop toward the rendezvous point",
                    (came[-1].at, hop.at),
                )


def _longest_gap_s(found: Docket) -> float:
    return float(JOIN_SUPPRESSION * found.protocol.second_s + 2 * found.protocol.hop_s)


def _unrefreshed(history: History, found: Docket) -> Iterator[Finding]:
    second_s = found.protocol.second_s
    joins: defaultdict[tuple[str, int], list[Hop]] = defaultdict(list)
    for hop, join in control(history, Join):
        joins[hop.link, join.group].append(hop)
    longest_s = _longest_gap_s(found)
    for case in found.cases:
        world, group = case.world, case.trip.group
        for node, hop in on_tree(case).items():
            links = (world.link_between(node, up) for up in world.parents(root_of(world))[node])
            lasts = list(filter(None, (last_before(joins[k.name, group], hop.at) for k in links)))
            last = max(lasts, key=lambda join: join.at, default=None)
            if last and case.trip.time - last.time > longest_s:
                yield Finding(
                    f"node {node} needed group {group}, but the last Join on its link toward the "
                    f"rendezvous point was {(case.trip.time - last.time) / second_s:.0f} of the "
                    f"protocol's seconds old. One is due every {JOIN_PERIOD}",
                    (last.at, hop.at),
                )


def _used_a_tree(history: History, found: Docket) -> bool:
    world = found.timeline.world_at(0)
    return any(tree_hops(world, trip) for trip in ledger(history).trips.values())


def _went_below_root(history: History, found: Docket) -> bool:
    return any(
        hop.node not in (case.trip.source, root_of(case.world))
        for case in found.cases
        for hop in tree_hops(case.world, case.trip)
    )


def _outlasted_period(history: History, found: Docket) -> bool:
    first_s: dict[tuple[int, int], float] = {}
    for hop, join in control(history, Join):
        first_s.setdefault((hop.node, join.group), hop.time)
    return any(
        case.trip.time - first_s.get((node, case.trip.group), inf) > _longest_gap_s(found)
        for case in found.cases
        for node in on_tree(case)
    )


def properties(kind: type[Protocol]) -> list[Property]:
    return [
        judged(
            kind,
            "explicit-join",
            "A router sends a Packet only on a link with a member host, or from which a Join has "
            f"come. For a steady packet, that was in the last {JOIN_HOLD} s.",
            _unasked,
            Evidence(_used_a_tree, "no router sent a packet down a tree"),
        ),
        judged(
            kind,
            "rendezvous",
            "Below the rendezvous point, a router forwards a steady packet only if it came as a "
            "Packet by the link toward that point, or from its source host.",
            _bypassed,
            Evidence(_went_below_root, "no steady packet was forwarded below the rendezvous point"),
        ),
        judged(
            kind,
            "refresh",
            "While a router is on the tree, the last Join on its link toward the rendezvous point "
            f"is at most {JOIN_SUPPRESSION} s old.",
            _unrefreshed,
            Evidence(
                _outlasted_period,
                f"no router was seen on a tree {JOIN_SUPPRESSION} s after its first Join",
            ),
        ),
    ]
