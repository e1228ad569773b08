"""Decides which scores go into the files that Canvas and Moodle import.

A score goes in only if it is certain whose it is, and if it replaces no grade but one that
Partita wrote. Canvas clears a grade whose cell is empty, so any other row is left out whole.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from partita.grading.canvas import Column, import_file, read_column
from partita.grading.matching import Matcher
from partita.grading.overrides import Override
from partita.grading.points import format_points, parse_points
from partita.grading.records import FORMAT, Record
from partita.grading.store import GradeStore
from partita.grading.worksheet import Worksheet
from partita.model.errors import InputError
from partita.model.units import plural

_STATE = "exported"


@dataclass
class Exported:
    """What the import files have held for one student."""

    grades: list[float] = field(default_factory=list)
    override: Override | None = None
    overridden: str = ""
    """The platform's grade when the override was first seen."""


@dataclass
class ExportLog:
    """Tells Partita's own grades from those entered by hand. This is a stored format."""

    format: int = FORMAT
    canvas: dict[str, Exported] = field(default_factory=dict)
    moodle: dict[str, Exported] = field(default_factory=dict)


@dataclass(frozen=True)
class Imports:
    records: list[Record]
    """With the reason for each score that is left out."""
    canvas: bytes | None
    moodle: bytes | None
    moodle_feedback_ids: Mapping[str, str]
    """By folder, for those whose feedback Moodle will show to nobody else."""
    remarks: list[str]


def start_export_log(store: GradeStore, title: str) -> None:
    """Makes the log if there is none, from the import files that the folder already has."""
    if store.state(_STATE, ExportLog):
        return
    log, folder = ExportLog(), store.folder
    with suppress(InputError):
        log.canvas = _as_exported(read_column(folder / "canvas.csv", title).grades)
    with suppress(InputError):
        given = Worksheet(folder / "inputs/worksheet.csv").grades.items()
        log.moodle = _as_exported(dict(Worksheet(folder / "moodle.csv").grades.items() - given))
    store.store_state(_STATE, log)


def _as_exported(cells: Mapping[str, str]) -> dict[str, Exported]:
    numbers = {id: _number(cell) for id, cell in cells.items()}
    return {id: Exported([number]) for id, number in numbers.items() if number is not None}


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        return parse_points(cell)
    return None


def prepare_imports(
    store: GradeStore,
    records: Sequence[Record],
    matcher: Matcher,
    column: Column,
    worksheet: Worksheet | None,
) -> Imports:
    log = store.state(_STATE, ExportLog) or ExportLog()
    reasons: dict[str, str] = {}
    remarks = list(_remarks(records, matcher, worksheet))
    canvas = moodle = None

    if any(record.student.canvas_id for record in records):
        ids = [record.student.canvas_id for record in records]
        gradebook = _Gradebook("Canvas", ids, column.grades, log.canvas, column.problem)
        grades = gradebook.importable(records, reasons)
        names = {r.student.canvas_id: (r.student.aliases or [r.student.name])[0] for r in records}
        canvas = import_file(column.heading, [(names[id], id, grades[id]) for id in grades])
        remarks += [*_left_out("canvas.csv", records, ids, grades), *_on_column(column, records)]

    if worksheet:
        held = worksheet.grades
        ids = [r.student.participant if r.student.participant in held else "" for r in records]
        submitters = worksheet.submitters
        gradebook = _Gradebook(
            "Moodle", ids, held, log.moodle, maximum=worksheet.maximum, submitters=submitters
        )
        grades = gradebook.importable(records, reasons)
        moodle = worksheet.filled(grades)
        remarks += _left_out("moodle.csv", records, ids, grades)
        if absent := submitters - set(ids):
            listed = _listed([each.name for each in matcher.members if each.participant in absent])
            remarks.append(f"The worksheet shows work that no download has, of {listed}")

    store.store_state(_STATE, log)
    feedback_ids, feedback_remarks = _moodle_feedback(records, matcher)
    marked = [replace(each, withheld=reasons.get(each.student.folder, "")) for each in records]
    return Imports(marked, canvas, moodle, feedback_ids, remarks + feedback_remarks)


