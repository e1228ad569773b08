"""Grades one submission inside Gradescope, and writes its results.json after every part."""

import json
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from partita.grading.archives import Refused, folder_entries, unpack
from partita.grading.assignment import PUBLIC_COPY, Assignment, read_assignment
from partita.grading.examiner import Examiner
from partita.grading.finder import SolutionFinder
from partita.grading.found import NotFound
from partita.grading.isolation import Isolation
from partita.grading.part import Part
from partita.grading.points import format_points
from partita.grading.records import PartGrade
from partita.grading.store import write_tree
from partita.grading.submission_grader import graded, not_found, ungraded
from partita.grading.texts import part_lines

_ISOLATION = Isolation("hosted", user=65534, memory_bytes=400 << 20, clusters=2)
"""Gradescope's container has 768 MB, whatever the machine around it has."""
_TIME_S = 570
"""Just under Gradescope's own default limit, which would score 0 and say nothing."""
_MAX_COUNTEREXAMPLE_CHARS = 200_000
_NOT_REACHED = "the autograder stopped before it had graded this part"


def main(root: Path) -> None:
    deadline_s = monotonic() + _TIME_S
    assignment = read_assignment(root / "source/assignment.yaml")
    path, grades = root / "results/results.json", not_graded(assignment)
    _write(path, grades)
    for index, grade in enumerate(_grades(assignment, root / "submission", deadline_s)):
        grades[index] = grade
        _write(path, grades)


def not_graded(assignment: Assignment) -> list[PartGrade]:
    return [ungraded(part, "pending", _NOT_REACHED) for part in assignment.parts]


def _grades(assignment: Assignment, submission: Path, deadline_s: float) -> Iterator[PartGrade]:
    with TemporaryDirectory() as tree:
        try:
            write_tree(Path(tree), unpack(folder_entries(submission)))
        except Refused as refusal:
            yield from (ungraded(part, "refused", str(refusal)) for part in assignment.parts)
            return
        finder = SolutionFinder(Path(tree), assignment.parts)
        for index, part in enumerate(assignment.parts):
            share_s = (deadline_s - monotonic()) / (len(assignment.parts) - index)
            limit_s = assignment.time_limit_s or max(int(share_s), 1)
            try:
                yield _grade(replace(assignment, time_limit_s=limit_s), part, finder)
            except Exception:  # The other parts can still be graded.
                traceback.print_exc()
                yield ungraded(part, "review")


def _grade(assignment: Assignment, part: Part, finder: SolutionFinder) -> PartGrade:
    try:
        found = finder.find(part)
    except NotFound as problem:
        return not_found(part, problem)
    with closing(Examiner(assignment, _ISOLATION)) as examiners:
        grade = graded(part, found, examiners.examine(part, found.solution))
    if grade.note and part.private_scenarios:  # The reason may quote one.
        print(f"{part.name}: {grade.note}")
        return replace(grade, note="")
    return grade


def results_json(grades: Sequence[PartGrade]) -> bytes:
    """Returns Gradescope's results, which must have a total even if a part has no verdict.

    Such a part has no score of its own, and the results begin by saying that the total leaves it
    out. An unusable submission scores 0, since the student sees why and can send another at once.
    """
    undecided = [grade for grade in grades if grade.status in ("pending", "review")]
    tests = []
    for grade in grades:
        lines = [*map(str, part_lines(grade)), *_how_to_replay(grade)]
        test: dict[str, Any] = {"name": grade.name, "max_score": grade.points}
        if grade in undecided:
            lines.insert(0, "NOT GRADED: the testbed reached no verdict.")
        else:
            test["score"] = grade.score or 0
        test["status"] = "passed" if grade.score == grade.points else "failed"
        test |= {"output": "\n".join(lines), "output_format": "text", "visibility": "visible"}
        tests.append(test)
    data = {
        "score": round(sum(grade.score or 0 for grade in grades), 6),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "extra_data": {"not_graded": [grade.name for grade in undecided]},
        "tests": tests,
    }
    if undecided:
        points = format_points(sum(grade.points for grade in undecided))
        data["output"] = (
            f"NOT GRADED: {', '.join(grade.name for grade in undecided)}. The testbed reached no "
            f"verdict, so this score is not final: it leaves out up to {points} points. "
            "Submit again, or tell your instructor."
        )
    return json.dumps(data, indent=2).encode()


def _how_to_replay(grade: PartGrade) -> list[str]:
    """Says how to replay a flaw. Gradescope shows no files, so a run is given as text."""
    if not (grade.flaw and (counterexample := grade.flaw.for_student().counterexample)):
        return []
    if grade.flaw.simulated and len(grade.seeds) == 1:
        return ["", f"`partita check {PUBLIC_COPY}` makes this same run, and saves it for replay."]
    if len(counterexample) > _MAX_COUNTEREXAMPLE_CHARS:
        return ["", "This run is too large to give here for a replay."]
    return [
        "",
        "To make this run again, save the text below as counterexample.json. Then, with your",
        "solution's folder: partita replay counterexample.json --impl FOLDER --trust",
        "",
        counterexample,
    ]


def _write(path: Path, grades: Sequence[PartGrade]) -> None:
    (draft := path.with_suffix(".draft")).write_bytes(results_json(grades))
    draft.replace(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
