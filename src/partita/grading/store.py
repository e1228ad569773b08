"""Keeps the folder of one assignment's grades, whose files are written whole or not at all."""

import json
import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from errno import ENOSPC
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from partita.grading.archives import File, Name, Refused
from partita.grading.marks import Exam
from partita.grading.records import FORMAT, Record
from partita.model.errors import InputError
from partita.report.files import os_errors_as, require_format

_MARKER = ".partita-grades"
_OURS = (
    *("grades.csv", "canvas.csv", "moodle.csv", "summary.html", "feedback-canvas.zip"),
    *("feedback-moodle.zip", "feedback", "records", "results", "submissions", "inputs", "private"),
)
T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    """An exam that reached a verdict. This is a stored format."""

    format: int
    graded_at: str
    exam: Exam


class GradeStore:
    def __init__(self, folder: Path) -> None:
        self.folder, self.overrides = folder, folder / "overrides.csv"

    def write(self, name: str, data: bytes) -> None:
        path = self.folder / name
        with suppress(OSError):
            if path.stat().st_size == len(data) and path.read_bytes() == data:
                return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.folder / _MARKER / f"draft-{threading.get_ident()}"
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        try:
            draft.replace(path)
        except PermissionError:
            raise InputError(f"cannot write {path}. If it is open in Excel, close it.") from None

    def remove(self, name: str) -> None:
        if (path := self.folder / name).is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)

    def remembered(self, name: str) -> Path | None:
        """Returns the file of this name that an earlier run was given."""
        kept = self.folder / "inputs" / name
        return kept if kept.exists() else None

    def state(self, name: str, kind: type[T]) -> T | None:
        """Reads what the grader has noted for its later runs."""
        path = self.folder / _MARKER / f"{name}.json"
        return _read(path, kind) if path.exists() else None

    def store_state(self, name: str, state: object) -> None:
        self.write(f"{_MARKER}/{name}.json", msgspec.json.encode(state))

    def submission(self, folder: str) -> Path:
        return self.folder / "submissions" / folder

    def store_submission(self, folder: str, files: Mapping[Name, File]) -> None:
        draft, tree = self.folder / _MARKER / "draft-tree", self.submission(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        write_tree(draft, files)
        shutil.rmtree(tree, ignore_errors=True)
        tree.parent.mkdir(exist_ok=True)
        draft.rename(tree)

    def result(self, key: str) -> Result | None:
        path = self.folder / "results" / f"{key}.json"
        return _read(path, Result) if path.exists() else None

    def store_result(self, key: str, result: Result) -> None:
        self.write(f"results/{key}.json", msgspec.json.encode(result))

    def records(self) -> list[Record]:
        return [_read(path, Record) for path in sorted(self.folder.glob("records/*.json"))]

    def store_record(self, record: Record) -> None:
        data = msgspec.json.format(msgspec.json.encode(record))
        self.write(f"records/{record.student.folder}.json", data + b"\n")


def is_submission(path: Path) -> bool:
    """Says whether the path lies among the students' files that `grade` has unpacked."""
    folders = path.resolve().parents
    return any(each.name == "submissions" and (each.parent / _MARKER).exists() for each in folders)


def write_tree(folder: Path, files: Mapping[Name, File]) -> None:
    """Raises Refused for names that this file system cannot hold."""
    for name, file in files.items():
        try:
            (path := folder.joinpath(*name)).parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as opened:
                opened.write(file.data)
            path.chmod(0o755 if file.executable else 0o644)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) == ENOSPC:
                raise
            why = getattr(error, "strerror", None) or error
            raise Refused(f"{'/'.join(name)[:200]} cannot be unpacked: {why}") from None


def _read(path: Path, kind: type[T]) -> T:
    try:
        data = json.loads(path.read_bytes())
        require_format(path, data, FORMAT)
        return msgspec.convert(data, kind)
    except (ValueError, LookupError, TypeError, AttributeError, msgspec.ValidationError):
        raise InputError(f"{path} is damaged. Delete it, and it is made again.") from None


@contextmanager
def open_store(folder: Path, submissions: Path) -> Iterator[GradeStore]:
    ours, theirs = folder.resolve(), submissions.resolve()
    if ours.is_relative_to(theirs) or any(theirs.is_relative_to(ours / name) for name in _OURS):
        raise InputError(f"--out: {folder} and {submissions} overlap. Choose another folder.")
    clashes = [name for name in _OURS if (folder / name).exists()]
    if clashes and not (folder / _MARKER).is_dir():
        raise InputError(f"--out: {folder / clashes[0]} is in the way. Choose an empty folder.")
    with os_errors_as(f"--out: cannot make the folder {folder}"):
        (folder / _MARKER).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _MARKER / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"--out: another `partita grade` is at work in {folder}.") from None
    with held:
        yield GradeStore(folder)
