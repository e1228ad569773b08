"""What an exam found of one solution, and the points that follow from it."""

from dataclasses import dataclass
from typing import Literal

from partita.grading.assignment import SCENARIOS, Part
from partita.search.stages import STAGES

CONTAINERS = "containers"
"""The step in which real nodes confirm what the simulator said."""
WHOLE = "all"
StepVerdict = Literal["pass", "fail", "inconclusive", "not reached"]
_MEANINGS = {
    **{name: stage.meaning for name, stage in STAGES.items()},
    SCENARIOS: "the assignment's own",
    CONTAINERS: "the stages that passed, again on real nodes",
}


@dataclass(frozen=True)
class Step:
    name: str
    verdict: StepVerdict
    runs: int = 0


@dataclass(frozen=True)
class Flaw:
    property: str
    message: str
    picture: str = ""
    """What `check` would print."""
    counterexample: str = ""
    private: bool = False
    """It comes from a private scenario."""

    def briefly(self) -> str:
        if self.private:
            return f"{self.property}, in a private scenario"
        return "not written yet" if ": not written yet: " in self.message else self.property

    def for_student(self) -> "Flaw":
        """A solution's own words could quote the scenario, so only the property is told."""
        if not self.private:
            return self
        return Flaw(self.property, "a private scenario breaks this", private=True)


@dataclass(frozen=True)
class Exam:
    steps: tuple[Step, ...] = ()
    flaw: Flaw | None = None
    trouble: str = ""
    """Why there is no verdict."""
    worth_retrying: bool = False


@dataclass(frozen=True)
class Mark:
    """One line of a part's result."""

    name: str
    verdict: StepVerdict
    runs: int
    remark: str
    earned: float
    worth: float


def marks(part: Part, exam: Exam) -> tuple[Mark, ...]:
    whole, found = not (exam.flaw or exam.trouble), []
    for step in exam.steps:
        worth, remark = part.stages.get(step.name, 0), _MEANINGS[step.name]
        if step == Step(SCENARIOS, "pass", 0):
            remark = "private, so not run here"
        counts = step.verdict == "pass" and not exam.trouble
        if counts and worth and not (whole or step.name in part.partial):
            counts, remark = False, "these last points need every step to pass"
        found.append(Mark(step.name, step.verdict, step.runs, remark, worth * counts, worth))
    if part.rest and exam.steps:
        verdict: StepVerdict = "pass" if whole else "inconclusive" if exam.trouble else "fail"
        found.append(Mark(WHOLE, verdict, 0, "every step above", part.rest * whole, part.rest))
    return tuple(found)


def score(part: Part, exam: Exam) -> float | None:
    return None if exam.trouble else round(sum(mark.earned for mark in marks(part, exam)), 6)
