"""What checkers allow for when the nodes are an ordinary program, with threads and channels."""

from partita.engine.history import History
from partita.engine.properties import CheckResult, Finding, NotJudged, Property
from partita.model.trace import Stall

THREAD_START_S = 0.1
"""On a machine that is not busy, a handler begins within this time of getting its call."""
_FIRST_BACKOFF_S = 2.0


def surely_before(history: History, first: int, second: int) -> bool:
    """Whether a node began on the input at one position before that at another.

    A program's threads may begin in any order, so there it takes a clear gap in time.
    """
    if not history.of_program:
        return first < second
    return history.events[second].time - history.events[first].time > THREAD_START_S


def unless_busy(promise: Property) -> Property:
    """Returns a copy of a property that counts on a program's threads to run promptly.

    What it finds in a program is not judged if the machine was busy. What it keeps stays kept.
    """

    def excuse(history: History, finding: Finding) -> CheckResult:
        if history.of_program and _was_busy(history):
            return NotJudged("the machine was busy, so the program's threads may have run late")
        return finding

    return promise.on_finding(excuse)


def _was_busy(history: History) -> bool:
    if history.all(Stall) or (history.end and history.end.busy):
        return True
    return sum(stall.seconds for stall in history.stalls) > THREAD_START_S


def backoff_s(history: History, down_s: float) -> float:
    """Returns how long after a restart the peers may still take a node for dead.

    A gRPC channel waits 1 s after its first refusal, and up to twice as long after each later one.
    """
    return _FIRST_BACKOFF_S + down_s if history.of_program else 0.0
