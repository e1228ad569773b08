"""Writes the files that go back to a course platform, and the table for the instructor."""

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path

from partita.grading import pages
from partita.grading.imports import Imports
from partita.grading.points import format_points
from partita.grading.records import Record
from partita.grading.store import GradeStore
from partita.report.csv_file import as_text, csv_bytes

_PAGE = "feedback.html"
_CANVAS_HINT = b"<!-- This is a web page. Save it as feedback.html, and open it in a browser. -->\n"
_LATE = {True: "yes", False: "no", None: ""}
_ZIP_DATE = (2000, 1, 1, 0, 0, 0)


def write_grades(store: GradeStore, records: Sequence[Record]) -> None:
    """Writes grades.csv. Excel needs its BOM, which lands on the seldom read `folder`."""
    parts = list(dict.fromkeys(part.name for record in records for part in record.parts))
    rows = [
        [
            *("folder", "student", "id", "group", "score", "max_score", "status", "late"),
            *(f"part:{name}" for name in parts),
            *("flags", "note", "sha256"),
        ]
    ]
    for record in records:
        student, scores = record.student, {part.name: part.score for part in record.parts}
        cells = [
            *(student.folder, student.shown, student.id, student.group),
            *(format_points(record.score), format_points(record.max_score), record.status),
            _LATE[student.late],
            *(format_points(scores.get(name)) for name in parts),
            *("; ".join(record.flags), record.note, record.sha256),
        ]
        rows.append(list(map(as_text, cells)))
    store.write("grades.csv", csv_bytes(rows, bom=True))


def write_all(store: GradeStore, title: str, imports: Imports) -> list[Path]:
    """Writes the records, the feedback and the files for the platform, and returns their paths."""
    records = imports.records
    canvas, moodle = BytesIO(), BytesIO()
    with zipfile.ZipFile(canvas, "w") as for_canvas, zipfile.ZipFile(moodle, "w") as for_moodle:
        for record in records:
            store.store_record(record)
            files, student = _feedback(store, title, record), record.student
            if id := imports.moodle_feedback_ids.get(student.folder):
                name = student.name.replace("/", " ").replace("\\", " ").replace("_", " ")
                folder = f"{name}_{id}_assignsubmission_file_"
                add_files(for_moodle, {f"{folder}/{name}": files[name] for name in files})
            elif student.attachment and not record.doubt:
                add_files(for_canvas, dict(_for_canvas(record, files)))
    outputs = {
        "summary.html": pages.summary(title, records, imports.remarks).encode(),
        "canvas.csv": imports.canvas,
        "feedback-canvas.zip": canvas.getvalue() if for_canvas.namelist() else None,
        "moodle.csv": imports.moodle,
        "feedback-moodle.zip": moodle.getvalue() if for_moodle.namelist() else None,
    }
    write_grades(store, records)
    for name, data in outputs.items():
        if data is None:
            store.remove(name)
        else:
            store.write(name, data)
    written = ["grades.csv", "feedback", *(name for name in outputs if outputs[name])]
    return [store.folder / name for name in written]


def _feedback(store: GradeStore, title: str, record: Record) -> dict[str, bytes]:
    counterexamples = {}
    for part in record.parts:
        result = store.result(part.result) if part.flaw else None
        flaw = result.exam.flaw if result else None
        for_instructor = f"private/{record.student.folder}/{pages.counterexample_name(part.name)}"
        if flaw and flaw.private:
            store.write(for_instructor, flaw.counterexample.encode())
            continue
        store.remove(for_instructor)
        if flaw and flaw.counterexample:
            counterexamples[part.name] = flaw.counterexample.encode()
    files = {_PAGE: pages.feedback(title, record, counterexamples).encode()}
    files |= {pages.counterexample_name(name): data for name, data in counterexamples.items()}
    folder = f"feedback/{record.student.folder}"
    for old in (store.folder / folder).glob(pages.counterexample_name("*")):
        if old.name not in files:
            old.unlink()
    for name, data in files.items():
        store.write(f"{folder}/{name}", data)
    return files


def _for_canvas(record: Record, files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Names the feedback as Canvas takes it back: under the ids of the student's attachment."""
    student = record.student
    start, found, rest = student.attachment.partition(f"_{student.id}_")
    attachment, _, name = rest.partition("_")
    if name.lower().endswith(".zip"):
        yield student.attachment, zipped(files)
    elif name:
        yield f"{start}{found}{attachment}_{_PAGE}", _CANVAS_HINT + files[_PAGE]


def add_files(
    archive: zipfile.ZipFile, files: Mapping[str, bytes], executables: Sequence[str] = ()
) -> None:
    """Adds files to a zip, with a fixed date, so that the same files give the same bytes."""
    for name, data in files.items():
        info = zipfile.ZipInfo(name, _ZIP_DATE)
        info.create_system = 3  # Unix, whose modes these are.
        info.external_attr = (0o100755 if name in executables else 0o100644) << 16
        archive.writestr(info, data, zipfile.ZIP_DEFLATED)


def zipped(files: Mapping[str, bytes], executables: Sequence[str] = ()) -> bytes:
    data = BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        add_files(archive, files, executables)
    return data.getvalue()
