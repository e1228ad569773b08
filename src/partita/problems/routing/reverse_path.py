from collections import Counter
from collections.abc import Iterator, Set
from typing import Annotated, Literal

from partita.kit import Finding, Formula, History, Scenario, Word
from partita.kit.text import plural
from partita.kit.trace import Inject, Invoke
from partita.problems.routing import checks, evidence, problem, protocol
from partita.problems.routing.cases import Docket
from partita.problems.routing.floods import flood_size, off_flood
from partita.problems.routing.trees import off_tree
from partita.problems.routing.trips import Trip, ledger
from partita.problems.routing.world import World
from partita.v1.routing import reverse_path_pb2


class Params(protocol.Params):
    mode: Annotated[Literal["rpf", "rpb"], Word] = "rpf"
    """`rpf` forwards on every other link, and `rpb` only where a neighbour will accept it."""


class ReversePath(protocol.Protocol):
    def join_s(self, world: World) -> float:
        """A packet that is sent at the very moment of a Leave must not count as steady."""
        return self.hop_s

    def recovery_s(self, world: World) -> float:
        return 2 * self.hop_s

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        if self.scenario.params["mode"] == "rpb":
            return off_tree(world, trip.source, trip.hops, world.roles)
        return off_flood(world, trip)


def _chatter(history: History, found: Docket) -> Iterator[Finding]:
    scenario = history.scenario
    tables = Counter(call.node for _, call in history.all(Invoke) if call.rpc == "Reroute")
    tables.update(e.fault.node or 0 for _, e in history.all(Inject) if e.fault.kind == "restart")
    tables.update(scenario.nodes)
    told = Counter[tuple[int, int]]()
    for hop in ledger(history).control.get("Routes", ()):
        for to in hop.to:
            told[hop.node, to] += 1
            if told[hop.node, to] > tables[hop.node]:
                yield Finding(
                    f"node {hop.node} sent Routes to node {to} {told[hop.node, to]} times, but "
                    f"was given only {plural(tables[hop.node], 'table')} of routes",
                    (hop.at,),
                )


def _most_by_type(scenario: Scenario) -> dict[str, float]:
    if scenario.params["mode"] == "rpb":
        return {"Packet": len(scenario.nodes) - 1}
    return {"Packet": flood_size(scenario)}


_COST = "RPF 2E−(N−1), RPB N−1"
ALGORITHM = problem.algorithm(
    __file__,
    ReversePath,
    title="Reverse-path forwarding and broadcasting",
    service=reverse_path_pb2.DESCRIPTOR.services_by_name["ReversePath"],
    cost=f"per packet, {_COST}",
    properties=checks.properties(
        ReversePath,
        "each router's links but one in `rpf`, and the links of a shortest-path tree in `rpb`",
        checks.reverse_path(ReversePath),
        checks.judged(
            ReversePath,
            "independence",
            "A neighbour gets at most one `Routes` for each table of routes that a node is given.",
            _chatter,
            evidence.sent("Routes"),
        ),
    ),
    params=Params,
    vary_params=({"mode": "rpb"}, {"mode": "rpf"}),
    formula=Formula(_COST, "packet", lambda history: len(ledger(history).trips), _most_by_type),
)
