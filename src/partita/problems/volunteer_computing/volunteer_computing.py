"""The lab on volunteer computing: a server hands units of work to slow and unreliable workers."""

from functools import partial
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    Formula,
    History,
    Model,
    Parameters,
    Problem,
    Scenario,
    Search,
    message_cost,
    when_calm,
)
from partita.kit.roles import star
from partita.kit.text import plural
from partita.problems import files
from partita.problems.volunteer_computing import checks, figures, scheduling_checks
from partita.problems.volunteer_computing.jobs import jobs_of
from partita.problems.volunteer_computing.workload import JobWorkload
from partita.v1.volunteer_computing import volunteer_computing_pb2 as pb

_SERVICES = pb.DESCRIPTOR.services_by_name
_LIMIT = "2 messages each time that a unit is assigned"


class Params(Parameters):
    deadline: Annotated[Duration, Field(ge=0.1)] = 0.5
    """After so long with no Result, a unit may be assigned again."""


def _allowance(history: History) -> tuple[int, str]:
    count = sum(len(unit.assignments) for unit in jobs_of(history).units)
    return 2 * count, plural(count, "assignment")


def _settle_s(scenario: Scenario) -> float:
    """Allows a unit to go to each dead worker in turn, and to wait out its deadline there."""
    deadline_s: float = scenario.params["deadline"]
    return 2 * (len(scenario.nodes) + 1) * deadline_s


VOLUNTEER_COMPUTING = Problem(
    name="volunteer-computing",
    service=_SERVICES["Project"],
    reports=(pb.Compute, pb.Counted),
    workload=JobWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"RunJob"}),
    display=Display(figures.figures, figures.measures),
    properties=(checks.termination,),
)

ALGORITHM = Algorithm(
    name="volunteer-computing",
    title="Volunteer computing",
    problem=VOLUNTEER_COMPUTING,
    service=_SERVICES["VolunteerComputing"],
    model=Model(
        topology=partial(star, centre="server", others="worker"),
        topology_name="workers around one server",
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=2,
        max_down=lambda nodes: nodes - 2,
        survives_outages=True,
    ),
    cost="2 per unit, and 2 more for each missed deadline",
    properties=(
        checks.exactly_once,
        checks.authenticity,
        checks.jobs_end,
        scheduling_checks.deadlines,
        scheduling_checks.late_results,
        scheduling_checks.no_idling,
        when_calm(message_cost(_LIMIT, _allowance, free="Fetch"), f"{_LIMIT}, besides `Fetch`"),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[{"deadline": 0.25}, {"deadline": 1.0}, {"deadline": 6.0}],
        nodes=(3, 5),
        runs={"calm": 300, "reordered": 500, "stalled": 120, "crashes": 1_400, "restarts": 1_000},
        work_message="Assignment",
    ),
    formula=Formula(
        "2",
        "unit",
        lambda history: len(jobs_of(history).units),
        lambda scenario: {"Assignment": 1, "Result": 1},
        "each missed deadline adds up to 2.",
    ),
)
