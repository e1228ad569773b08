"""Formats grades for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from partita.grading.marks import not_judged
from partita.grading.points import format_points
from partita.grading.records import PartGrade, Record
from partita.model.units import plural
from partita.report.searches import line
from partita.report.text import printable, shorten

_MOST_LISTED = 20


def out_of(score: float | None, points: float, undecided: float = 0) -> str:
    text = f"{'?' if score is None else format_points(score)} of {format_points(points)}"
    return f"{text}, and {format_points(undecided)} not judged" if undecided else text


def part_lines(grade: PartGrade) -> Iterator[Text]:
    """Yields the lines that a student sees for one part."""
    file = printable(f"  {grade.file}") if grade.file else ""
    score = out_of(grade.score, grade.points, not_judged(grade.marks))
    yield Text.assemble((f"{grade.name}: {score}", "bold"), (file, "dim"))
    for mark in grade.marks:
        runs = plural(mark.runs, "run") if mark.runs else ""
        points = out_of(mark.earned, mark.worth) if mark.worth else ""
        if mark.not_judged:
            points = f"{format_points(mark.not_judged)} not judged"
        count = mark.verdict if mark.verdict == "not reached" else runs
        yield line(mark.verdict, mark.name, count, f"{points:>13}  {mark.remark}")
    if grade.note:
        yield Text(f"  {printable(grade.note)}")
    if grade.flaw:
        flaw = grade.flaw.for_student()
        yield Text()
        yield from map(Text, (flaw.picture or f"✗ {flaw.property}: {flaw.message}").splitlines())


def student_line(record: Record) -> str:
    result = record.status if record.score is None else out_of(record.score, record.max_score)
    said = "; ".join(filter(None, [*record.flags, record.note]))
    text = f"{record.student.shown}: {result}"
    return printable(f"{text} ({shorten(said, 200)})" if said else text)


def class_lines(records: Sequence[Record]) -> Iterator[str]:
    counts = Counter(record.status for record in records).most_common()
    yield f"{plural(len(records), 'student')}: {', '.join(f'{n} {name}' for name, n in counts)}"
    open_ = [r for r in records if r.needs_a_look]
    if open_:
        yield ""
        yield "For you to look at:"
        open_.sort(key=lambda record: record.score is not None)
        yield from (f"  {student_line(record)}" for record in open_[:_MOST_LISTED])
    if len(open_) > _MOST_LISTED:
        yield f"  and {len(open_) - _MOST_LISTED:,} more, in the summary"
