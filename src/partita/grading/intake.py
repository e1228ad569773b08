"""Joins a download to the submissions of earlier ones, and keeps each sender's newest."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from partita.grading.archives import split_name
from partita.grading.download import Contents, Submission
from partita.grading.matching import Matcher, same_senders
from partita.grading.records import Record
from partita.grading.resubmissions import SubmissionHistory, Version
from partita.grading.senders import MOODLE, Sender
from partita.model.digest import digest

_FIRST_REAL_DATE = 1e9
"""Tools that leave the date out of a zip write 1980 or 2000."""


@dataclass(frozen=True)
class Intake:
    """The submission that counts for one sender."""

    sender: Sender
    history: SubmissionHistory
    submission: Submission | None
    """None if it is the stored one, from an earlier download."""
    stored: Record | None
    passed_over: bool = False
    """This download has an older one."""


def sender_of(record: Record) -> Sender:
    if record.sender:
        return record.sender
    was = record.student
    id = "" if was.platform == "folders" else was.id
    late = was.late if was.platform == "canvas" else None
    return Sender(was.name, id, was.platform, late, was.attachment)


def history_of(record: Record) -> SubmissionHistory:
    """Returns a record's history. Without a stored one, the submission is dated by its exam."""
    if record.history:
        return record.history
    exams = [datetime.fromisoformat(part.graded_at) for part in record.parts if part.graded_at]
    date = min(exams).timestamp() if exams else 0
    upload = sender_of(record).upload
    return SubmissionHistory(Version(record.sha256, upload, date, source="an earlier download"))


def take_in(
    path: Path,
    contents: Contents,
    earlier: Sequence[Record],
    matcher: Matcher,
    chosen: Collection[str] = (),
) -> list[Intake]:
    """Lists the download's senders, and then the others of earlier downloads.

    For the `chosen` folders, this download is the newest wherever that is in doubt.
    """
    new = [submission.sender for submission in contents.submissions]
    names = {sender.name for sender in new}
    stored = {
        sender: record
        for record in earlier
        if record.sent and not _was_misread(sender := sender_of(record), contents.wrappers, names)
    }
    was = same_senders(matcher, list(stored), new)
    some_were_carried = any(record.earlier for record in earlier)
    intakes = {}
    for sender, record in stored.items():
        # Release 0.1.0 shows only that this one came after the others' download.
        came_later = not record.history and not record.earlier and some_were_carried
        history = replace(history_of(record), incomplete=True) if came_later else history_of(record)
        intakes[sender.key] = Intake(sender, history, None, record)
    keys = [was.get(sender, sender).key for sender in new]
    has_the_others = any(not intakes[key].history.incomplete for key in keys if key in intakes)
    versions = _versions(path, contents.submissions)
    for key, submission, version in zip(keys, contents.submissions, versions, strict=True):
        if intake := intakes.get(key):
            is_chosen = bool(intake.stored and intake.stored.student.folder in chosen)
            unordered = bool(intake.submission) or (intake.history.incomplete and has_the_others)
            intakes[key] = _newest(intake, submission, version, is_chosen, unordered)
        else:
            intakes[key] = Intake(submission.sender, SubmissionHistory(version), submission, None)
    return [intakes[key] for key in dict.fromkeys([*keys, *intakes])]


def _was_misread(sender: Sender, wrappers: Collection[str], names: Collection[str]) -> bool:
    """Says whether an earlier run took the wrong folder of a path for the student."""
    if sender.platform != "folders" or sender.name in names:
        return False
    if default_team := MOODLE.fullmatch(sender.name):
        return default_team["name"] in names
    return sender.name in wrappers or sender.other_name in names


def _newest(
    intake: Intake, submission: Submission, version: Version, chosen: bool, unordered: bool
) -> Intake:
    if intake.stored and intake.stored.status == "refused":  # This one may be repacked by hand.
        version = replace(version, dated_by_moodle=False)
    history = intake.history.after(version, chosen=chosen, unordered=unordered)
    if not history.current.same_as(version):
        is_older = not intake.submission and not history.rivals
        return replace(intake, history=history, passed_over=is_older)
    if not history.current.download:
        history = replace(history, current=version)
    sender = submission.sender
    if intake.sender.id and not sender.id:  # Work that came by hand keeps the platform's id.
        late = intake.sender.late if version.same_as(intake.history.current) else None
        sender = replace(intake.sender, late=late)
    return Intake(sender, history, submission, intake.stored)


def _versions(path: Path, submissions: Sequence[Submission]) -> list[Version]:
    names = [f"{each.sender.name} {each.sender.id}" for each in submissions]
    download = digest([*names, *(line for each in submissions for line in each.listing)])
    folder = digest([bytes(path.resolve()), *names]) if path.is_dir() else ""
    name = split_name(path.resolve().name)
    versions = []
    for each in submissions:
        date = max(entry.changed_at for entry in each.entries)
        versions.append(
            Version(
                each.sha256,
                each.sender.upload,
                date if date > _FIRST_REAL_DATE else 0,
                dated_by_moodle=each.sender.platform == "moodle" and not folder,
                download=download[:16],
                folder=folder and digest([folder, *each.place])[:16],
                source="/".join((*name, *each.place)),
            )
        )
    return versions
