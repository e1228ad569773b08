"""Tracks which faults hold at each point of a trace."""

from dataclasses import dataclass

from partita.engine.history import History
from partita.engine.links import ActiveFault, Links
from partita.model.choices import Choices, Schedule
from partita.model.faults import NODE_MOVES, Fault, Network
from partita.model.trace import Calm, Event, Inject, Lift


class FaultTracker:
    def __init__(self) -> None:
        self._links = Links(Network(), False, Choices(Schedule()))
        """They say which faults a heal, a partition or the calm has ended."""
        self._on_nodes: dict[tuple[int | None, str], ActiveFault] = {}
        """A node has at most one on its process, one on its clock and one on its messages."""

    def hear(self, event: Event) -> tuple[list[ActiveFault], list[ActiveFault]]:
        """Returns the faults that begin with this event, and those that end with it."""
        before = self._all()
        if isinstance(event, Calm):
            self._links.calm()
        elif isinstance(event, Lift):
            self._links.lift(event.fault)
        elif isinstance(event, Inject) and event.fault.node is None:
            self._links.add(ActiveFault(event.fault))
        elif isinstance(event, Inject):
            part = "process" if event.fault.kind in NODE_MOVES else event.fault.kind
            self._on_nodes[event.fault.node, part] = ActiveFault(event.fault)
        after = self._all()
        return [a for a in after if a not in before], [a for a in before if a not in after]

    @property
    def faults(self) -> list[Fault]:
        """The faults that hold now."""
        return [active.fault for active in self._all()]

    def _all(self) -> dict[ActiveFault, None]:
        faults = *self._links.faults, *self._on_nodes.values()
        return dict.fromkeys(active for active in faults if not active.fault.mends)


@dataclass(slots=True)
class Band:
    fault: Fault
    start: int
    stop: int
    """Positions in the trace. One that never ends stops past the last event."""


def bands(history: History) -> list[Band]:
    """Returns the span of the trace for which each fault held, except a clock's."""
    tracker, found = FaultTracker(), dict[ActiveFault, Band]()
    for position, event in history.merged(Inject, Lift, Calm):
        begun, ended = tracker.hear(event)
        found |= {active: Band(active.fault, position, len(history.events)) for active in begun}
        for active in ended:
            found[active].stop = position
    return [band for band in found.values() if band.fault.kind != "clock"]
