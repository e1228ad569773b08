"""Grades one submission inside Gradescope, and writes its results.json after every part."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from partita.grading.archives import Refused, folder_entries, unpack
from partita.grading.assignment import Assignment, read_assignment
from partita.grading.desk import graded, not_found
from partita.grading.examiner import Examiners
from partita.grading.finder import Finder, NotFound
from partita.grading.ledger import write_tree
from partita.grading.records import PartGrade
from partita.grading.texts import part_lines
from partita.grading.venue import Venue

_VENUE = Venue("hosted", user=65534, memory_bytes=400 << 20)
_TIME_S = 570
"""Just under Gradescope's own default limit, which would score 0 and say nothing."""
_OUT_OF_TIME = "the autograder was stopped before this part. Tell your instructor"


def main(root: Path) -> None:
    assignment = read_assignment(root / "source/assignment.yaml")
    limit_s = assignment.time_limit_s or _TIME_S / len(assignment.parts)
    parts, results = assignment.parts, root / "results/results.json"
    grades = [PartGrade(p.name, p.algorithm, p.points, "pending", note=_OUT_OF_TIME) for p in parts]
    _write(results, grades)
    try:
        for index, grade in enumerate(_grades(replace(assignment, time_limit_s=limit_s), root)):
            grades[index] = grade
            _write(results, grades)
    except Exception:
        failed = (
            replace(g, status="review", note="") if g.status == "pending" else g for g in grades
        )
        _write(results, list(failed))
        raise


def _grades(assignment: Assignment, root: Path) -> Iterator[PartGrade]:
    with TemporaryDirectory() as tree, closing(Examiners(assignment, _VENUE)) as examiners:
        try:
            write_tree(Path(tree), unpack(folder_entries(root / "submission")))
        except Refused as refusal:
            yield from (not_found(p, NotFound("refused", str(refusal))) for p in assignment.parts)
            return
        finder = Finder(Path(tree), assignment.parts)
        for part in assignment.parts:
            try:
                found = finder.find(part)
            except NotFound as problem:
                yield not_found(part, problem)
                continue
            grade = graded(part, found, examiners.examine(part, found.solution))
            if grade.note and part.private_scenarios:  # The reason may quote one.
                print(f"{part.name}: {grade.note}")
                grade = replace(grade, note="")
            yield grade


def _write(path: Path, grades: Sequence[PartGrade]) -> None:
    """Here a student sees at once that a submission was unusable, and can send another. Only a
    fault of the testbed is left without a score."""
    tests = []
    for grade in grades:
        test: dict[str, Any] = {
            "name": grade.name,
            "max_score": grade.points,
            "status": "passed" if grade.score == grade.points else "failed",
            "output": "\n".join(map(str, part_lines(grade))),
            "output_format": "text",
            "visibility": "visible",
        }
        tests.append(test if grade.status == "review" else test | {"score": grade.score or 0})
    data: dict[str, Any] = {"output_format": "text", "stdout_visibility": "hidden", "tests": tests}
    if all("score" in test for test in tests):
        data["score"] = round(sum(test["score"] for test in tests), 6)
    else:
        data["output"] = "The testbed reached no verdict. Submit again, or tell your instructor."
    (draft := path.with_suffix(".draft")).write_text(json.dumps(data, indent=2), encoding="utf-8")
    draft.replace(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
