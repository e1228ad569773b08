"""Flooding: every router passes each new packet on, as far as its TTL allows."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from itertools import cycle
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from partita.kit import Field, Finding, NodeId, Scenario, Stream
from partita.kit.parsing import parse_whole
from partita.kit.topology import Routing
from partita.problems.routing import checks, flooding_checks, problem
from partita.problems.routing.floods import MAX_TTL, AnyPath, flood_size, off_flood
from partita.problems.routing.network import NetworkState, links_of
from partita.problems.routing.traffic import BROADCAST, TracedPacket
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.flooding_pb2 import DESCRIPTOR, ScopedRequest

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

    def request(self, source: int, group: int, text: str) -> ScopedRequest:
        scope = next(self._scopes)
        if isinstance(scope, int):
            return ScopedRequest(group=group, text=text, ttl=scope)
        link = next(self._targets, "") if scope == _DIRECTED else ""
        return ScopedRequest(group=BROADCAST, text=text, ttl=MAX_TTL, link=link)

    def receivers(self, network: NetworkState, packet: TracedPacket, members: Set[int]) -> Set[int]:
        in_scope = {packet.source, *packet.arrivals, *flooding_checks.left_out(network, packet)}
        if packet.group != BROADCAST:
            return members & in_scope
        if packet.request.link:
            links = (link for link in links_of(self.scenario) if link.name == packet.request.link)
            return {node for link in links for node in link.members if node in in_scope}
        return in_scope

    def waste(
        self, network: NetworkState, packet: TracedPacket, receivers: Set[int]
    ) -> Finding | None:
        return off_flood(network, packet)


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
        flooding_checks.forward_once,
        flooding_checks.scope,
        flooding_checks.coverage,
    ),
    formula=problem.per_packet(
        _COST, lambda scenario: {"Flood": flood_size(scenario)}, "a TTL may stop a flood short"
    ),
    search=replace(problem.SEARCH, alike_ids=True),
)
