"""The events of a trace, undecoded, for what the records of a `History` do not cover."""

from partita.engine.causality import HappenedBefore
from partita.model.faults import NODE_MOVES, RATE_FAULTS, left_down
from partita.model.trace import (
    Abort,
    Calm,
    Deliver,
    Drop,
    DropReason,
    Epoch,
    Event,
    Inject,
    Invoke,
    Lift,
    Report,
    Return,
    Send,
    Serve,
    Stall,
    Waiting,
    Write,
)

__all__ = [
    "NODE_MOVES",
    "RATE_FAULTS",
    "Abort",
    "Calm",
    "Deliver",
    "Drop",
    "DropReason",
    "Epoch",
    "Event",
    "HappenedBefore",
    "Inject",
    "Invoke",
    "Lift",
    "Report",
    "Return",
    "Send",
    "Serve",
    "Stall",
    "Waiting",
    "Write",
    "left_down",
]
