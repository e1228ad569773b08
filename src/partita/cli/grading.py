"""The commands for an assignment: `pack`, `grade`, `export` and `wheel`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.options import (
    AssignmentFile,
    Json,
    SchedulerAddress,
    file_option,
    jobs_option,
    pool_factory_for,
    usual_jobs,
    zip_path,
)
from partita.cli.output import FAILED, PASSED, UNDECIDED, finish, note, progress
from partita.report.files import write_file

if TYPE_CHECKING:
    from partita.grading.records import Record


class Host(StrEnum):
    gradescope = "gradescope"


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
    data, parts = pack_folder(plan, folder, problems.append, note)
    lines = [f"✗ {problem}" for problem in problems]
    if refused := bool(problems) and not anyway:
        lines += ["", "Nothing was written. Put that right, or add --anyway."]
    else:
        write_file(out, data)
        lines += [f"{part}: {file}" for part, file in parts.items()]
        lines += ["", f"Wrote {out}. Hand that file in."]
    result = {"path": None if refused else str(out), "parts": parts, "problems": problems}
    finish(FAILED if refused else PASSED, as_json, result, map(printable, lines))


def grade(
    assignment: AssignmentFile,
    submissions: Annotated[
        Path, typer.Argument(help="A folder per student, or the zip from Canvas or Moodle.")
    ],
    out: Annotated[Path, typer.Option(help="Where grades and feedback go.", metavar="DIR")],
    only: Annotated[
        list[str] | None,
        typer.Option(help="Grade this one afresh, and leave the others.", metavar="STUDENT"),
    ] = None,
    roster: Annotated[Path | None, file_option("A CSV of the class, with its groups.")] = None,
    worksheet: Annotated[
        Path | None, file_option("Moodle's grading worksheet, to fill in.")
    ] = None,
    jobs: Annotated[
        int | None, jobs_option("Students at a time. Default: one a core, or two cores a program.")
    ] = None,
    scheduler: SchedulerAddress = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Run the submissions as you, with no sandbox.")
    ] = False,
    same_assignment: Annotated[
        bool,
        typer.Option(
            "--same-assignment", help="--out is this assignment's, however much it has changed."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Grade a class in a sandbox. The same command goes on after an interruption."""
    from partita.grading import grader, texts
    from partita.grading.assignment import read_assignment
    from partita.grading.examiner import usual_programs_at_once
    from partita.report.text import printable

    plan, asked_jobs = read_assignment(assignment), jobs
    try:
        with (
            pool_factory_for(scheduler, jobs, usual_jobs()) as (make_pool, jobs),
            _class_progress() as (say, advance),
        ):
            request = grader.Request(
                plan,
                assignment,
                submissions,
                out,
                jobs,
                trust,
                only or (),
                roster,
                worksheet,
                make_pool,
                same_assignment,
                asked_jobs or usual_programs_at_once(jobs),
            )
            graded = grader.grade(request, say, advance)
    except KeyboardInterrupt:
        note("Stopped. Every finished exam is saved, and the same command goes on from there.")
        raise
    records = graded.records
    data = {
        "students": [
            {
                "student": record.student.shown,
                "id": record.student.id or None,
                "score": record.score,
                "max_score": record.max_score,
                "status": record.status,
                "late": record.student.late,
                "flags": record.flags,
                "note": record.note,
            }
            for record in records
        ],
        "examined": [record.student.shown for record in graded.examined],
        "files": list(map(str, graded.files)),
        "remarks": graded.remarks,
    }
    lines = [*texts.class_lines(records), "", *(f"Wrote {file}" for file in graded.files)]
    lines += graded.remarks
    status = UNDECIDED if any(record.status == "review" for record in records) else PASSED
    finish(status, as_json, data, map(printable, lines))


@contextmanager
def _class_progress() -> Iterator[
    tuple[Callable[[str], None], Callable[["Record | None", int, int], None]]
]:
    from partita.grading.texts import student_line

    with progress() as (say, tick):
        began_s, so_far = monotonic(), ""

        def tell(text: str) -> None:
            say(f"{so_far}; {text}" if so_far and sys.stderr.isatty() else text)

        def advance(record: "Record | None", done: int, total: int) -> None:
            nonlocal began_s, so_far
            if record is None:
                began_s = monotonic()
                say(
                    f"Examining {total:,} with new solutions"
                    if total
                    else "No new solution to examine"
                )
                return
            left = _time_left((monotonic() - began_s) / done * (total - done))
            line = f"[{done}/{total}] {student_line(record)}"
            note(line if sys.stderr.isatty() or done == total else f"{line}; {left}")
            tick(so_far := f"{done:,} of {total:,} graded, {left}")

        yield tell, advance


def _time_left(seconds: float) -> str:
    return f"about {seconds / 60:.0f} min left" if seconds > 90 else f"about {seconds:.0f} s left"


def export(
    host: Annotated[Host, typer.Argument(help="Where it will run.", case_sensitive=False)],
    assignment: AssignmentFile,
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("autograder.zip"),
    as_json: Json = False,
) -> None:
    """Build an autograder for a hosted service. It holds the private parts too."""
    from partita.grading.assignment import read_assignment
    from partita.grading.gradescope import autograder

    plan, out = read_assignment(assignment), zip_path(out, "autograder.zip")
    with progress() as (say, _):
        write_file(out, autograder(plan, say))
    lines = [
        f"Wrote {out}",
        "Upload it under Configure Autograder, on the Ubuntu 22.04 base image.",
    ]
    finish(PASSED, as_json, {"host": host, "path": str(out)}, lines)


def wheel(
    keep: Annotated[
        list[str] | None,
        typer.Option(help="Leave this one's reference in, as an example.", metavar="ALGORITHM"),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for it.", metavar="DIR")] = Path(),
    as_json: Json = False,
) -> None:
    """Build a Partita for students to install, without the references."""
    from partita.grading.student_wheel import student_wheel
    from partita.problems import find

    name, data = student_wheel(map(find, keep or ()))
    write_file(path := out / name, data)
    lines = [f"Wrote {path}", f"Students install it with: uv tool install --python 3.13 ./{name}"]
    finish(PASSED, as_json, {"path": str(path)}, lines)
