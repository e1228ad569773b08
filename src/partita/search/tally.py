"""Adds up the runs of a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from partita.model.trace import End
from partita.model.verdict import NOTHING_JUDGED, Verdict
from partita.runner.trial import Outcome


@dataclass(slots=True)
class Tally:
    runs: int = 0
    messages: int = 0
    operations: int = 0
    steps: int = 0
    stopped_at: Outcome | None = None
    """The first run that did not pass, leaving aside those in which nothing happened."""
    empty: int = 0
    """Runs in which no call finished and nothing was reported."""
    own_time: bool = False
    """The solution has timers that no backend can skip."""
    properties: Mapping[str, str | None] = field(default_factory=dict)
    """Each property, with None if some run judged it, and otherwise the reason of the first run."""
    faulted: int = 0
    """Runs in which a fault touched a node or a message."""
    excused: int = 0
    """Runs that failed on a busy machine, and passed when they were made again."""

    @property
    def verdict(self) -> Verdict:
        return self.stopped_at.judgement.verdict if self.stopped_at else "pass"

    @property
    def judged_nothing(self) -> bool:
        return bool(self.properties) and all(self.properties.values())

    def add(self, other: "Tally") -> None:
        self.runs += other.runs
        self.messages += other.messages
        self.operations += other.operations
        self.steps += other.steps
        self.empty += other.empty
        self.own_time |= other.own_time
        self.faulted += other.faulted
        self.excused += other.excused
        if other.properties != self.properties:
            self.properties = _best_of(self.properties, other.properties)
        self.stopped_at = self.stopped_at or other.stopped_at

    @classmethod
    def of(cls, outcome: Outcome) -> "Tally":
        if outcome.set_aside:
            return cls(steps=outcome.steps)
        judgement = outcome.judgement
        stopped_at = None if judgement.verdict == "pass" or judgement.empty else outcome
        return cls(
            runs=1,
            messages=judgement.messages,
            operations=judgement.operations,
            steps=outcome.steps,
            stopped_at=stopped_at,
            empty=int(judgement.empty and judgement.reason != NOTHING_JUDGED),
            properties=judgement.properties,
            faulted=int(not judgement.empty and _met_a_fault(outcome)),
            excused=int(outcome.excused),
        )


def _best_of(
    earlier: Mapping[str, str | None], later: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Merges two tallies' properties, so that one counts as judged if either judged it."""
    merged = dict(earlier)
    for name, reason in later.items():
        if reason is None or name not in merged:
            merged[name] = reason
    return merged


def _met_a_fault(outcome: Outcome) -> bool:
    network = outcome.trial.scenario.network
    if (network.loss or network.duplicate) and outcome.judgement.messages:
        return True
    if not (outcome.trial.scenario.faults and outcome.events):
        return False
    end = outcome.events[-1]
    return isinstance(end, End) and any(end.touched)
