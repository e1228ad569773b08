"""The properties that all multicast routing protocols share."""

from dataclasses import replace

from partita.kit import Finding, Property, kept_if, unfinished_calls
from partita.kit.text import name_nodes, plural, quoted
from partita.problems.routing import evidence
from partita.problems.routing.protocol import Protocol
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import BROADCAST, Steady, TracedPacket


def properties(protocol: type[Protocol], cost: str, *own: Property) -> tuple[Property, ...]:
    """Returns all properties of a protocol. Its `own` come early, as they name the causes.

    `cost` says on which links a settled packet may be sent.
    """
    its_delivery = delivery
    if protocol.warm_ups:
        also = ", and each steady one that has no other just ahead."
        its_delivery = replace(delivery, meaning=delivery.meaning.removesuffix(".") + also)
    its_cost = replace(message_cost, meaning=f"A settled packet is sent on at most {cost}.")
    return integrity, *own, loop_freedom, its_delivery, no_duplicates, its_cost


@rule("integrity")
def integrity(run: Run) -> Results:
    """Only members deliver, and only packets that a client sent and that have reached them.
    Packets travel unchanged, and hosts forward none."""
    for report in run.traffic.deliveries:
        at, node, told = report.at, report.node, report.message
        packet = run.traffic.original_of(told)
        if not packet:
            yield Finding(
                f"node {node} delivered {quoted(told.text)} from node {told.source} to "
                f"group {told.group}, but no client sent that",
                (at,),
            )
        elif packet.group != BROADCAST and not any(
            membership.joined_at < at and packet.at < membership.left_at
            for membership in run.timeline.memberships[node, packet.group]
        ):
            yield Finding(f"node {node} delivered {packet}, but was no member", (packet.at, at))
        elif not _had(packet, node, at):
            yield Finding(f"node {node} delivered {packet} before any message brought it", (at,))
    for hop, stray in run.traffic.strays:
        yield Finding(
            f"node {hop.node} passed on {quoted(stray.text)} from node {stray.source} to group "
            f"{stray.group}, but no client sent that. A packet keeps its source, group and text",
            (hop.at,),
        )
    for packet in run.traffic.packets.values():
        for hop in packet.hops:
            if not _had(packet, hop.node, hop.at):
                yield Finding(f"node {hop.node} sent {packet} before it had it", (hop.at,))
            elif hop.node != packet.source and not run.protocol.intact.is_router(hop.node):
                yield Finding(f"host {hop.node} forwarded {packet}, as only routers may", (hop.at,))
    tested = run.traffic.deliveries or any(packet.hops for packet in run.traffic.packets.values())
    yield kept_if(tested, "no packet left its source or was delivered")


def _had(packet: TracedPacket, node: int, at: int) -> bool:
    """Returns True if the node had the packet before that position."""
    if node == packet.source:
        return packet.at < at
    return node in packet.arrivals and packet.arrivals[node][0].at < at


@rule("loop-freedom")
def loop_freedom(run: Run) -> Results:
    """While the network is still, no packet travels for twice as long as a crossing takes."""
    timeline = run.timeline
    for packet in run.traffic.packets.values():
        if not packet.hops:
            continue
        last = packet.hops[-1]
        since_s = max(packet.returned_s or last.time, timeline.recovering.over_at(last.time))
        if last.time > since_s + 2 * run.protocol.flight_s(timeline.network_at(last.time)):
            senders = name_nodes(sorted({hop.node for hop in packet.hops[-20:]}))
            yield Finding(
                f"{packet} was still being sent {last.time - packet.time:.2f}s after its call, "
                f"lately by {senders}: {plural(len(packet.hops), 'transmission')} in all",
                (packet.at, *(hop.at for hop in packet.hops[:20][-3:])),
            )
    yield evidence.any_hop(run)


