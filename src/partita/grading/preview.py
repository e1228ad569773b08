"""Computes the public score of a student's folder, as `check` does with an assignment."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from partita.grading.assignment import Assignment, Part
from partita.grading.desk import graded, not_found
from partita.grading.examiner import Examiners
from partita.grading.finder import Found, NotFound, found_in
from partita.grading.marks import Exam
from partita.grading.pythons import stand_in_notice
from partita.grading.records import PartGrade
from partita.grading.venue import TRUSTED, Say, Venue, sandbox
from partita.model.verdict import Judgement, Verdict, Violation
from partita.problems import find


@dataclass(frozen=True)
class PartPreview:
    grade: PartGrade
    judgement: Judgement
    """Says what became of each property."""


def preview(
    assignment: Assignment, folder: Path, jobs: int, say: Say, tick: Say
) -> tuple[list[PartPreview], str]:
    """Returns the public results, and a notice if another Python stood in for the assignment's.

    A Dockerfile is built as it will be for grading. A Node needs no Docker.
    """
    found = found_in(folder, assignment)
    plain = any(isinstance(each, Found) and each.solution.plain for each in found.values())
    venue: Venue = sandbox(assignment, say, enforced=False) if plain else TRUSTED
    notice = "" if plain else stand_in_notice(assignment.python, say)

    def examine(part: Part) -> PartPreview:
        if isinstance(one := found[part.name], NotFound):
            return PartPreview(not_found(part, one), _stopped(part, "fail", "nothing was run"))
        exam = examiners.examine(part, one.solution, lambda text: tick(f"{part.name}: {text}"))
        return PartPreview(graded(part, one, exam), _judgement(part, exam))

    with ThreadPoolExecutor(jobs) as threads, closing(Examiners(assignment, venue)) as examiners:
        return list(threads.map(examine, [part.public for part in assignment.parts])), notice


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
