"""IGMP: a querier asks on each link, and one member of each group answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    Parameters,
    Problem,
    ProgramSupport,
    Scenario,
    Search,
)
from partita.kit.topology import NEEDS_LANS, Shape
from partita.problems import files
from partita.problems.igmp import checks, figures, workload
from partita.problems.igmp.run import CHECK, RESPONSE, ROUTING, SERVICE
from partita.problems.routing.problem import ROUTED_NETWORK
from partita.v1.igmp.igmp_pb2 import DESCRIPTOR, Listing


class Params(Parameters):
    version: Annotated[int, Field(ge=1, le=2)] = 2
    """1 is RFC 1112, in which hosts leave in silence. 2 is RFC 2236."""
    second: Annotated[Duration, Field(gt=0)] = 0.1
    """How long one second of the protocol's timers lasts. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long. It is at most one `second`."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["round_trip"] > scenario.params["second"]:
        yield "a round_trip longer than the protocol's second"


_PROBLEM = Problem(
    name="igmp",
    service=DESCRIPTOR.services_by_name["HostGroups"],
    workload=workload.MembershipWorkload,
    handout=files.problem(__file__),
    reports=(Listing,),
    display=Display(figures=figures.figures, measures=figures.measures),
    programs=ProgramSupport(unsupported=NEEDS_LANS),
)

ALGORITHM = Algorithm(
    name="igmp",
    title="IGMP, versions 1 and 2",
    problem=_PROBLEM,
    service=SERVICE,
    model=replace(
        ROUTED_NETWORK,
        tolerates=frozenset({"crash", "restart"}),
        shapes=(Shape("lan"), Shape("lan"), Shape("campus")),
        breaches=_breaches,
        routing=ROUTING,
    ),
    cost="on each link in 125 s, one query and about one report for each group",
    properties=checks.PROPERTIES,
    settle_s=lambda scenario: (
        (RESPONSE + CHECK) * scenario.params["second"] + 2 * scenario.params["round_trip"]
    ),
    reference=files.reference(__file__, folder="routing"),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=({}, {}, {"second": 1.0}, {"version": 1}),
        nodes=(3, 8),
        runs={"calm": 80, "reordered": 200, "crashes": 150, "restarts": 150},
        real_runs=8,
        never_idle=True,
    ),
)
