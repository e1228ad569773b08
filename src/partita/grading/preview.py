"""Computes the public score of a student's folder, as `check` does with an assignment."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Semaphore

from partita.grading.assignment import Assignment
from partita.grading.examiner import Examiner, usual_programs_at_once
from partita.grading.finder import found_in
from partita.grading.found import Found, NotFound
from partita.grading.isolation import TRUSTED, Isolation, Say, sandbox
from partita.grading.marks import CONTAINERS, Exam
from partita.grading.part import Part
from partita.grading.pythons import stand_in_notice
from partita.grading.records import PartGrade
from partita.grading.submission_grader import graded, not_found
from partita.model.setup import Solution
from partita.model.verdict import Judgement, Verdict, Violation
from partita.problems import find

_REAL_TIME = (
    "This program ran in real time, so no two searches are alike: grading can meet a rare flaw "
    "that this one missed. A failure is a flaw even if it does not come back."
)
_NO_SANDBOX = (
    "Docker is not running, so the program had this machine's libraries, tools and network. "
    "In grading it has only those of its image."
)


@dataclass(frozen=True)
class PartPreview:
    grade: PartGrade
    judgement: Judgement
    """Says what became of each property."""


def preview(
    assignment: Assignment, folder: Path, jobs: int, say: Say, tick: Say
) -> tuple[list[PartPreview], str]:
    """Returns the public results, and a notice of how grading could differ from them."""
    found = found_in(folder, assignment)
    assignment.try_adapters()
    solutions = [each.solution for each in found.values() if isinstance(each, Found)]
    isolation, notice = preview_isolation(assignment, solutions, say)
    program_turns = Semaphore(usual_programs_at_once(jobs))

    def examine(part: Part) -> PartPreview:
        if isinstance(one := found[part.name], NotFound):
            return PartPreview(not_found(part, one), _stopped(part, "fail", "nothing was run"))
        tell = say if one.solution.program else tick  # It takes long, so a pipe hears of it too.
        with program_turns if one.solution.program else nullcontext():
            exam = examiners.examine(part, one.solution, lambda text: tell(f"{part.name}: {text}"))
        return PartPreview(graded(part, one, exam), _judgement(part, exam))

    with ThreadPoolExecutor(jobs) as threads, closing(Examiner(assignment, isolation)) as examiners:
        results = list(threads.map(examine, [part.public for part in assignment.parts]))
    if any(_was_searched_in_real_time(each.grade) for each in results):
        notice = f"{_REAL_TIME} {notice}".strip()
    return results, notice


def _was_searched_in_real_time(grade: PartGrade) -> bool:
    return grade.program and all(mark.name != CONTAINERS for mark in grade.marks)


def preview_isolation(
    assignment: Assignment, solutions: Sequence[Solution], say: Say
) -> tuple[Isolation, str]:
    """Returns where a student's own solutions run, and a notice if that is unlike grading.

    A Node needs no Docker. A Dockerfile is built as it will be for grading, and so is a program if
    Docker runs here: only then does it have the same libraries and tools.
    """
    if any(each.plain for each in solutions):
        return sandbox(assignment, say, enforced=False), ""
    if not any(each.program for each in solutions):
        return TRUSTED, stand_in_notice(assignment.python, say)
    from partita.cluster import docker_engine  # Docker's SDK is slow to import.

    if docker_engine.available():
        return sandbox(assignment, say, enforced=False), ""
    return TRUSTED, f"{_NO_SANDBOX} {stand_in_notice(assignment.python, say)}".strip()


def _judgement(part: Part, exam: Exam) -> Judgement:
    if exam.trouble:
        return _stopped(part, "inconclusive", "the exam reached no verdict")
    if exam.flaw:
        stopped = _stopped(part, "fail", "the exam ended at its first flaw")
        return replace(stopped, violations=(Violation(exam.flaw.property, exam.flaw.message),))
    return Judgement("pass", properties=exam.properties)


def _stopped(part: Part, verdict: Verdict, reason: str) -> Judgement:
    names = (each.name for each in find(part.algorithm).promises())
    return Judgement(verdict, properties=dict.fromkeys(names, reason))
