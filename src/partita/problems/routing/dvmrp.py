from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from math import inf
from typing import ClassVar

from partita.kit import Finding, History, Span, parse, per_history
from partita.kit.topology import UNICAST, Routing
from partita.kit.trace import Deliver, Send
from partita.problems.routing import checks, distance_vector, evidence, problem, vectors
from partita.problems.routing.cases import Docket, Timeline
from partita.problems.routing.measures import named_entries
from partita.problems.routing.overlay import overlay, tunnel_name
from partita.problems.routing.trees import off_tree
from partita.problems.routing.trips import Flow, Hop, Trip, control
from partita.problems.routing.world import Outages, World
from partita.v1.routing.dvmrp_pb2 import DESCRIPTOR, Prune, TunnelPacket, TunnelSignal

PRUNE_HOLD = 120
"""In the protocol's seconds."""
_WRAPPERS: dict[str, type[TunnelPacket | TunnelSignal]] = {
    "TunnelPacket": TunnelPacket,
    "TunnelSignal": TunnelSignal,
}


@per_history
def _prunes(history: History) -> dict[tuple[Flow, int], list[Hop]]:
    """By flow and sender, in order."""
    sent = list(control(history, Prune))
    sent += [
        (hop, wrapped.prune)
        for hop, wrapped in control(history, TunnelSignal)
        if wrapped.entry == hop.node and wrapped.HasField("prune")
    ]
    found = defaultdict(list)
    for hop, prune in sorted(sent, key=lambda pair: pair[0].at):
        found[(prune.source, prune.group), hop.node].append(hop)
    return dict(found)


class Dvmrp(distance_vector.DistanceVector):
    routing = Routing(routes=False, special=(UNICAST,))
    warm_ups = 1
    probes = 4
    """They leave Prunes behind on routes that are about to change."""
    signals: ClassVar[Mapping[str, str]] = {"Prune": "pruned", "Graft": "grafted"}

    def join_s(self, world: World) -> float:
        return self.flight_s(world)

    def recovery_s(self, world: World) -> float:
        """The routes, and then the Grafts along them."""
        return super().recovery_s(world) + self.flight_s(world)

    def expiry_s(self, world: World) -> float:
        """For a Prune to arrive and expire, and for the Grafts that follow."""
        return float((PRUNE_HOLD + 1) * self.second_s + 2 * self.flight_s(world))

    def refloods(self, history: History) -> Iterator[tuple[Flow, Span]]:
        timeline = Timeline(history, self)
        early_s = (PRUNE_HOLD - 1) * self.second_s - self.hop_s
        for (flow, _), hops in _prunes(history).items():
            for hop in hops:
                late_s = self.expiry_s(timeline.world_at(hop.time + early_s))
                yield flow, (hop.time + early_s, hop.time + late_s)

    def audience(self, world: World, trip: Trip, members: Set[int]) -> Set[int]:
        seen = overlay(world).world
        return super().audience(seen, trip, members) if trip.source in seen.roles else set()

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        """A tunnel counts as one link. What happens inside it is for `tunnels` to judge."""
        seen, hops = overlay(world).world, []
        for hop in trip.hops:
            if hop.node not in seen.roles:
                continue
            if hop.send.type == "TunnelPacket":
                end = parse(TunnelPacket, hop.send.data).exit
                hop = replace(hop, link=tunnel_name(hop.node, end), to=[end])
            if seen.is_router(hop.node) and hop.link not in seen.links[hop.node]:
                nowhere = f"node {hop.node} sent it on {hop.link}, which leads to no multicast node"
                return Finding(nowhere, (hop.at,))
            hops.append(hop)
        return off_tree(seen, trip.source, hops, audience) if hops else None

    def entries(self, history: History) -> Set[tuple[int, int, int]]:
        world = Outages(self.scenario, self.routing).world
        named = named_entries(history, world, per_flow=True)
        return {entry for entry in named if world.roles[entry[0]] != UNICAST}


def _tunnels(history: History, found: Docket) -> Iterator[Finding]:
    timeline, held = found.timeline, Counter[tuple[int, str, bytes]]()
    plain = set(timeline.world_at(0).with_role(UNICAST))
    for at, event in history.merged(Send, Deliver) if plain else ():
        if not isinstance(event, Send | Deliver) or not (
            send := history.send_by_number.get(event.message)
        ):
            continue
        node = event.node
        if send.type not in _WRAPPERS:
            if event is send and node in plain and send.to != node:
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
        if node in plain and held[key] < 0:
            yield Finding(
                f"node {node} sent a {send.type} that it had not received, or had passed on "
                "already. A unicast-only router passes each on once, unchanged",
                (at,),
            )
        elif timeline.network.over_at(send.time) < send.time:
            world = timeline.world_at(send.time)
            ways = world.parents(wrapped.exit).get(node, []) if wrapped.exit in world.roles else []
            if world.sound and send.to not in ways:
                yield Finding(
                    f"node {node} sent a {send.type} for node {wrapped.exit} to node {send.to}, "
                    "which is on no shortest path there",
                    (at,),
                )


def _unflooded(history: History, found: Docket) -> Iterator[Finding]:
    protocol, prunes = Dvmrp(history.scenario), _prunes(history)
    for case in found.cases:
        trip, seen = case.trip, overlay(case.world).world
        landed_s = trip.time + protocol.flight_s(case.world)
        reach = seen.distances(trip.source) if trip.source in seen.roles else {}
        for node in filter(seen.is_router, reach):
            if node == trip.source or node in trip.arrivals:
                continue
            sent = [hop for hop in prunes.get((trip.flow, node), ()) if hop.time < landed_s][-1:]
            age_s = trip.time - sent[0].time if sent else inf
            if age_s > protocol.expiry_s(case.world):
                why = f"its Prune, {age_s:.1f}s old, had expired" if sent else "it never pruned it"
                yield Finding(
                    f"{trip} never came to node {node}, though {why}",
                    (*(hop.at for hop in sent), trip.at),
                )


ALGORITHM = problem.algorithm(
    __file__,
    Dvmrp,
    title="DVMRP: flood and prune on a distance vector, with tunnels",
    service=DESCRIPTOR.services_by_name["Dvmrp"],
    model=distance_vector.model(Dvmrp),
    cost="per packet, the links of the pruned tree",
    properties=(
        *checks.properties(
            Dvmrp,
            "the links and tunnels of a shortest-path tree from its source to the members",
            checks.judged(
                Dvmrp,
                "tunnels",
                "A unicast-only router sends only what came to it in a tunnel, once and unchanged. "
                "While the network is still, that takes a shortest path to the tunnel's exit.",
                _tunnels,
                evidence.sent(*_WRAPPERS),
            ),
            *vectors.properties(Dvmrp),
        ),
        checks.judged(
            Dvmrp,
            "flooding",
            "A steady packet comes to every multicast router in reach, unless that router has sent "
            "a Prune for its flow that may still hold.",
            _unflooded,
            evidence.STEADY,
            at_end=True,
        ),
    ),
    params=distance_vector.Params,
    derived_params=distance_vector.derived_params,
    figures=vectors.figures,
    alike_ids=True,
)
