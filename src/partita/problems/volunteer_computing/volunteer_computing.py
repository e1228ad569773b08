from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import (
    Algorithm,
    Duration,
    Formula,
    History,
    Model,
    Problem,
    Scenario,
    Settings,
    message_cost,
    when_calm,
)
from partita.kit.text import plural
from partita.kit.topology import Topology
from partita.problems import files
from partita.problems.volunteer_computing import checks, figures, schedule, workload
from partita.problems.volunteer_computing.ledger import ledger_of
from partita.v1.volunteer_computing import volunteer_computing_pb2 as messages

_SERVICES = messages.DESCRIPTOR.services_by_name
_LIMIT = "2 messages each time that a unit is assigned"


class Params(Settings):
    deadline: Annotated[Duration, Field(ge=0.1)] = 0.5
    """After so long with no Result, a unit may be assigned again."""


def _star(ids: Sequence[int]) -> Topology:
    server, *workers = ids
    peers = {server: tuple(sorted(workers)), **dict.fromkeys(workers, (server,))}
    return Topology(peers, dict.fromkeys(workers, "worker") | {server: "server"})


def _allowance(history: History) -> tuple[int, str]:
    count = sum(len(unit.assignments) for unit in ledger_of(history).units)
    return 2 * count, plural(count, "assignment")


def _settle_s(scenario: Scenario) -> float:
    """A unit may go to each dead worker in turn, and wait out its deadline there."""
    deadline_s: float = scenario.params["deadline"]
    return 2 * (len(scenario.nodes) + 1) * deadline_s


VOLUNTEER_COMPUTING = Problem(
    name="volunteer-computing",
    service=_SERVICES["Project"],
    reports=(messages.Compute, messages.Counted),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="one job of one or two units",
    handout=Path(__file__).with_name("problem.md"),
    harness_calls=frozenset({"Computed"}),
    waits_in=frozenset({"RunJob"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.TERMINATION,),
)

ALGORITHM = Algorithm(
    name="volunteer-computing",
    title="Volunteer computing",
    problem=VOLUNTEER_COMPUTING,
    service=_SERVICES["VolunteerComputing"],
    model=Model(
        _star,
        "workers around one server",
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=2,
        max_down=lambda nodes: nodes - 2,
        survives_outages=True,
    ),
    cost="2 per unit, and 2 more for each missed deadline",
    properties=(
        checks.EXACTLY_ONCE,
        checks.AUTHENTICITY,
        checks.LIVENESS,
        schedule.DEADLINES,
        schedule.LATE_RESULTS,
        schedule.NO_IDLING,
        when_calm(message_cost(_LIMIT, _allowance, free="Fetch"), f"{_LIMIT}, besides `Fetch`"),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{"deadline": 0.25}, {"deadline": 1.0}, {"deadline": 6.0}],
    vary_workload=workload.vary,
    search_nodes=(3, 5),
    search_runs={
        "calm": 300,
        "reordered": 500,
        "stalled": 120,
        "crashes": 1_400,
        "restarts": 1_000,
    },
    errand="Assignment",
    formula=Formula(
        "2",
        "unit",
        lambda history: len(ledger_of(history).units),
        lambda scenario: {"Assignment": 1, "Result": 1},
        "each missed deadline adds up to 2.",
    ),
)
