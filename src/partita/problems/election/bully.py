"""The bully election: a node that misses the leader challenges all higher ids."""

from dataclasses import replace
from typing import Annotated

from partita.kit import Algorithm, Duration, Field, Model, Parameters, Scenario, Search
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION
from partita.v1.election import bully_pb2


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.5
    """Longer than any round trip."""
    heartbeat: Annotated[Duration, Field(ge=0.01)] = 0.25
    """The time between two of the leader's Heartbeats."""


def _settle_s(scenario: Scenario) -> float:
    """Returns time for a silence, a failed election and a good one, each with generous timers."""
    timeout_s: float = scenario.params["timeout"]
    heartbeat_s: float = scenario.params["heartbeat"]
    return 8 * heartbeat_s + (10 + len(scenario.nodes)) * timeout_s


# A node that has no leader starts an election by itself, so no program needs to serve Elect.
_PROGRAMS = replace(ELECTION.programs, optional_calls=lambda scenario: ("Elect",))

ALGORITHM = Algorithm(
    name="bully",
    title="The bully election",
    problem=replace(ELECTION, programs=_PROGRAMS),
    service=bully_pb2.DESCRIPTOR.services_by_name["Bully"],
    model=Model(fifo=True, round_trip="timeout", tolerates=frozenset({"crash", "restart"})),
    cost="reported, not judged",
    properties=(checks.agreement_once_settled, checks.termination(_settle_s, {"Election"})),
    settle_s=_settle_s,
    black_box=(checks.agreement_once_settled, checks.termination(_settle_s)),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[
            {"timeout": 0.5, "heartbeat": 0.25},
            {"timeout": 1.0, "heartbeat": 0.5},
            {"timeout": 1.0, "heartbeat": 0.25},
            {"timeout": 8.0, "heartbeat": 4.0},
        ],
        runs={"calm": 40, "reordered": 80},
        real_runs=12,
    ),
)
