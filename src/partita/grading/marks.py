"""Holds what an exam found of one solution, and works out the points that follow from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from partita.grading.part import SCENARIOS, SEEDS, Part
from partita.report.text import by_reason
from partita.search.stages import STAGES

CONTAINERS = "containers"
"""The step in which real nodes confirm what the simulator said."""
SIMULATOR = "simulator"
"""The line that says why a Python program was examined without the simulator."""
WHOLE = "all"
_PROPERTIES = "properties"
StepVerdict = Literal["pass", "fail", "inconclusive", "not reached", "not-judged"]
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
    untested: str = ""
    """Why its pass is no evidence. That is not the student's doing, so it costs no points."""
    meaning: str = ""
    """What it tries, if that is not the usual."""


@dataclass(frozen=True)
class Flaw:
    property: str
    message: str
    picture: str = ""
    """What `check` would print."""
    counterexample: str = ""
    private: bool = False
    """It comes from a private scenario."""
    simulated: bool = False
    """The simulator found it, so a replay repeats it exactly."""

    def briefly(self) -> str:
        if self.private:
            return f"{self.property}, in a private scenario"
        return "not written yet" if ": not written yet: " in self.message else self.property

    def for_student(self) -> "Flaw":
        """Returns what a student may see: of a private scenario's flaw, only the property."""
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
    properties: Mapping[str, str | None] = field(default_factory=dict)
    """If there is no flaw: each property, with the reason if no run of the stages judged it."""


@dataclass(frozen=True)
class Mark:
    """One line of a part's result."""

    name: str
    verdict: StepVerdict
    runs: int
    remark: str
    earned: float
    worth: float
    not_judged: float = 0
    """The points that wait on private scenarios, which were not run."""


def marks(part: Part, exam: Exam) -> tuple[Mark, ...]:
    """Returns a part's lines. Points that need private scenarios are neither earned nor lost."""
    whole = not (exam.flaw or exam.trouble)
    found = [_mark(part, step, exam) for step in exam.steps]
    if SEEDS in part.withheld and any(step.verdict == "pass" for step in exam.steps):
        remark = "private, so grading makes more runs of each stage"
        found.append(Mark(SEEDS, "not-judged", 0, remark, 0, 0))
    if untested := by_reason(exam.properties):
        reasons = (f"{' and '.join(names)}, since {why}" for why, names in untested.items())
        found.append(Mark(_PROPERTIES, "not-judged", 0, f"not judged: {'; '.join(reasons)}", 0, 0))
    if part.rest and exam.steps:
        rest = Mark(WHOLE, "pass", 0, "every step above", part.rest, part.rest)
        if not whole:
            rest = replace(rest, verdict="inconclusive" if exam.trouble else "fail", earned=0)
        elif SCENARIOS in part.withheld:
            rest = replace(rest, verdict="not-judged", earned=0, not_judged=part.rest)
        found.append(rest)
    return tuple(found)


def _mark(part: Part, step: Step, exam: Exam) -> Mark:
    worth = part.stages.get(step.name, 0)
    mark = Mark(step.name, step.verdict, step.runs, step.meaning or _MEANINGS[step.name], 0, worth)
    if step.verdict != "pass":
        return mark
    if step.untested:
        mark = replace(mark, verdict="not-judged", remark=f"not judged: {step.untested}")
    if step.name == SCENARIOS and SCENARIOS in part.withheld:
        remark = "the private ones are not run here" if step.runs else "private, so not run here"
        mark = replace(mark, verdict="not-judged", remark=remark)
    if exam.trouble or not worth:
        return mark
    needs_every_step = step.name not in part.partial
    if needs_every_step and exam.flaw:
        return replace(mark, remark="these last points need every step to pass")
    if SCENARIOS in part.withheld and (needs_every_step or step.name == SCENARIOS):
        return replace(mark, not_judged=worth)
    return replace(mark, earned=worth)


def not_judged(marks: Iterable[Mark]) -> float:
    return round(sum(mark.not_judged for mark in marks), 6)


def score(part: Part, exam: Exam) -> float | None:
    return None if exam.trouble else round(sum(mark.earned for mark in marks(part, exam)), 6)
