"""The problem of clock synchronisation, and what reports and sweeps show of the clocks' errors."""

from collections.abc import Iterator
from math import isfinite
from typing import Annotated, Any

from partita.kit import (
    Call,
    Display,
    Duration,
    Field,
    History,
    Injected,
    Problem,
    ProgramSupport,
    in_order,
)
from partita.kit.figures import Caption, Figure, Reading
from partita.problems import files
from partita.problems.clock_sync.sync_log import ClockRead, sync_log
from partita.problems.clock_sync.workload import ClockWorkload
from partita.v1.clock_sync import clock_sync_pb2

Timeout = Annotated[Duration, Field(ge=0.025)]


def _full_readings(history: History) -> Iterator[list[ClockRead]]:
    """Yields the readings of each time that all running nodes were read with no Sync between."""
    records: list[ClockRead | Call[Any, Any] | Injected] = in_order(
        (read for read in sync_log(history).reads if isfinite(read.error_s)),
        history.calls("Sync"),
        (fault for fault in history.faults() if fault.node),
    )
    running, reads = set(history.nodes), dict[int, ClockRead]()
    for record in records:
        match record:
            case ClockRead():
                reads[record.node] = record
                if len(reads) < len(running):
                    continue
                yield list(reads.values())
            case Injected(kind="crash" | "pause"):
                running.discard(record.node)
            case Injected(kind="restart" | "resume"):
                running.add(record.node)
        reads.clear()


def _skew_ms(reads: list[ClockRead]) -> float:
    errors = [read.error_s for read in reads]
    return 1000 * (max(errors) - min(errors))


def figures(history: History) -> Iterator[Figure]:
    for read in sync_log(history).reads:
        if isfinite(error_ms := 1000 * read.error_s):
            yield Reading("Clock error (ms)", f"node {read.node}", read.ended_s, error_ms, "lines")
            yield Caption(read.at, f"{error_ms:+z,.1f} ms")
    for reads in _full_readings(history):
        time_s = reads[-1].ended_s
        yield Reading("Clock skew (ms)", "fastest − slowest", time_s, _skew_ms(reads), "lines")


def measures(history: History) -> dict[str, float]:
    """Returns the largest error and the skew when the nodes were last read."""
    if not (readings := list(_full_readings(history))):
        return {}
    return {
        "clock error (ms)": 1000 * max(abs(read.error_s) for read in readings[-1]),
        "clock skew (ms)": _skew_ms(readings[-1]),
    }


def clock_sync(workload: type[ClockWorkload]) -> Problem:
    """Returns the problem with one algorithm's clients."""
    return Problem(
        name="clock-sync",
        service=clock_sync_pb2.DESCRIPTOR.services_by_name["ClockSync"],
        workload=workload,
        handout=files.problem(__file__),
        waits_in=frozenset({"Sync"}),
        display=Display(figures, measures),
        programs=ProgramSupport(unsupported="its nodes must read a clock that Partita sets"),
    )
