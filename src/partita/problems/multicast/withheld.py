"""Runs in which the workload holds a link up for good, so that some messages never arrive."""

from partita.kit import Fault, History
from partita.kit.trace import Inject


def nothing_withheld(history: History) -> str | None:
    """A need of liveness. A `withhold` counts only if its multicast was made."""
    hold = history.scenario.workload.withhold
    if not hold or hold.delay is not None:
        return None
    cut = Fault("cut", link=(hold.node, hold.to[0]))
    if any(inject.fault == cut for _, inject in history.all(Inject)):
        return "the workload held a link up for good"
    return None
