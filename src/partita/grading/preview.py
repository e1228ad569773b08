"""Computes the public score of a student's folder, as `check` does with an assignment."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from partita.grading.assignment import Assignment, Part
from partita.grading.desk import graded, not_found
from partita.grading.examiner import Examiners
from partita.grading.finder import Found, NotFound, found_in
from partita.grading.records import PartGrade
from partita.grading.venue import TRUSTED, Say, Venue, sandbox


def preview(
    assignment: Assignment, folder: Path, jobs: int, say: Say, tick: Say
) -> list[PartGrade]:
    """The public score. A Dockerfile is built as it will be for grading; a Node needs no Docker."""
    found = found_in(folder, assignment)
    plain = any(isinstance(each, Found) and each.solution.plain for each in found.values())
    venue: Venue = sandbox(assignment, say, enforced=False) if plain else TRUSTED

    def grade(part: Part) -> PartGrade:
        if isinstance(one := found[part.name], NotFound):
            return not_found(part, one)
        exam = examiners.examine(part, one.solution, lambda text: tick(f"{part.name}: {text}"))
        return graded(part, one, exam)

    with ThreadPoolExecutor(jobs) as threads, closing(Examiners(assignment, venue)) as examiners:
        return list(threads.map(grade, [part.public for part in assignment.parts]))
