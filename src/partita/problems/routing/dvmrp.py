"""DVMRP: flood and prune on a distance vector, with tunnels through unicast-only routers."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import replace
from typing import ClassVar

from partita.kit import Display, Finding, History, Span, in_order, parse
from partita.kit.topology import UNICAST, Routing
from partita.kit.trace import Deliver, Send
from partita.problems.routing import checks, distance_vector, evidence, problem, vectors
from partita.problems.routing.network import NetworkState
from partita.problems.routing.overlay import overlay, tunnel_name
from partita.problems.routing.protocol import Protocol, StateEntry
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import Flow, Hop, Steady, TracedPacket, Traffic
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.dvmrp_pb2 import DESCRIPTOR, Prune, TunnelPacket, TunnelSignal

PRUNE_HOLD = 120
"""In the protocol's seconds."""
_WRAPPERS: dict[str, type[TunnelPacket | TunnelSignal]] = {
    "TunnelPacket": TunnelPacket,
    "TunnelSignal": TunnelSignal,
}


def _prunes(traffic: Traffic) -> dict[tuple[Flow, int], list[Hop]]:
    """Returns the Prunes, tunnelled or not, by flow and sender. Each list is in order."""
    sent = traffic.messages(Prune)
    sent += [
        (hop, wrapped.prune)
        for hop, wrapped in traffic.messages(TunnelSignal)
        if wrapped.entry == hop.node and wrapped.HasField("prune")
    ]
    found = defaultdict(list)
    for hop, prune in sent:
        found[(prune.source, prune.group), hop.node].append(hop)
    return {key: in_order(hops) for key, hops in found.items()}


def _expiry_s(protocol: Protocol, network: NetworkState) -> float:
    """Returns the time for a Prune to arrive and expire, and for the Grafts that follow."""
    return (PRUNE_HOLD + 1) * protocol.second_s + 2 * protocol.flight_s(network)


class Dvmrp(distance_vector.DistanceVector):
    service = DESCRIPTOR.services_by_name["Dvmrp"]
    routing = Routing(routes=False, special=(UNICAST,))
    warm_ups = 1
    probes = 4
    """They leave Prunes behind on routes that are about to change."""
    drawn_messages: ClassVar[Mapping[str, str]] = {"Prune": "pruned", "Graft": "grafted"}

    def join_s(self, network: NetworkState) -> float:
        return self.flight_s(network)

    def recovery_s(self, network: NetworkState) -> float:
        """Returns the time for the routes, and then for the Grafts along them."""
        return super().recovery_s(network) + self.flight_s(network)

    def refloods(
        self, traffic: Traffic, network_at: Callable[[float], NetworkState]
    ) -> Iterator[tuple[Flow, Span]]:
        early_s = (PRUNE_HOLD - 1) * self.second_s - self.hop_s
        for (flow, _), hops in _prunes(traffic).items():
            for hop in hops:
                late_s = _expiry_s(self, network_at(hop.time + early_s))
                yield flow, (hop.time + early_s, hop.time + late_s)

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        multicast = overlay(network).network
        if packet.source not in multicast.roles:
            return set()
        return super().receivers(multicast, packet, members)

    def waste(self, steady: Steady) -> Finding | None:
        """Counts a tunnel as one link. What happens inside it is for `tunnels` to judge."""
        packet, multicast = steady.packet, overlay(steady.network).network
        hops = []
        for hop in packet.hops:
            if hop.node not in multicast.roles:
                continue
            if hop.send.type == "TunnelPacket":
                end = parse(TunnelPacket, hop.send.data).exit
                hop = replace(hop, link=tunnel_name(hop.node, end), to=[end])
            if multicast.is_router(hop.node) and hop.link not in multicast.links[hop.node]:
                nowhere = f"node {hop.node} sent it on {hop.link}, which leads to no multicast node"
                return Finding(nowhere, (hop.at,))
            hops.append(hop)
        return off_tree(multicast, packet.source, hops, steady.receivers) if hops else None

    def entries(self, history: History, traffic: Traffic) -> set[StateEntry]:
        entries = super().entries(history, traffic)
        return {entry for entry in entries if self.intact.roles[entry.router] != UNICAST}