@dataclass(frozen=True)
class _Gradebook:
    """What one platform holds for this assignment."""

    platform: str
    ids: Sequence[str]
    """Each record's id on the platform, or an empty one."""
    held: Mapping[str, str]
    """The grades that it already has, by id."""
    log: dict[str, Exported]
    problem: str = ""
    """Why it can import no grade at all."""
    maximum: float | None = None
    """What the scores are scaled to."""
    submitters: Collection[str] = ()
    """The ids of those from whom it has a submission."""

    def importable(self, records: Sequence[Record], reasons: dict[str, str]) -> dict[str, float]:
        """Returns the grades by id, and adds to `reasons` why each other folder has none."""
        grades, uses = {}, Counter(self.ids)
        for record, id in zip(records, self.ids, strict=True):
            if record.score is None or (record.student.is_group and not id):
                continue
            grade = record.score
            if self.maximum is not None:
                grade *= self.maximum / record.max_score
            if not id:
                reason = f"it is not certain who this is on {self.platform}"
            elif uses[id] > 1:
                reason = f"another student has the id {id} too"
            elif record.status == "missing" and id in self.submitters:
                reason = f"{self.platform} has a submission that no download has"
            else:
                reason = (
                    self.problem or record.doubt or self._kept_grade(id, grade, record.override)
                )
            if reason:
                reasons[record.student.folder] = reason
                continue
            grades[id] = grade
            if grade not in (written := self.log.setdefault(id, Exported()).grades):
                written.append(grade)
        return grades

    def _kept_grade(self, id: str, grade: float, override: Override | None) -> str:
        """Says why the platform's own grade stays, if it does. A new override may replace it."""
        held, entry = self.held.get(id, ""), self.log.setdefault(id, Exported())
        if entry.override != override:
            entry.override, entry.overridden = override, held
        if held in ("", "-"):
            return ""
        if held.upper() in ("EX", "EXCUSED"):
            return f"excused on {self.platform}"
        number = _number(held)
        # The platforms show two decimals.
        ours = number is not None and any(abs(number - e) < 0.0051 for e in (grade, *entry.grades))
        if ours or (override and held == entry.overridden):
            return ""
        return f"{self.platform} has the grade {held[:20]}, which Partita did not write"


def _left_out(
    file: str, records: Sequence[Record], ids: Sequence[str], grades: Mapping[str, float]
) -> Iterator[str]:
    names = [
        record.student.shown
        for record, id in zip(records, ids, strict=True)
        if id not in grades and (id or not record.student.is_group)
    ]
    if names:
        yield f"{file} leaves out {plural(len(names), 'student')}: {_listed(names)}"


def _listed(names: Sequence[str]) -> str:
    """Ends a sentence with the first few names."""
    rest = f"; and {len(names) - 5} more" if len(names) > 5 else ""
    return f"{'; '.join(names[:5])}{rest}."


def _on_column(column: Column, records: Sequence[Record]) -> Iterator[str]:
    if column.remark:
        yield column.remark
    if (points := _number(column.points)) and points != records[0].max_score:
        theirs, ours = format_points(points), format_points(records[0].max_score)
        yield f"{column.heading} has {theirs} points on Canvas, and these scores are out of {ours}."


def _remarks(
    records: Sequence[Record], matcher: Matcher, worksheet: Worksheet | None
) -> Iterator[str]:
    students = [record.student for record in records]
    if worksheet and "moodle" in matcher.foreign_ids:
        yield "The worksheet's ids are not those of the download. Is it another assignment's?"
    if not worksheet and any(student.platform == "moodle" for student in students):
        yield "To have Moodle's grading worksheet filled in, run this again with --worksheet FILE."
    if any(r.sender and r.sender.anonymous and not r.student.canvas_id for r in records):
        yield "Canvas imports no grades by anonymous ids. Download again once names are shown."
    if any(each.for_group and each.attachment and not each.group for each in students):
        yield "Canvas does not say who is in a group. Give a --roster with a group column."


def _moodle_feedback(
    records: Sequence[Record], matcher: Matcher
) -> tuple[dict[str, str], list[str]]:
    """Returns the ids for the feedback zip by folder, and remarks.

    In a team assignment Moodle reads every id in the zip as a group's, and its older versions as
    a participant's. So a team's id is used only if both readings stay within the team.
    """
    on_moodle = [record for record in records if record.student.platform == "moodle"]
    in_teams = any(record.student.for_group for record in on_moodle)
    group_of = {m.participant: g for m, g in zip(matcher.members, matcher.groups.of, strict=True)}
    ids, lacking = {}, []
    for record in on_moodle:
        student = record.student
        if record.sender and record.sender.platform == "moodle":
            id = record.sender.id
            in_team = bool(student.group) and group_of.get(id) == student.group
            is_anothers = id in group_of and id != student.participant and not in_team
            if not id or is_anothers or record.doubt:
                lacking.append(student.folder)
            else:
                ids[student.folder] = id
        elif student.participant and not in_teams and record.score is not None and not record.doubt:
            ids[student.folder] = student.participant
    if not lacking:
        return ids, []
    return ids, [
        f"feedback-moodle.zip leaves out {', '.join(lacking)}, which Moodle could show to other "
        "students or to nobody. Upload those by hand from feedback/."
    ]
