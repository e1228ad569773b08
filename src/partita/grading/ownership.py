"""Keeps a folder of grades to one assignment, which may be edited between runs."""

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from partita.grading.assignment import Assignment
from partita.grading.download import Submission
from partita.grading.history import Version
from partita.grading.intake import history_of, sender_of
from partita.grading.ledger import Ledger
from partita.grading.records import FORMAT, Record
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


def owner_of(assignment: Assignment, file: Path) -> Owner:
    algorithms = tuple(part.algorithm for part in assignment.parts)
    return Owner(FORMAT, assignment.title, algorithms, quote(bytes(file.resolve())))


def store_owner(ledger: Ledger, owner: Owner) -> None:
    ledger.store_state(_STATE, owner)


def stored_owner(ledger: Ledger, records: Sequence[Record]) -> Owner | None:
    """A folder that release 0.1.0 wrote has the title only in its pages."""
    if (owner := ledger.state(_STATE, Owner)) or not records:
        return owner
    title = ""
    for page in (ledger.folder / "summary.html", *ledger.folder.glob("feedback/*/feedback.html")):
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
    return f"{owner.title or 'an assignment'} ({', '.join(dict.fromkeys(owner.algorithms))})"


def _is_an_edit(
    old: Owner, new: Owner, records: Sequence[Record], submissions: Sequence[Submission]
) -> bool:
    """The more that has changed, the more the download has to be the one that was graded."""
    titles = compare_titles(old.title, new.title) if old.title else "same"
    shares_a_part = bool(set(old.algorithms) & set(new.algorithms))
    is_a_copy = (
        old.file not in ("", new.file)
        and Path(unquote(old.file, errors="surrogateescape")).exists()
    )
    if titles == "renumbered":
        return False
    if titles == "same" and shares_a_part and not is_a_copy:
        return True
    histories = {sender_of(each).key: history_of(each) for each in records if each.sent}
    known = [
        histories[each.sender.key].knows(Version(each.sha256, each.sender.upload))
        for each in submissions
        if each.sender.key in histories
    ]
    same_work = 2 * sum(known) > len(known)
    new_work = 2 * known.count(False) > len(histories)
    if not shares_a_part:
        # The file may have named the wrong algorithm, for which nobody earned anything.
        was_wrong = same_work and not any(record.own_score for record in records)
        return titles == "same" and not is_a_copy and was_wrong
    if titles == "same":
        return not new_work
    if titles == "typo":
        return same_work or not (is_a_copy or new_work)
    return same_work and not is_a_copy
