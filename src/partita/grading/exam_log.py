"""Keeps the steps of an exam as they are taken, and turns the run that ends it into a flaw."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from partita.grading.marks import CONTAINERS, Exam, Flaw, Step
from partita.grading.part import SCENARIOS, Part
from partita.model.choices import Stream
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame, Failure, Log
from partita.model.verdict import NOTHING_JUDGED
from partita.problems import find
from partita.report import searches
from partita.report.counterexample import counterexample_text
from partita.runner.experiment import insist_on_faults
from partita.runner.trial import Outcome, judged, within_model
from partita.search.generator import TrialGenerator
from partita.search.result import Explanation
from partita.search.tally import Tally

_KEPT_LOG_LINES = 200
_MAY_BE_THE_VERSION = re.compile(r"\b(Syntax|Import|ModuleNotFound|Attribute|Name|Type)Error\b")
_NO_PROGRESS = Flaw("progress", "no call finished and nothing was reported, in any run")

Explain = Callable[[Outcome], Explanation]


class ExamLog:
    def __init__(self, part: Part, solution: Solution, stages: Iterable[str], backend: str) -> None:
        """`backend` is the one that a counterexample names."""
        self._part, self._solution, self._algorithm = part, solution, find(part.algorithm)
        self._backend = backend
        names = list(stages)
        if part.all_scenarios or SCENARIOS in part.withheld:
            names.append(SCENARIOS)
        if backend == "sim":
            names.append(CONTAINERS)
        self.steps = {name: Step(name, "not reached") for name in names}
        self._ending, self._searched = Exam(), Tally()

    @property
    def exam(self) -> Exam:
        exam = replace(self._ending, steps=tuple(self.steps.values()))
        if exam.flaw or exam.trouble:
            return exam
        return replace(exam, properties=self._searched.properties)

    def refuse(self, blame: Blame) -> None:
        """Fails the first step for a solution that cannot even be started."""
        trial = TrialGenerator(self._algorithm, Stream("refused")).calm()
        outcome, first = judged(trial, [Failure(0, 0, blame)], None), next(iter(self.steps))
        self.steps[first] = Step(first, "fail")
        flaw = self._flaw(Explanation(outcome, outcome))
        self._ending = Exam(flaw=replace(flaw, counterexample=""))

    def judge_stage(
        self, stage: str, total: Tally, explain: Explain, *, needs_progress: bool = True
    ) -> bool:
        """Sets a stage's verdict from its runs, and says whether it passed."""
        self.steps[stage] = Step(stage, total.verdict, total.runs)
        if found := total.stopped_at:
            failed = found.judgement.verdict == "fail"
            self._end(explain(found) if failed else Explanation(found, found))
        elif needs_progress and total.empty == total.runs:
            self.steps[stage] = Step(stage, "fail", total.runs)
            self._ending = Exam(flaw=_NO_PROGRESS)
        return self.steps[stage].verdict == "pass"

    def add_stage(
        self, stage: str, total: Tally, explain: Explain, *, needs_progress: bool = True
    ) -> bool:
        """Judges a stage of the search, and also notes what it has tested."""
        if not self.judge_stage(stage, total, explain, needs_progress=needs_progress):
            return False
        self._searched.add(total)
        if untested := searches.why_no_evidence(stage, total):
            self.steps[stage] = replace(self.steps[stage], untested=untested)
        return True

    def end_search(self) -> bool:
        """Says whether the stages, which all passed, have judged anything."""
        if self._searched.judged_nothing:
            self._ending = Exam(trouble=NOTHING_JUDGED)
        return not self._searched.judged_nothing

    def add_scenarios(
        self, run: Callable[[tuple[Scenario, ...]], Iterable[Outcome]], *, strict: bool
    ) -> None:
        """Runs the public scenarios and then, if they pass, the private ones. None is shrunk.

        If `strict`, a scenario whose fault never takes effect is not passed.
        """
        count, number = len(self._part.all_scenarios), 0
        self.steps[SCENARIOS] = Step(SCENARIOS, "pass", count)
        kinds = ((self._part.scenarios, False), (self._part.private_scenarios, True))
        for scenarios, private in kinds:
            for outcome in run(scenarios):
                outcome, number = within_model(self._algorithm, outcome), number + 1
                if strict:
                    outcome = replace(insist_on_faults(outcome), set_aside=False)
                elif untested := _why_no_evidence(outcome):
                    self.steps[SCENARIOS] = Step(SCENARIOS, "pass", count, untested)
                if Tally.of(outcome).stopped_at:
                    self.steps[SCENARIOS] = Step(SCENARIOS, outcome.judgement.verdict, number)
                    self._end(Explanation(outcome, outcome), private=private)
                    return

    def add_confirmation(self, real: "ExamLog") -> None:
        """Takes in the same stages from real nodes. What did not pass there has not passed."""
        runs, ending = sum(step.runs for step in real.steps.values()), real._ending
        if not (ending.flaw or ending.trouble):
            self.steps[CONTAINERS] = Step(CONTAINERS, "pass", runs)
            return
        for name in self.steps:
            if (step := real.steps.get(name, Step(name, "not reached"))).verdict != "pass":
                self.steps[name] = step
        self.steps[CONTAINERS] = Step(CONTAINERS, "fail" if ending.flaw else "inconclusive", runs)
        self._ending = ending

    def _end(self, shown: Explanation, *, private: bool = False) -> None:
        judgement = shown.smallest.judgement
        if judgement.verdict == "fail":
            self._ending = Exam(flaw=replace(self._flaw(shown), private=private))
        else:
            self._ending = Exam(trouble=judgement.reason, worth_retrying=judgement.worth_retrying)

    def _flaw(self, shown: Explanation) -> Flaw:
        outcome = shown.smallest
        violation = outcome.judgement.violations[0]
        picture = searches.picture(self._algorithm, shown)
        if _MAY_BE_THE_VERSION.search(violation.message):
            picture += f"\n\n  This assignment runs on Python {self._part.python}."
        return Flaw(
            violation.property,
            violation.message,
            picture,
            counterexample_text(_without_log_flood(outcome), self._solution, self._backend),
            simulated=self._backend == "sim",
        )


def _why_no_evidence(scenario: Outcome) -> str:
    """Says why a scenario tested nothing, in words that give no private one away."""
    if scenario.set_aside:
        return "a scenario left the algorithm's model"
    if scenario.judgement.empty:
        return "a scenario gave nothing to judge"
    if insist_on_faults(scenario).judgement.verdict != scenario.judgement.verdict:
        return "a scenario's fault touched nothing"
    return ""


def _without_log_flood(outcome: Outcome) -> Outcome:
    """Keeps only the last lines of a long log, since a replay prints them all again."""
    logs = [at for at, event in enumerate(outcome.events) if isinstance(event, Log)]
    if not (dropped := set(logs[:-_KEPT_LOG_LINES])):
        return outcome
    events = [event for at, event in enumerate(outcome.events) if at not in dropped]
    return judged(outcome.trial, events, outcome.tape)
