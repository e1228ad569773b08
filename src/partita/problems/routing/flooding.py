"""Flooding: every router passes each new packet on, as far as its TTL allows."""

from collections import deque
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import cycle
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from partita.kit import Field, Finding, NodeId, Scenario, Stream, parse
from partita.kit.parsing import parse_whole
from partita.kit.text import quoted
from partita.kit.topology import Link, Routing
from partita.problems.routing import checks, evidence, problem
from partita.problems.routing.floods import MAX_TTL, AnyPath, flood_size, off_flood, threshold
from partita.problems.routing.network import NetworkState, links_by_name, links_of
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import BROADCAST, Hop, Steady, TracedPacket, lan_hint
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.flooding_pb2 import DESCRIPTOR, Flood, ScopedRequest

_LIMITED, _DIRECTED = "limited", "directed"
_SEARCHED_SCOPES = (0, 1, 2, 3, 4, 5, MAX_TTL, MAX_TTL, _LIMITED, _DIRECTED)
"""The borders of a searched network have the thresholds 2 and 3."""
_COST = "2E−(N−1)"


class Flooding(AnyPath):
    service = DESCRIPTOR.services_by_name["Flooding"]
    routing = Routing(routes=False)

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        target = scenario.workload.target or scenario.nodes[-1]
        self._scopes = cycle(scenario.workload.scopes)
        self._targets = cycle(link.name for link in links_of(scenario) if target in link.members)

    def recovery_s(self, network: NetworkState) -> float:
        return self.hop_s

    def request(self, group: int, text: str) -> ScopedRequest:
        scope = next(self._scopes)
        if isinstance(scope, int):
            return ScopedRequest(group=group, text=text, ttl=scope)
        link = next(self._targets, "") if scope == _DIRECTED else ""
        return ScopedRequest(group=BROADCAST, text=text, ttl=MAX_TTL, link=link)

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        in_scope = {packet.source, *packet.arrivals, *left_out(network, packet)}
        if packet.group != BROADCAST:
            return members & in_scope
        if packet.request.link:
            links = (link for link in links_of(self.scenario) if link.name == packet.request.link)
            return {node for link in links for node in link.members if node in in_scope}
        return in_scope

    def waste(self, steady: Steady) -> Finding | None:
        return off_flood(steady.network, steady.packet)


def _parse_scope(value: object) -> int | str:
    if (word := str(value).strip().lower()) in (_LIMITED, _DIRECTED):
        return word
    return parse_whole(value, f"a scope other than {_LIMITED} or {_DIRECTED}", 0, MAX_TTL)


Scope = Annotated[int | str, BeforeValidator(_parse_scope)]


class FloodingWorkload(RoutingWorkload):
    """The routing workload, with how far each packet is to go."""

    protocol = Flooding

    scopes: Annotated[tuple[Scope, ...], Field(min_length=1)] = (MAX_TTL,)
    """The packets take these in turn. Each is a TTL, or a broadcast: `limited` or `directed`."""
    target: NodeId | None = None
    """Directed broadcasts are for this node's links, in turn. By default it is the last node."""

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        drawn = super().draw(choices, nodes, pause_s, params)
        scopes = tuple(choices.sample(_SEARCHED_SCOPES, choices.between(1, 4)))
        return drawn.but(scopes=scopes, target=choices.pick(nodes))


def _header(hop: Hop) -> Flood:
    return parse(Flood, hop.send.data)


def _is_limited_broadcast(packet: TracedPacket) -> bool:
    return packet.group == BROADCAST and not packet.request.link


@rule("forward-once")
def forward_once(run: Run) -> Results:
    """A source gives each packet another id, which routers keep. No node sends a packet twice on
    one link, or back on the link by which it came.

    A node that crashed is excused, since it has forgotten what it had seen.
    """
    links = links_by_name(run.history.scenario)
    crashed = {crash.node for crash in run.history.faults("crash")}
    by_id: dict[tuple[int, int], TracedPacket] = {}
    for packet in run.traffic.packets.values():
        first_hops: dict[tuple[int, str], Hop] = {}
        for hop in packet.hops:
            if hop.node in crashed:
                continue
            node, link, number = hop.node, links.get(hop.link), _header(hop).id
            came = packet.arrivals_before(node, hop.at)
            first = first_hops.setdefault((node, hop.link), hop)
            if first is not hop:
                text = f"node {node} sent {packet} twice on {link}{lan_hint(first, hop)}"
                yield Finding(text, (first.at, hop.at))
            elif node == packet.source:
                other = by_id.setdefault((node, number), packet)
                if other is not packet:
                    yield Finding(
                        f"node {node} gave the id {number} to both {other.text!r} and "
                        f"{packet.text!r}, so routers cannot tell them apart",
                        (other.hops[0].at, hop.at),
                    )
            elif {each.hop.link for each in came} == {hop.link}:
                text = f"node {node} sent {packet} back on {link}, by which it had come"
                yield Finding(text, (came[0].at, hop.at))
            elif came and all(_header(each.hop).id != number for each in came):
                text = f"node {node} changed the id of {packet} to {number}"
                yield Finding(text, (came[0].at, hop.at))
    yield evidence.any_hop(run)


