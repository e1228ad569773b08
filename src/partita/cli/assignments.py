"""pack, and what check does with an assignment: the student's commands."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from rich.console import RenderableType
from rich.text import Text

from partita.cli.options import AssignmentFile, Json, write_file, zip_path
from partita.cli.output import FAILED, PASSED, STATUS, finish, progress

if TYPE_CHECKING:
    from partita.grading.records import PartGrade
    from partita.report.junit import Case


def pack(
    assignment: AssignmentFile,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Your work.")] = Path(),
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("submission.zip"),
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Even if a part is missing or does not load.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Make the zip to hand in, after checking that each part is there and loads."""
    from partita.grading.assignment import read_assignment
    from partita.grading.pack import pack as pack_folder
    from partita.report.text import printable

    problems: list[str] = []
    plan, out = read_assignment(assignment), zip_path(out, "submission.zip")
    data, parts = pack_folder(plan, folder, problems.append)
    lines = [f"✗ {problem}" for problem in problems]
    if refused := bool(problems) and not anyway:
        lines += ["", "Nothing was written. Put that right, or add --anyway."]
    else:
        write_file(out, data)
        lines += [f"{part}: {file}" for part, file in parts.items()]
        lines += ["", f"Wrote {out}. Hand that file in."]
    result = {"path": None if refused else str(out), "parts": parts, "problems": problems}
    finish(FAILED if refused else PASSED, as_json, result, map(printable, lines))


def preview(
    assignment: Path, folder: Path, jobs: int, out: Path | None, junit: Path | None, as_json: bool
) -> NoReturn:
    from partita.grading import pages, records, texts
    from partita.grading.assignment import read_assignment
    from partita.grading.preview import preview as public_grades
    from partita.report import run_folder
    from partita.report.junit import write_junit
    from partita.report.page.html import page_bytes
    from partita.report.record import read_record
    from partita.report.text import printable

    plan = read_assignment(assignment)
    with progress() as (say, tick):
        grades = public_grades(plan, folder, jobs, say, tick)
    lines: list[RenderableType] = []
    parts = [_part_data(grade) for grade in grades]
    for grade, part in zip(grades, parts, strict=True):
        lines += texts.part_lines(grade)
        if grade.flaw and grade.flaw.counterexample:
            out = out or run_folder.new_folder("assignment")
            out.mkdir(parents=True, exist_ok=True)
            path = out / pages.counterexample_name(grade.name)
            path.write_text(grade.flaw.counterexample, encoding="utf-8")
            part["counterexample"] = {"path": str(path)}
            lines += ["", printable(f"  Replay:  partita replay {shlex.quote(str(path))}")]
            (page := path.with_suffix(".html")).write_bytes(page_bytes(read_record(path)))
            part["report"] = str(page)
            lines.append(printable(f"  Diagram: {page}"))
        lines.append("")
    verdicts = [part["verdict"] for part in parts]
    verdict = next((each for each in ("inconclusive", "fail") if each in verdicts), "pass")
    score = records.total(grades)
    lines.append(Text(printable(f"{plan.title}: {texts.out_of(score, plan.points)}"), "bold"))
    if any(part.has_private for part in plan.parts):
        lines.append("That is the public score. Grading also makes runs that are private.")
    if junit:
        write_junit(junit, {grade.name: _cases(grade) for grade in grades})
    violations = [each for part in parts for each in part["violations"]]
    data = {"verdict": verdict, "score": score, "max_score": plan.points, "parts": parts}
    finish(STATUS[verdict], as_json, data | {"violations": violations}, lines)


def _verdict(grade: "PartGrade") -> str:
    if grade.status == "review":
        return "inconclusive"
    return "pass" if grade.score == grade.points else "fail"


def _part_data(grade: "PartGrade") -> dict[str, Any]:
    flaw = grade.flaw
    return {
        "name": grade.name,
        "algorithm": grade.algorithm,
        "file": grade.file or None,
        "status": grade.status,
        "verdict": _verdict(grade),
        "score": grade.score,
        "max_score": grade.points,
        "reason": grade.note or None,
        "stages": [{"name": m.name, "verdict": m.verdict, "runs": m.runs} for m in grade.marks],
        "violations": [{"property": flaw.property, "message": flaw.message}] if flaw else [],
    }


def _cases(grade: "PartGrade") -> list["Case"]:
    from partita.grading.marks import WHOLE
    from partita.report.junit import Case

    flaw = grade.flaw
    said = (f"{flaw.property}: {flaw.message}", flaw.picture) if flaw else (grade.note, "")
    cases = [Case(mark.name, mark.verdict, *said) for mark in grade.marks if mark.name != WHOLE]
    return cases or [Case("submission", _verdict(grade), *said)]
