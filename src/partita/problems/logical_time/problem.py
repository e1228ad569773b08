"""The problem of logical time, and the parts of a spec that its three clocks share."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.kit import Model, Problem, Scenario, Search
from partita.kit.topology import Shape
from partita.problems.logical_time.workload import EventWorkload

SEARCH = Search(runs={"reordered": 800})
SETTLE_S = 5.0
GRACE_S = 45.5
"""With the settle time, this lets a Post wait for the handout's 25 s, and its Note as long."""


def logical_time(
    service: ServiceDescriptor, event: type[Message], workload: type[EventWorkload]
) -> Problem:
    """Returns the problem for one clock. Stamps differ, so each has its own calls and reports."""
    return Problem(
        name="logical-time",
        service=service,
        workload=workload,
        handout=Path(__file__).with_suffix(".md"),
        reports=(event,),
    )


def _breaches(scenario: Scenario) -> Iterator[str]:
    if any(line.after for line in scenario.workload.script or ()):
        yield "hidden channel"


MODEL = Model(
    topology_name="strongly connected graph",
    shapes=(
        Shape("mesh"),
        Shape("line"),
        Shape("mesh"),
        Shape("random"),
        Shape("ring", directed=True),
    ),
    breaches=_breaches,
)
