"""Finds the span of a trace for which each fault held."""

from dataclasses import dataclass

from partita.engine.history import History
from partita.engine.links import ActiveFault
from partita.model.faults import Fault
from partita.model.trace import Calm, Inject, Lift
from partita.report.fault_tracker import FaultTracker


@dataclass(slots=True)
class Band:
    fault: Fault
    start: int
    stop: int
    """Positions in the trace. One that never ends stops past the last event."""


def bands(history: History) -> list[Band]:
    tracker, found = FaultTracker(), dict[ActiveFault, Band]()
    for position, event in history.merged(Inject, Lift, Calm):
        begun, ended = tracker.hear(event)
        found |= {active: Band(active.fault, position, len(history.events)) for active in begun}
        for active in ended:
            found[active].stop = position
    return [band for band in found.values() if band.fault.kind != "clock"]
