"""What a number of runs add up to."""

from dataclasses import dataclass

from partita.model.verdict import Verdict
from partita.search.trial import Outcome


@dataclass(slots=True)
class Tally:
    runs: int = 0
    messages: int = 0
    operations: int = 0
    steps: int = 0
    stopped_at: Outcome | None = None
    """The first run that did not pass, leaving aside those in which nothing happened."""
    empty: int = 0
    own_time: bool = False
    """The solution has timers that no backend can skip."""

    @property
    def verdict(self) -> Verdict:
        return self.stopped_at.judgement.verdict if self.stopped_at else "pass"

    def add(self, other: "Tally") -> None:
        self.runs += other.runs
        self.messages += other.messages
        self.operations += other.operations
        self.steps += other.steps
        self.empty += other.empty
        self.own_time |= other.own_time
        self.stopped_at = self.stopped_at or other.stopped_at

    @classmethod
    def of(cls, outcome: Outcome) -> "Tally":
        judgement = outcome.judgement
        stopped_at = None if judgement.verdict == "pass" or judgement.empty else outcome
        return cls(
            1, judgement.messages, judgement.operations, outcome.steps, stopped_at, judgement.empty
        )
