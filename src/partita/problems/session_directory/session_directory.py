"""A session directory: each origin floods its sessions again and again, within their scope."""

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
from partita.kit.topology import NEEDS_LANS
from partita.problems import files
from partita.problems.routing.network import longest_hop_s
from partita.problems.routing.problem import ROUTED_NETWORK
from partita.problems.session_directory import checks, figures, workload
from partita.problems.session_directory.run import LONGEST, ROUTING, SERVICE
from partita.v1.session_directory.session_directory_pb2 import DESCRIPTOR, Listing


class Params(Parameters):
    second: Annotated[Duration, Field(gt=0)] = 0.002
    """How long one second of the protocol's timers lasts. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long."""


def _settle_s(scenario: Scenario) -> float:
    """Returns the time for the longest period, and for the flood that ends it."""
    return float(
        LONGEST * scenario.params["second"] + (len(scenario.nodes) + 2) * longest_hop_s(scenario)
    )


_PROBLEM = Problem(
    name="session-directory",
    service=DESCRIPTOR.services_by_name["Directory"],
    workload=workload.SessionWorkload,
    handout=files.problem(__file__),
    reports=(Listing,),
    display=Display(figures=figures.figures, measures=figures.measures),
    programs=ProgramSupport(unsupported=NEEDS_LANS),
)

ALGORITHM = Algorithm(
    name="session-directory",
    title="A session directory, as in SAP",
    problem=_PROBLEM,
    service=SERVICE,
    model=replace(
        ROUTED_NETWORK, tolerates=frozenset({"cut", "crash", "restart"}), routing=ROUTING
    ),
    cost="per session and period, one announcement, flooded within its scope",
    properties=checks.PROPERTIES,
    settle_s=_settle_s,
    reference=files.reference(__file__, folder="routing"),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=({}, {"second": 0.01}),
        nodes=(3, 7),
        runs={"calm": 60, "reordered": 120, "cuts": 100, "crashes": 100, "restarts": 200},
        real_runs=5,
        never_idle=True,
    ),
)
