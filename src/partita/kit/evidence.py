"""Helpers that keep a property from being reported as kept when nothing tested it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from partita.engine.history import History
from partita.engine.properties import CheckResult, Finding, NotJudged, Property
from partita.model.trace import Inject

_SEPARATING = ("partition", "cut", "pause")


def first_finding(findings: Iterable[Finding | None]) -> Finding | None:
    """Returns the first that is not None, and asks for no more after it."""
    return next(filter(None, findings), None)


def kept_if(tested: object, reason: str) -> NotJudged | None:
    """Returns the result of a check that found nothing: kept if `tested`, and else not judged."""
    return None if tested else NotJudged(reason)


def only_kept_if(promise: Property, evidence: Callable[[History], object], reason: str) -> Property:
    """Returns a copy that is not judged, for `reason`, on a clean run that has no `evidence`."""

    def check(history: History) -> CheckResult:
        return promise.check(history) or kept_if(evidence(history), reason)

    return replace(promise, check=check)


def in_loads_too(promise: Property) -> Property:
    """Returns a copy of a liveness property that loads judge too, unless nodes are cut off."""
    return replace(promise, from_boot=False).needing(_all_can_talk)


def _all_can_talk(history: History) -> str | None:
    if history.from_boot or not any(e.fault.kind in _SEPARATING for _, e in history.all(Inject)):
        return None
    return "nodes were cut off or paused during the load"


@dataclass
class CheckResults:
    """What one pass over a trace has tested and found, by the name of the property."""

    tested: set[str] = field(default_factory=set)
    found: dict[str, Finding] = field(default_factory=dict)

    def find(self, name: str, finding: Finding) -> None:
        """Only the first finding for a property is kept."""
        self.found.setdefault(name, finding)


def decided_by(
    results: Callable[[History], CheckResults], name: str, meaning: str, reason: str
) -> Property:
    """One of several properties that a pass decides. `reason` is for when it was not tested."""

    def check(history: History) -> CheckResult:
        decided = results(history)
        return decided.found.get(name) or kept_if(name in decided.tested, reason)

    return Property(name, meaning, check)
