"""Reverse-path forwarding: a router passes on only what came by its link toward the source."""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Literal

from partita.kit import Finding, Scenario, Word
from partita.kit.text import plural
from partita.problems.routing import checks, evidence, problem, protocol
from partita.problems.routing.floods import flood_size, off_flood
from partita.problems.routing.network import NetworkState
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import Steady
from partita.problems.routing.trees import off_tree
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.reverse_path_pb2 import DESCRIPTOR


class Params(protocol.Params):
    mode: Annotated[Literal["rpf", "rpb"], Word] = "rpf"
    """`rpf` forwards on every other link, and `rpb` only where a neighbour will accept it."""


class ReversePath(protocol.Protocol):
    service = DESCRIPTOR.services_by_name["ReversePath"]

    def join_s(self, network: NetworkState) -> float:
        """Returns a hop, so that a packet sent at the very moment of a Leave is not steady."""
        return self.hop_s

    def recovery_s(self, network: NetworkState) -> float:
        return 2 * self.hop_s

    def waste(self, steady: Steady) -> Finding | None:
        packet, network = steady.packet, steady.network
        if self.scenario.params["mode"] == "rpb":
            return off_tree(network, packet.source, packet.hops, network.roles)
        return off_flood(network, packet)


class ReversePathWorkload(RoutingWorkload):
    protocol = ReversePath


@rule("independence", from_boot=True)
def independence(run: Run) -> Results:
    """A neighbour gets at most one `Routes` for each table of routes that a node is given."""
    tables = Counter(run.history.nodes)
    tables.update(call.node for call in run.history.calls("Reroute"))
    tables.update(restart.node for restart in run.history.faults("restart"))
    told = Counter[tuple[int, int]]()
    for hop in run.traffic.control.get("Routes", ()):
        for to in hop.to:
            told[hop.node, to] += 1
            if told[hop.node, to] > tables[hop.node]:
                yield Finding(
                    f"node {hop.node} sent Routes to node {to} {told[hop.node, to]} times, but "
                    f"was given only {plural(tables[hop.node], 'table')} of routes",
                    (hop.at,),
                )
    yield evidence.sent(run, "Routes")


def _most_by_type(scenario: Scenario) -> dict[str, float]:
    if scenario.params["mode"] == "rpb":
        return {"Packet": len(scenario.nodes) - 1}
    return {"Packet": flood_size(scenario)}


_COST = "RPF 2E−(N−1), RPB N−1"
ALGORITHM = problem.algorithm(
    __file__,
    ReversePathWorkload,
    title="Reverse-path forwarding and broadcasting",
    cost=f"per packet, {_COST}",
    properties=checks.properties(
        ReversePath,
        "each router's links but one in `rpf`, and the links of a shortest-path tree in `rpb`",
        checks.reverse_path,
        independence,
    ),
    params=Params,
    search=replace(problem.SEARCH, params=({"mode": "rpb"}, {"mode": "rpf"})),
    formula=problem.per_packet(_COST, _most_by_type),
)
