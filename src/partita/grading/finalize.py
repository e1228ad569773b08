"""Completes the records with what depends on the rest of the class: groups, doubts, overrides."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from partita.grading.matching import either_late
from partita.grading.overrides import Override
from partita.grading.records import Record


def finalized(
    records: Sequence[Record],
    overrides: Mapping[str, Override],
    possible_authors: Mapping[str, Sequence[frozenset[str]]],
) -> list[Record]:
    """Returns the final records. A group's solution counts for its members who sent none.

    One who has no solution gets no 0 while work that could be theirs is under another name.
    """
    records = [replace(record, doubt=_doubt(record)) for record in records]
    by_group = defaultdict(list)
    for record in filter(_has_work, records):
        by_group[record.student.group].append(record)
    work = {group: _without_replaced(sent) for group, sent in by_group.items() if group}
    differing = {
        group
        for group, sent in work.items()
        if len({tuple(part.result or part.status for part in each.parts) for each in sent}) > 1
    }
    counted = {record.student.folder for sent in work.values() for record in sent}
    stray_work = _stray_work(records, possible_authors)
    group_overrides = {
        student.group: overrides[student.folder]
        for student in (record.student for record in records)
        if student.is_group and student.folder in overrides
    }
    final = []
    for record in records:
        folder, group = record.student.folder, record.student.group
        if group in work and folder not in counted:
            record = _shared(record, work[group], group in differing)
        elif not _has_work(record) and not record.student.for_group and folder in stray_work:
            strays = stray_work[folder]
            listed = " or ".join(strays[:3]) + (" or other work" if len(strays) > 3 else "")
            note = f"no solution came under their name, but {listed} could be theirs"
            record = record.without_work("ambiguous", note)
        if override := overrides.get(folder) or group_overrides.get(group):
            record = replace(record, doubt="")
        if override != record.override:
            record = replace(record, newer_than_override=False)
        final.append(replace(record, group_differs=group in differing, override=override))
    return final


def _has_work(record: Record) -> bool:
    has_solution = any(part.status not in ("missing", "no-solution") for part in record.parts)
    return has_solution and not record.shared_from


def _doubt(record: Record) -> str:
    if record.history and record.history.rivals:
        graded, rival = record.history.current.source, record.history.rivals[-1].source
        return f"their work in {rival} could be newer than this from {graded}"
    return record.student.doubt


def _without_replaced(sent: list[Record]) -> list[Record]:
    """Keeps only the newest of a group's own submissions on Canvas."""

    def upload(record: Record) -> int:
        return record.sender.upload if record.sender and record.student.for_group else 0

    newest = max(map(upload, sent))
    return [record for record in sent if upload(record) in (0, newest)]


def _shared(record: Record, sent: Sequence[Record], differ: bool) -> Record:
    source = sent[0]
    late = either_late(record.student.late, source.student.late)
    record = replace(record, student=replace(record.student, late=late))
    if differ:
        names = " and ".join(each.student.shown for each in sent[:4])
        return replace(
            record.without_work("ambiguous", "their solutions differ"), shared_from=names
        )
    return replace(
        record,
        parts=source.parts,
        sha256=source.sha256,
        shared_from=source.student.shown,
        doubt=record.doubt or source.doubt,
    )


def _stray_work(
    records: Sequence[Record], possible_authors: Mapping[str, Sequence[frozenset[str]]]
) -> dict[str, list[str]]:
    """Returns, by a student's folder, the first few other folders whose work could be theirs."""
    by_authors = defaultdict(list)
    for record in filter(_has_work, records):
        for authors in dict.fromkeys(possible_authors.get(record.student.folder, ())):
            by_authors[authors].append(record.student.folder)
    strays: dict[str, list[str]] = {}
    for authors, folders in by_authors.items():
        for author in authors:
            strays[author] = sorted({*strays.get(author, ()), *folders[:4]})[:4]
    return strays