class DvmrpWorkload(RoutingWorkload):
    protocol = Dvmrp


@rule("tunnels", from_boot=True)
def tunnels(run: Run) -> Results:
    """A unicast-only router sends only what came to it in a tunnel, once and unchanged. While the
    network is still, that takes a shortest path to the tunnel's exit."""
    if unicast_only := set(run.protocol.intact.with_role(UNICAST)):
        yield from _misused_tunnels(run, unicast_only)
    yield evidence.sent(run, *_WRAPPERS)


def _misused_tunnels(run: Run, unicast_only: set[int]) -> Iterator[Finding]:
    history, timeline = run.history, run.timeline
    held = Counter[tuple[int, str, bytes]]()
    for at, event in history.merged(Send, Deliver):
        if not isinstance(event, Send | Deliver) or event.message not in history.send_by_number:
            continue
        node, send = event.node, history.send_by_number[event.message]
        if send.type not in _WRAPPERS:
            if event is send and node in unicast_only and send.to != node:
                yield Finding(
                    f"node {node} sent a {send.type}, but is unicast-only: it only passes on "
                    "what is in a tunnel",
                    (at,),
                )
            continue
        wrapped = parse(_WRAPPERS[send.type], send.data)
        key = node, send.type, wrapped.SerializeToString(deterministic=True)
        if event is not send:
            held[key] += 1
            continue
        held[key] -= 1
        if node in unicast_only and held[key] < 0:
            yield Finding(
                f"node {node} sent a {send.type} that it had not received, or had passed on "
                "already. A unicast-only router passes each on once, unchanged",
                (at,),
            )
        elif timeline.recovering.over_at(send.time) < send.time:
            network = timeline.network_at(send.time)
            parents = network.parents(wrapped.exit) if wrapped.exit in network.roles else {}
            if network.consistent and send.to not in parents.get(node, ()):
                yield Finding(
                    f"node {node} sent a {send.type} for node {wrapped.exit} to node {send.to}, "
                    "which is on no shortest path there",
                    (at,),
                )


@rule("flooding", at_end=True)
def flooding(run: Run) -> Results:
    """A steady packet comes to every multicast router in reach, unless that router has sent a Prune
    for its flow that may still hold."""
    prunes = _prunes(run.traffic)
    for steady in run.steady:
        packet, multicast = steady.packet, overlay(steady.network).network
        if packet.source not in multicast.roles:
            continue
        landed_s = packet.time + run.protocol.flight_s(steady.network)
        for node in filter(multicast.is_router, multicast.distances(packet.source)):
            if node == packet.source or node in packet.arrivals:
                continue
            missed = f"{packet} never came to node {node}"
            sent = [hop for hop in prunes.get((packet.flow, node), ()) if hop.time < landed_s]
            if not sent:
                yield Finding(f"{missed}, though it never pruned it", (packet.at,))
            elif (age_s := packet.time - sent[-1].time) > _expiry_s(run.protocol, steady.network):
                text = f"{missed}, though its Prune, {age_s:.1f}s old, had expired"
                yield Finding(text, (sent[-1].at, packet.at))
    yield evidence.any_steady(run)


ALGORITHM = problem.algorithm(
    __file__,
    DvmrpWorkload,
    title="DVMRP: flood and prune on a distance vector, with tunnels",
    model=distance_vector.model(Dvmrp.routing),
    cost="per packet, the links of the pruned tree",
    properties=(
        *checks.properties(
            Dvmrp,
            "the links and tunnels of a shortest-path tree from its source to the members",
            tunnels,
            *vectors.PROPERTIES,
        ),
        flooding,
    ),
    params=distance_vector.Params,
    display=Display(figures=vectors.figures),
    search=replace(problem.SEARCH, alike_ids=True),
)
