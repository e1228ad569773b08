"""The problem, and all that its algorithms have in common."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from partita.kit import Algorithm, History, Model, Problem, Scenario, Stream
from partita.kit.topology import NEEDS_LANS, Shape
from partita.problems import files
from partita.problems.routing import clients, unicast, workload
from partita.problems.routing.cases import docket
from partita.problems.routing.figures import figures
from partita.problems.routing.measures import measures
from partita.problems.routing.protocol import Params, Protocol
from partita.problems.routing.world import Outages
from partita.v1.routing import routing_pb2

NETWORKS = (Shape("grid"), *[Shape("campus")] * 6, Shape("ring"), Shape("random"))
_LEAST_SETTLE_S = 0.5
_FROM_BOOT = (
    "acknowledged-joins",
    "building-cost",
    "database",
    "explicit-join",
    "freshness",
    "full-updates",
    "independence",
    "keepalive",
    "membership",
    "one-tree",
    "poisoned-reverse",
    "quiescence",
    "refresh",
    "shortest-paths",
    "tunnels",
)
"""These rest on control messages that may be as old as the cluster. The other properties are about
packets, and each load sends its own to groups of its own."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    cuts = [set(p.fault.link or ()) for p in scenario.faults if p.fault.kind == "cut"]
    if cuts and scenario.topology:
        lans = scenario.topology.spelt_out(scenario.nodes).lans
        if any({*pair} in cuts for lan in lans for pair in combinations(lan.members, 2)):
            yield "a cut within a LAN"


def model(kind: type[Protocol], **changes: Any) -> Model:
    usual: dict[str, Any] = {
        "topology_name": "any network of routers, hosts and LANs",
        "knows": "neighbours",
        "fifo": True,
        "round_trip": "round_trip",
        "tolerates": frozenset({"cut"}),
        "min_nodes": 2,
        "shapes": NETWORKS,
        "breaches": _breaches,
        "routing": kind.routing,
    }
    return Model(**usual | changes)


def _stranded(kind: type[Protocol], history: History) -> str | None:
    if any(case.sure for case in docket(history, kind).cases):
        return None
    return "no packet was sent while the network and its group were still. Let the run last longer"


def problem(kind: type[Protocol]) -> Problem:
    return Problem(
        name="routing",
        service=routing_pb2.DESCRIPTOR.services_by_name["Routing"],
        reports=(routing_pb2.Delivery,),
        settings=workload.Workload,
        workload=partial(clients.play, kind),
        vary=workload.vary,
        smallest=workload.smallest,
        smallest_in_words="the first node sends to the last",
        handout=Path(__file__).with_suffix(".md"),
        figures=partial(figures, kind),
        no_programs=NEEDS_LANS,
        measures=partial(measures, kind),
        stranded=partial(_stranded, kind),
        harness_calls=frozenset({"Reroute"}),
        notices=partial(unicast.notices, kind.routing),
    )


def algorithm(module_file: str, kind: type[Protocol], **own: Any) -> Algorithm:
    """`own` has the title, service, cost and properties, and may replace any other part."""

    def settle_s(scenario: Scenario) -> float:
        """The workload waits for the tree itself. This is for its last packets, and their loops."""
        flight_s = kind(scenario).flight_s(Outages(scenario, kind.routing).world)
        return max(_LEAST_SETTLE_S, 3 * flight_s)

    def vary(
        choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> workload.Workload:
        return workload.vary(choices, nodes, pause_s, kind.lifetime * params["second"])

    usual: dict[str, Any] = {
        "name": Path(module_file).stem.replace("_", "-"),
        "problem": problem(kind),
        "model": model(kind),
        "settle_s": settle_s,
        "reference": files.reference(module_file),
        "handout": files.handout(module_file),
        "params": Params,
        "vary_workload": vary,
        "search_nodes": (3, 9),
        "search_runs": {"calm": 80, "reordered": 200, "cuts": 200},
        "real_runs": 6,
        "restless": True,
    }
    own["properties"] = tuple(
        replace(each, from_boot=each.name in _FROM_BOOT) for each in own["properties"]
    )
    return Algorithm(**usual | own)
