"""The problem of clock synchronisation."""

from pathlib import Path
from typing import Annotated

from partita.kit import Display, Duration, Field, Problem, ProgramSupport
from partita.problems.clock_sync.figures import figures, measures
from partita.problems.clock_sync.workload import ClockWorkload
from partita.v1.clock_sync import clock_sync_pb2

Timeout = Annotated[Duration, Field(ge=0.025)]


def clock_sync(workload: type[ClockWorkload]) -> Problem:
    """Returns the problem with one algorithm's clients."""
    return Problem(
        name="clock-sync",
        service=clock_sync_pb2.DESCRIPTOR.services_by_name["ClockSync"],
        workload=workload,
        handout=Path(__file__).with_suffix(".md"),
        waits_in=frozenset({"Sync"}),
        display=Display(figures, measures),
        programs=ProgramSupport(unsupported="its nodes must read a clock that Partita sets"),
    )
