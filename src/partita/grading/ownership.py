"""Keeps a folder of grades to one assignment, which may be edited between runs."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from partita.grading.assignment import Assignment
from partita.grading.download import Submission
from partita.grading.intake import history_of, sender_of
from partita.grading.records import FORMAT, Record
from partita.grading.resubmissions import Version
from partita.grading.store import GradeStore
from partita.grading.titles import compare_titles
from partita.model.errors import InputError

_STATE = "assignment"


@dataclass(frozen=True)
class Owner:
    """The assignment whose grades a folder holds. This is a stored format."""

    format: int
    title: str
    algorithms: tuple[str, ...]
    file: str
    """Where its file was, quoted as in a URL. It is empty if that is not known."""
    canvas_id: str = ""
    """The id of its column in Canvas's gradebook, if that is known."""


def owner_of(assignment: Assignment, file: Path, canvas_id: str) -> Owner:
    algorithms = tuple(part.algorithm for part in assignment.parts)
    return Owner(FORMAT, assignment.title, algorithms, quote(bytes(file.resolve())), canvas_id)


def store_owner(store: GradeStore, owner: Owner) -> None:
    store.store_state(_STATE, owner)


def stored_owner(store: GradeStore, records: Sequence[Record]) -> Owner | None:
    """Reads a folder's owner. One that release 0.1.0 wrote has the title only in its pages."""
    if (owner := store.state(_STATE, Owner)) or not records:
        return owner
    title = ""
    for page in (store.folder / "summary.html", *store.folder.glob("feedback/*/feedback.html")):
        with suppress(OSError):
            if found := re.search("<title>(.*?)</title>", page.read_text("utf-8", "replace")):
                title = html.unescape(found[1])
                break
    algorithms = {part.algorithm for record in records for part in record.parts}
    return Owner(FORMAT, title, tuple(sorted(algorithms)), "")


def refuse_another(
    folder: Path,
    old: Owner,
    new: Owner,
    records: Sequence[Record],
    submissions: Sequence[Submission],
) -> None:
    """Raises InputError unless the new assignment is the old one, or an edit of it."""
    if _is_an_edit(old, new, records, submissions):
        return
    raise InputError(
        f"--out: {folder} holds the grades of {_described(old)}, and this is {_described(new)}. "
        "Give each assignment its own folder. If this is the same one, add --same-assignment."
    )


def _described(owner: Owner) -> str:
    details = list(dict.fromkeys(owner.algorithms))
    if owner.canvas_id:
        details.append(f"{owner.canvas_id} on Canvas")
    return f"{owner.title or 'an assignment'} ({', '.join(details)})"


def _is_an_edit(
    old: Owner, new: Owner, records: Sequence[Record], submissions: Sequence[Submission]
) -> bool:
    """Whether `new` is an edit of `old`. The more has changed, the more work must be the same."""
    titles = compare_titles(old.title, new.title) if old.title else "same"
    shares_a_part = bool(set(old.algorithms) & set(new.algorithms))
    is_a_copy = (
        old.file not in ("", new.file)
        and Path(unquote(old.file, errors="surrogateescape")).exists()
    )
    if old.canvas_id and new.canvas_id:
        if old.canvas_id != new.canvas_id:
            return False
        titles = "same"  # It has one column on Canvas, whatever it is called there now.
    if titles == "renumbered" or _has_other_moodle_ids(records, submissions):
        return False
    if titles == "same" and shares_a_part and not is_a_copy:
        return True
    work = _compare_work(records, submissions)
    if not shares_a_part:
        # The file may have named the wrong algorithm, for which nobody earned anything.
        was_wrong = work == "same" and not any(record.own_score for record in records)
        return titles == "same" and not is_a_copy and was_wrong
    if titles == "same":
        return work != "new"
    if titles == "typo":
        return work == "same" or (work == "few" and not is_a_copy)
    return work == "same" and not is_a_copy


def _has_other_moodle_ids(records: Sequence[Record], submissions: Sequence[Submission]) -> bool:
    """Whether several students have new ids, as Moodle gives in each assignment."""
    old = (sender_of(record) for record in records if record.sent)
    earlier = {(s.name, s.id) for s in old if s.platform == "moodle" and s.id}
    names = {name for name, _ in earlier}
    new = (each.sender for each in submissions)
    again = {(s.name, s.id) for s in new if s.platform == "moodle" and s.name in names}
    return len(again) > 1 and not again & earlier


def _compare_work(
    records: Sequence[Record], submissions: Sequence[Submission]
) -> Literal["same", "new", "few"]:
    """Says whether a download is mostly the graded work, a class's worth of new work, or a few."""
    histories = {sender_of(each).key: history_of(each) for each in records if each.sent}
    returning = [each for each in submissions if each.sender.key in histories]
    unchanged = [
        each
        for each in returning
        if histories[each.sender.key].knows(Version(each.sha256, each.sender.upload))
    ]
    if 2 * len(unchanged) > len(returning):
        return "same"
    most_have_new_work = 2 * (len(returning) - len(unchanged)) > len(histories)
    is_another_class = not returning and len(submissions) >= len(histories)
    return "new" if most_have_new_work or is_another_class else "few"
