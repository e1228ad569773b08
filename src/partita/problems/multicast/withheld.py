"""Recognises runs in which the workload cut a link for good, so that some messages never arrive."""

from partita.kit import Fault, History


def nothing_withheld(history: History) -> str | None:
    """A need of liveness properties. A `withhold` counts only if its multicast was made."""
    withhold = history.scenario.workload.withhold
    if not withhold or withhold.delay is not None:
        return None
    cut = Fault("cut", link=(withhold.node, withhold.to[0]))
    if any(injected.fault == cut for injected in history.faults("cut")):
        return "the workload held a link up for good"
    return None