@rule("delivery", at_end=True)
def delivery(run: Run) -> Results:
    """Every call returns, and each member that can be reached delivers each settled packet."""
    yield unfinished_calls(run.history)
    for steady in run.steady:
        missed = sorted(steady.receivers - steady.packet.deliveries.keys())
        if steady.must_arrive and missed:
            why = _where_it_stopped(steady, missed[0], run.protocol)
            first = f", starting with node {missed[0]}" if len(missed) > 1 else ""
            yield Finding(
                f"{name_nodes(missed)} never delivered {steady.packet}, though the group and the "
                f"network had long been still{first}. {why.message}",
                (steady.at, *why.events),
            )
    tested = any(steady.must_arrive and steady.receivers for steady in run.steady)
    yield kept_if(tested, "no steady packet had a member in reach")


def _where_it_stopped(steady: Steady, member: int, protocol: Protocol) -> Finding:
    packet = steady.packet
    if member == packet.source:
        return Finding("A sender that is a member delivers its own packets", (packet.at,))
    if blockage := protocol.blockage(steady, member):
        return blockage
    if arrivals := packet.arrivals.get(member):
        return Finding(f"It got the packet from node {arrivals[0].hop.node}", (arrivals[0].at,))
    had_it = {packet.source, *packet.arrivals}
    node, parents = member, steady.network.parents(packet.source)
    while upstream := parents.get(node):
        up = min(had_it.intersection(upstream) or upstream)
        if up in had_it:
            sent_at = [hop.at for hop in packet.hops if hop.node == up and node in hop.to]
            verb = "sent it, but it never came" if sent_at else "had it, and did not pass it on"
            had_at = packet.at if up == packet.source else packet.arrivals[up][0].at
            text = f"On a shortest path there, node {up} {verb} to node {node}"
            return Finding(text, (max([had_at, *sent_at]),))
        node = up
    return Finding("No path leads there", (packet.at,))


@rule("no-duplicates")
def no_duplicates(run: Run) -> Results:
    """No node delivers a settled packet twice."""
    settled = [steady.packet for steady in run.steady if steady.settled]
    for packet in settled:
        for node, reports in packet.deliveries.items():
            if len(reports) > 1:
                senders = sorted({each.hop.node for each in packet.arrivals.get(node, ())})
                came = f". It came from {name_nodes(senders)}" if senders else ""
                yield Finding(
                    f"node {node} delivered {packet} {len(reports)} times, though the tree "
                    f"had had time to settle{came}",
                    tuple(reports[:2]),
                )
    yield kept_if(any(packet.deliveries for packet in settled), "no settled packet was delivered")


@rule("message-cost", at_end=True)
def message_cost(run: Run) -> Results:
    """A settled packet is sent on no more links than its protocol needs."""
    for steady in run.steady:
        if steady.cost_judged and (waste := run.protocol.waste(steady)):
            members = sorted(steady.receivers)
            aim = f"to reach {name_nodes(members)}" if members else "with no member in reach"
            yield Finding(
                f"{steady.packet} took {plural(len(steady.packet.hops), 'transmission')} {aim}, "
                f"after all had settled: {waste.message}",
                (steady.at, *waste.events),
            )
    yield evidence.any_cost_judged(run)


@rule("reverse-path")
def reverse_path(run: Run) -> Results:
    """A router forwards a steady packet only if it came by the link toward its source.

    Only the protocols that forward by this rule list it.
    """
    for steady in run.steady:
        packet, network = steady.packet, steady.network
        parents = network.parents(packet.source)
        for hop in packet.hops:
            upstream = parents.get(hop.node)
            if not upstream or not (came := packet.arrivals_before(hop.node, hop.at)):
                continue
            right = network.links_toward(hop.node, packet.source)
            if not any(each.hop.link in right for each in came):
                yield Finding(
                    f"node {hop.node} forwarded {packet}, which it had only from "
                    f"{name_nodes(sorted({each.hop.node for each in came}))}. Its next hop "
                    f"toward the source is node {min(upstream)}",
                    (came[-1].at, hop.at),
                )
    tested = any(hop.node != each.packet.source for each in run.steady for hop in each.packet.hops)
    yield kept_if(tested, "no router forwarded a steady packet")