@rule("scope")
def scope(run: Run) -> Results:
    """The TTL falls by one at each router, and is above the threshold of each link that the packet
    takes. A limited broadcast is not forwarded, and a directed one is delivered only on its link.
    """
    links = links_by_name(run.history.scenario)
    for packet in run.traffic.packets.values():
        for hop in packet.hops:
            if (link := links.get(hop.link)) and (how := _how_out_of_scope(packet, hop, link)):
                yield Finding(f"node {hop.node} sent {packet} on {link} {how}", (packet.at, hop.at))
        target = links.get(packet.request.link)
        for node, reports in packet.deliveries.items():
            if target and node not in target.members:
                yield Finding(
                    f"node {node} delivered {packet}, a broadcast directed at {target}, "
                    "which it is not on",
                    (packet.at, reports[0]),
                )
    yield evidence.any_hop(run)


def _how_out_of_scope(packet: TracedPacket, hop: Hop, link: Link) -> str | None:
    header, request = _header(hop), packet.request
    if header.link != request.link:
        return f"for the link {quoted(header.link)}, but its client named {request.link!r}"
    if _is_limited_broadcast(packet):
        return (
            None if hop.node == packet.source else "though a limited broadcast is never forwarded"
        )
    if hop.node == packet.source:
        if header.ttl != request.ttl:
            return f"with TTL {header.ttl}, but its client gave it {request.ttl}"
    else:
        had = [_header(each.hop).ttl for each in packet.arrivals_before(hop.node, hop.at)]
        if had and header.ttl + 1 not in had:
            return f"with TTL {header.ttl}, but it had come with {had[0]}. A router takes one off"
    if header.ttl <= threshold(link):
        return f"with TTL {header.ttl}, but only a TTL above {threshold(link)} may cross there"
    return None


@rule("coverage", at_end=True)
def coverage(run: Run) -> Results:
    """A steady packet gets to each neighbour of its source, and of each router that has it, if the
    TTL of that node's first copy allows."""
    for steady in run.steady:
        packet = steady.packet
        for missed, (node, link) in left_out(steady.network, packet).items():
            sent = [hop.at for hop in packet.hops if hop.node == node and missed in hop.to]
            at, ttl = packet.at, packet.request.ttl
            if node != packet.source and node in packet.arrivals:
                first = packet.arrivals[node][0]
                at, ttl = first.at, _header(first.hop).ttl
            how = "as a limited broadcast" if _is_limited_broadcast(packet) else f"with TTL {ttl}"
            did = f"sent it on {link}, but it never came" if sent else f"did not send it on {link}"
            text = f"node {missed} never got {packet}. Node {node} had it {how}, and {did}"
            yield Finding(text, (at, *sent))
    yield evidence.any_steady(run)


def left_out(network: NetworkState, packet: TracedPacket) -> dict[int, tuple[int, Link]]:
    """Returns the nodes that should have had it and did not, each with who owed it on which link.

    Copies race, and only the first counts. So this goes by the TTL of the one that won.
    """
    limited = _is_limited_broadcast(packet)
    ttls = {node: _header(came[0].hop).ttl - 1 for node, came in packet.arrivals.items()}
    ttls[packet.source] = packet.request.ttl
    missed = {}
    waiting = deque(ttls)
    while waiting:
        node = waiting.popleft()
        if node != packet.source and (limited or not network.is_router(node)):
            continue
        for link in network.links[node].values():
            if not limited and ttls[node] <= threshold(link):
                continue
            for other in link.members:
                if other not in ttls:
                    ttls[other] = ttls[node] - 1
                    missed[other] = node, link
                    waiting.append(other)
    return missed


ALGORITHM = problem.algorithm(
    __file__,
    FloodingWorkload,
    title="Flooding, with TTL scopes and broadcasts",
    problem=replace(
        problem.PROBLEM,
        service=DESCRIPTOR.services_by_name["ScopedRouting"],
        workload=FloodingWorkload,
    ),
    cost=f"per packet, {_COST}",
    properties=checks.properties(
        Flooding,
        "its source's links, and each router's but one",
        forward_once,
        scope,
        coverage,
    ),
    formula=problem.per_packet(
        _COST, lambda scenario: {"Flood": flood_size(scenario)}, "a TTL may stop a flood short"
    ),
    search=replace(problem.SEARCH, alike_ids=True),
)
