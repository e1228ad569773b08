"""Carries out `check` with an assignment, and formats its result."""

from pathlib import Path
from typing import Any, NoReturn

from rich.console import RenderableType
from rich.text import Text

from partita.cli.output import STATUS, finish, progress
from partita.grading import pages, records, texts
from partita.grading.assignment import read_assignment
from partita.grading.marks import WHOLE, not_judged
from partita.grading.preview import PartPreview
from partita.grading.preview import preview as public_grades
from partita.grading.texts import out_of
from partita.model import shell
from partita.report import run_folder
from partita.report.counterexample import signed
from partita.report.junit import Case, write_junit
from partita.report.page.html import page_bytes
from partita.report.record import read_record
from partita.report.summary import properties_data
from partita.report.text import printable


def preview(
    assignment: Path, folder: Path, jobs: int, out: Path | None, junit: Path | None, as_json: bool
) -> NoReturn:
    plan = read_assignment(assignment)
    with progress() as (say, tick):
        results, notice = public_grades(plan, folder, jobs, say, tick)
    lines: list[RenderableType] = []
    grades = [result.grade for result in results]
    parts = [_part_data(result) for result in results]
    for grade, part in zip(grades, parts, strict=True):
        lines += texts.part_lines(grade)
        if grade.flaw and grade.flaw.counterexample:
            out = out or run_folder.new_folder("assignment")
            out.mkdir(parents=True, exist_ok=True)
            path = out / pages.counterexample_name(grade.name)
            path.write_text(signed(grade.flaw.counterexample), encoding="utf-8")
            part["counterexample"] = {"path": str(path)}
            lines += ["", printable(f"  Replay:  partita replay {shell.quote(str(path))}")]
            (page := path.with_suffix(".html")).write_bytes(page_bytes(read_record(path)))
            part["report"] = str(page)
            lines.append(printable(f"  Diagram: {page}"))
        lines.append("")
    verdicts = [part["verdict"] for part in parts]
    verdict = next((each for each in ("inconclusive", "fail") if each in verdicts), "pass")
    score = records.total(grades)
    undecided = not_judged(mark for grade in grades for mark in grade.marks)
    total = out_of(score, plan.points, undecided)
    lines.append(Text(printable(f"{plan.title}: {total}"), "bold"))
    if undecided:
        lines.append(
            "The points that are not judged have passed all that can be run here. "
            "They wait on private scenarios, which grading runs."
        )
    elif any(part.public.withheld for part in plan.parts):
        lines.append("That is the public score. Grading also makes runs that are private.")
    if notice:
        lines.append(printable(notice))
    if junit:
        write_junit(junit, {result.grade.name: _cases(result) for result in results})
    violations = [each for part in parts for each in part["violations"]]
    data = {
        "verdict": verdict,
        "score": score,
        "points_not_judged": undecided,
        "max_score": plan.points,
        "python": plan.python,
        "notice": notice or None,
        "parts": parts,
        **_all_properties(parts),
        "violations": violations,
    }
    finish(STATUS[verdict], as_json, data, lines)


def _part_data(result: PartPreview) -> dict[str, Any]:
    grade, flaw = result.grade, result.grade.flaw
    stages = [
        {
            "name": mark.name,
            "verdict": mark.verdict,
            "runs": mark.runs,
            "score": mark.earned,
            "points_not_judged": mark.not_judged,
        }
        for mark in grade.marks
    ]
    return {
        "name": grade.name,
        "algorithm": grade.algorithm,
        "file": grade.file or None,
        "status": grade.status,
        "verdict": result.judgement.verdict,
        "score": grade.score,
        "points_not_judged": not_judged(grade.marks),
        "max_score": grade.points,
        "reason": grade.note or None,
        "stages": stages,
        **properties_data(result.judgement),
        "violations": [{"property": flaw.property, "message": flaw.message}] if flaw else [],
    }


def _all_properties(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Gives a property that several parts have the worst of its statuses."""
    statuses = {
        name: status
        for status in ("kept", "not-judged", "broken")
        for part in parts
        for name in part["properties"]
        if part["properties"][name] == status
    }
    reasons = {
        name: reason
        for part in parts
        for name, reason in part["not_judged"].items()
        if statuses[name] == "not-judged"
    }
    return {"properties": statuses, "not_judged": reasons}


def _cases(result: PartPreview) -> list[Case]:
    grade, flaw = result.grade, result.grade.flaw
    said = (f"{flaw.property}: {flaw.message}", flaw.picture) if flaw else (grade.note, "")
    score = out_of(grade.score, grade.points, not_judged(grade.marks))
    cases = []
    for mark in grade.marks:
        if mark.verdict == "not-judged" and mark.name != WHOLE:
            cases.append(Case(mark.name, mark.verdict, f"{mark.remark}. The part has {score}"))
        elif mark.name != WHOLE:
            cases.append(Case(mark.name, mark.verdict, *said))
    return cases or [Case("submission", result.judgement.verdict, *said)]
