from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Scenario, Settings
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION
from partita.v1.election import bully_pb2


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.5
    """Longer than any round trip."""
    heartbeat: Annotated[Duration, Field(ge=0.01)] = 0.25
    """The time between two of the leader's Heartbeats."""


def _settle_s(scenario: Scenario) -> float:
    """Room for a silence, a failed election and a good one, each with generous timers."""
    timeout_s: float = scenario.params["timeout"]
    heartbeat_s: float = scenario.params["heartbeat"]
    return 8 * heartbeat_s + (10 + len(scenario.nodes)) * timeout_s


ALGORITHM = Algorithm(
    name="bully",
    title="The bully election",
    problem=ELECTION,
    service=bully_pb2.DESCRIPTOR.services_by_name["Bully"],
    model=Model(fifo=True, round_trip="timeout", tolerates=frozenset({"crash", "restart"})),
    cost="reported, not judged",
    properties=(checks.SETTLED_AGREEMENT, checks.termination(_settle_s, {"Election"})),
    settle_s=_settle_s,
    black_box=(checks.SETTLED_AGREEMENT, checks.termination(_settle_s, ())),
    optional_calls=lambda scenario: ("Elect",),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[
        {"timeout": 0.5, "heartbeat": 0.25},
        {"timeout": 1.0, "heartbeat": 0.5},
        {"timeout": 1.0, "heartbeat": 0.25},
        {"timeout": 8.0, "heartbeat": 4.0},
    ],
    search_runs={"calm": 40, "reordered": 80},
    real_runs=12,
)
