"""The problem of logical time, and the spec and figures that its three clocks share."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.kit import Algorithm, History, Model, Problem, Scenario, Search
from partita.kit.figures import Caption
from partita.kit.topology import Shape
from partita.problems import files
from partita.problems.logical_time.checks import FORMULA
from partita.problems.logical_time.timeline import timeline_of
from partita.problems.logical_time.workload import EventWorkload

SEARCH = Search(runs={"reordered": 800})
_SETTLE_S = 5.0
_GRACE_S = 45.5
"""With the settle time, this lets a Post wait for the handout's 25 s, and its Note as long."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if any(line.after for line in scenario.workload.script or ()):
        yield "hidden channel"


_MODEL = Model(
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


def clock_algorithm(
    module_file: str,
    calls: ServiceDescriptor,
    event: type[Message],
    workload: type[EventWorkload],
    search: Search = SEARCH,
    **fields: Any,
) -> Algorithm:
    """Returns the clock that is named after its module. `fields` are the rest of `Algorithm`.

    Stamps differ, so each clock has its own client `calls`, and its own report of an `event`.
    """
    problem = Problem(
        name="logical-time",
        service=calls,
        workload=workload,
        handout=files.problem(__file__),
        reports=(event,),
    )
    return Algorithm(
        name=files.handout(module_file).stem,
        problem=problem,
        model=_MODEL,
        formula=FORMULA,
        settle_s=_SETTLE_S,
        grace_s=_GRACE_S,
        reference=files.reference(module_file),
        handout=files.handout(module_file),
        search=search,
        **fields,
    )


def stamp_captions(history: History, stamp_at: Callable[[int], str]) -> Iterator[Caption]:
    """Yields each event's name and stamp. A receipt has a name of its own only in a script."""
    names = {line.key: line.event for line in history.scenario.workload.script or ()}
    for at, event in timeline_of(history).reported.items():
        name = names.get((event.node, event.name), "" if event.send else event.name)
        yield Caption(at, f"{name}: {stamp_at(at)}" if name else stamp_at(at))


def mean_note_size(history: History, count_integers: Callable[[bytes], int]) -> dict[str, float]:
    sizes = [count_integers(send.data) for _, send in history.peer_sends]
    return {"integers per message": sum(sizes) / len(sizes)} if sizes else {}
