"""One run to make, and what came of it."""

from dataclasses import dataclass

from partita.model.choices import Dice, Tape
from partita.model.scenario import Scenario
from partita.model.trace import Event
from partita.model.verdict import Judgement


@dataclass(frozen=True, slots=True)
class Trial:
    scenario: Scenario
    dice: Dice


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: Trial
    events: list[Event]
    tape: Tape | None
    """None if the process died before it could hand the tape over."""
    judgement: Judgement
    steps: int = 0
    pages: tuple[tuple[float, str], ...] = ()
    """Scraped metrics, on a real backend."""

    @property
    def replay(self) -> Trial:
        """The same run again, from its choices alone."""
        return self.trial if self.tape is None else Trial(self.trial.scenario, Dice(tape=self.tape))
