"""What a sweep keeps of one run."""

from dataclasses import dataclass
from typing import Self

from partita.engine.history import History
from partita.model.verdict import Verdict
from partita.problems import find
from partita.report.late_messages import LateMessages, late_messages
from partita.report.text import printable, shorten
from partita.runner.experiment import as_expected, insist_on_faults
from partita.runner.trial import Outcome
from partita.sweep.measures import Numbers, details, measures

_MAX_REASON_CHARS = 300


@dataclass(frozen=True, slots=True)
class Result:
    """The verdict and measures of one run. This is a stored format."""

    verdict: Verdict
    violated: tuple[str, ...]
    reason: str
    as_expected: bool
    whole: bool
    """It ran to its end, so its measures are not cut short."""
    spoilt: bool
    """The machine spoilt it, so it is worth making again."""
    time_scale: float
    measures: Numbers
    details: Numbers
    not_judged: tuple[str, ...] = ()
    late: LateMessages | None = None
    left_simulator: str = ""
    """Why the simulator could not run an ordinary program."""

    @classmethod
    def of(cls, outcome: Outcome, *, repeatable: bool = False, real_time: bool = False) -> Self:
        """Measures a run.

        A `repeatable` one would end in the same way again, whatever stopped it.
        """
        outcome = insist_on_faults(outcome)
        judgement, scenario = outcome.judgement, outcome.trial.scenario
        history = History(scenario, outcome.events)
        reason = next((each.message for each in judgement.violations), judgement.reason)
        algorithm = find(scenario.algorithm)
        return cls(
            judgement.verdict,
            tuple(each.property for each in judgement.violations),
            printable(shorten(reason, _MAX_REASON_CHARS)),
            as_expected(outcome),
            history.settled,
            judgement.worth_retrying and not repeatable,
            outcome.scale,
            measures(algorithm, history),
            details(algorithm, history),
            tuple(judgement.not_judged),
            late_messages(algorithm, history) if real_time else None,
        )

    @property
    def counts(self) -> bool:
        """Whether the run goes into the means."""
        return self.whole and (self.verdict == "pass" or self.as_expected)
