"""The multicast routing problem, and the parts that its algorithms have in common."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

from partita.kit import (
    Algorithm,
    Display,
    Formula,
    Model,
    Problem,
    ProgramSupport,
    Scenario,
    Search,
)
from partita.kit.topology import NEEDS_LANS, Routing, Shape
from partita.problems import files
from partita.problems.routing.figures import figures, measures
from partita.problems.routing.protocol import Params
from partita.problems.routing.run import read_run
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing import routing_pb2

_LEAST_SETTLE_S = 0.5

PROBLEM = Problem(
    name="routing",
    service=routing_pb2.DESCRIPTOR.services_by_name["Routing"],
    workload=RoutingWorkload,
    handout=files.problem(__file__),
    reports=(routing_pb2.Delivery,),
    display=Display(figures=figures, measures=measures),
    programs=ProgramSupport(unsupported=NEEDS_LANS),
)
SEARCH = Search(
    nodes=(3, 9), runs={"calm": 80, "reordered": 200, "cuts": 200}, real_runs=6, never_idle=True
)
ROUTED_NETWORK = Model(
    topology_name="any network of routers, hosts and LANs",
    knows="neighbours",
    fifo=True,
    round_trip="round_trip",
    min_nodes=2,
    shapes=(Shape("grid"), *[Shape("campus")] * 6, Shape("ring"), Shape("random")),
)
"""The model of such a network without faults. A lab adds what it tolerates, and its `routing`."""


def cuts_within_lans(scenario: Scenario) -> Iterator[str]:
    """Names the breach if a cut parts two members of one LAN."""
    faults = [planned.fault for planned in scenario.faults]
    cuts = [set(fault.link or ()) for fault in faults if fault.kind == "cut"]
    if cuts and scenario.topology:
        lans = scenario.topology.spelt_out(scenario.nodes).lans
        if any({*pair} in cuts for lan in lans for pair in combinations(lan.members, 2)):
            yield "a cut within a LAN"


def model(routing: Routing) -> Model:
    """Returns the model of a routing protocol, in which links may fail and nodes do not."""
    return replace(
        ROUTED_NETWORK, tolerates=frozenset({"cut"}), breaches=cuts_within_lans, routing=routing
    )


def per_packet(
    text: str, by_type: Callable[[Scenario], Mapping[str, float]], remark: str = ""
) -> Formula:
    """Returns the formula of a protocol that sends so many messages for each packet."""
    return Formula(
        text, "packet", lambda history: len(read_run(history).traffic.packets), by_type, remark
    )


def algorithm(module_file: str, workload: type[RoutingWorkload], **fields: Any) -> Algorithm:
    """Returns the algorithm of a module, from the workload that names its protocol.

    `fields` has the title, the cost and the properties, and may replace any other field.
    """

    def settle_s(scenario: Scenario) -> float:
        """Returns time for the last packets and their loops. The workload waits for the tree."""
        protocol = workload.protocol(scenario)
        return max(_LEAST_SETTLE_S, 3 * protocol.flight_s(protocol.intact))

    defaults: dict[str, Any] = {
        "name": files.handout(module_file).stem,
        "problem": replace(PROBLEM, workload=workload),
        "service": workload.protocol.service,
        "model": model(workload.protocol.routing),
        "settle_s": settle_s,
        "reference": files.reference(module_file),
        "handout": files.handout(module_file),
        "params": Params,
        "search": SEARCH,
    }
    return Algorithm(**defaults | fields)
