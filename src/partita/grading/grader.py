"""Grades a class. The same command after any interruption goes on where it was."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import monotonic

from partita.grading import exports
from partita.grading.archives import Refused, content_digest, folder_entries, unpack
from partita.grading.assignment import Assignment
from partita.grading.class_lists import ClassLists
from partita.grading.download import Contents, Download, open_download
from partita.grading.examiner import Examiner, examiner_with_own_sandbox
from partita.grading.finalize import finalized
from partita.grading.imports import prepare_imports, start_export_log
from partita.grading.intake import Intake, history_of, sender_of, take_in
from partita.grading.isolation import TRUSTED, Isolation, Say, sandbox
from partita.grading.matching import Matcher
from partita.grading.names import Index
from partita.grading.overrides import TEMPLATE, Overrides, read_overrides
from partita.grading.ownership import owner_of, refuse_another, store_owner, stored_owner
from partita.grading.records import FORMAT, Record
from partita.grading.store import GradeStore, open_store
from partita.grading.students import Directory, Enrolment, Student, enrol
from partita.grading.submission_grader import SubmissionGrader, ungraded
from partita.grading.wrappers import names_a_batch
from partita.model.units import plural
from partita.runner.pool import PoolFactory, WorkerPool, local_pool

_REFRESH_S = 5


@dataclass(frozen=True)
class Request:
    assignment: Assignment
    assignment_file: Path
    submissions: Path
    out: Path
    jobs: int
    trust: bool = False
    only: Sequence[str] = ()
    roster: Path | None = None
    worksheet: Path | None = None
    make_pool: PoolFactory = local_pool
    same_assignment: bool = False
    """The instructor says that the folder is this assignment's."""
    programs_at_once: int | None = None
    """How many of the `jobs` may be exams of ordinary programs, if not all of them."""


@dataclass(frozen=True)
class Graded:
    records: list[Record]
    examined: list[Record]
    """Those that this run worked on."""
    files: list[Path]
    remarks: list[str]


Progress = Callable[[Record | None, int, int], None]
"""Hears of a student who is done, how many are, and how many this run has to do."""


@dataclass(frozen=True)
class _Class:
    enrolment: Enrolment
    matcher: Matcher
    intakes: dict[str, Intake]
    """By folder, for those who sent something."""
    chosen: set[str] | None
    """The folders that `--only` names."""


def grade(request: Request, say: Say, progress: Progress) -> Graded:
    assignment = request.assignment
    assignment.require_private_parts()
    assignment.try_adapters()
    with (
        open_download(request.submissions) as download,
        open_store(request.out, request.submissions) as store,
    ):
        # Nothing is written until the inputs are known to be sound, and to belong here.
        earlier = store.records()
        lists = ClassLists(store, assignment.title, request.roster, request.worksheet)
        contents = _contents(download, assignment, lists, earlier)
        owner = owner_of(assignment, request.assignment_file, lists.column.id)
        old_owner = stored_owner(store, earlier)
        if old_owner and not request.same_assignment:
            refuse_another(request.out, old_owner, owner, earlier, contents.submissions)
        class_ = _class(request, contents, lists, earlier)
        students = class_.enrolment.students
        if not store.overrides.exists():
            store.write(store.overrides.name, TEMPLATE)
        overrides = read_overrides(store.overrides, students, assignment.points)

        isolation, pool = _examiner_pool(request, say)
        at_once = request.programs_at_once or request.jobs
        grader = SubmissionGrader(assignment, store, isolation, pool, overrides.files, at_once, say)
        records = _ClassRecords(grader, store, class_)
        with closing(grader.examiners):
            grader.try_references()
            start_export_log(store, old_owner.title if old_owner else assignment.title)
            store_owner(store, owner)
            lists.remember()
            say(f"Unpacking {plural(len(contents.submissions), 'submission')}")
            for gone in {r.student.folder for r in earlier} - {s.folder for s in students}:
                store.remove(f"records/{gone}.json")
                store.remove(f"feedback/{gone}")
            todo = records.receive_all(lists.has_new_worksheet)
            try:
                records.examine_all(todo, request.jobs, progress, overrides)
                if request.jobs > 1 and len(todo) > 1:
                    records.examine_alone(say)
            finally:
                exports.write_grades(store, records.finalized(overrides))
        # The instructor may have written some while the class was being graded.
        final = records.finalized(read_overrides(store.overrides, students, assignment.points))
        imports = prepare_imports(store, final, class_.matcher, lists.column, lists.worksheet)
        imports.remarks.extend(_remarks(contents, class_, grader))
        imports.remarks.extend(_parts_that_never_started(assignment, final))
        files = exports.write_all(store, assignment.title, imports)
    worked_on = {record.student.folder for record in todo}
    examined = [each for each in imports.records if each.student.folder in worked_on]
    return Graded(imports.records, examined, files, imports.remarks)


def _remarks(contents: Contents, class_: _Class, grader: SubmissionGrader) -> Iterator[str]:
    if grader.stand_in:
        yield grader.stand_in
    if older := [folder for folder, intake in class_.intakes.items() if intake.passed_over]:
        yield f"Kept the newer work of an earlier download for {', '.join(older)}."
    for name in contents.ignored:
        yield f"Left out {name}, which is no student's."


def _parts_that_never_started(assignment: Assignment, records: Sequence[Record]) -> Iterator[str]:
    """Warns of each part for which no program started: its keys may be wrong."""
    for part in assignment.parts:
        grades = [p for r in records for p in r.parts if p.name == part.name and p.marks]
        started = any(not each.flaw or each.flaw.property != "load-error" for each in grades)
        if (part.has_command or part.adapter) and not part.reference and grades and not started:
            yield (
                f"No program for {part.name} started. Before you use these scores, try the part "
                "on a right one: name its folder as `reference`."
            )


def _contents(
    download: Download, assignment: Assignment, lists: ClassLists, earlier: Sequence[Record]
) -> Contents:
    """Sorts the download. Earlier senders help, unless they were guessed or may be wrappers."""
    old = (sender_of(record) for record in earlier if record.sent)
    senders = Index([s.name] for s in old if not (s.other_name or names_a_batch(s.name)))

    def is_student(name: str) -> bool:
        return lists.has_student(name) or bool(senders.find(name))

    return download.sorted_out(assignment, is_student, lists.has_group)


def _class(
    request: Request, contents: Contents, lists: ClassLists, earlier: Sequence[Record]
) -> _Class:
    old = {sender.key: sender for sender in (sender_of(each) for each in earlier if each.sent)}
    new = {each.sender.key: each.sender for each in contents.submissions}
    first_matcher = lists.matcher(list((old | new).values()))

    def enrolled(chosen: set[str] | None) -> _Class:
        intakes = take_in(request.submissions, contents, earlier, first_matcher, chosen or ())
        senders = [intake.sender for intake in intakes]
        folders = {each.sender: each.stored.student.folder for each in intakes if each.stored}
        enrolment = enrol(senders, matcher := lists.matcher(senders), folders)
        rows = zip(enrolment.students, intakes, strict=False)
        return _Class(enrolment, matcher, {s.folder: intake for s, intake in rows}, chosen)

    class_ = enrolled(None)
    return enrolled(_chosen(class_.enrolment.students, request.only)) if request.only else class_


def _examiner_pool(request: Request, say: Say) -> tuple[Isolation, WorkerPool[Examiner]]:
    """With a scheduler, each worker makes its own sandbox, and this machine needs no Docker."""
    assignment = request.assignment
    if request.trust or request.make_pool is local_pool:
        isolation = TRUSTED if request.trust else sandbox(assignment, say)
        return isolation, request.make_pool(partial(Examiner, assignment, isolation), request.jobs)
    pool = request.make_pool(partial(examiner_with_own_sandbox, assignment), request.jobs)
    return Isolation("sandbox", images=assignment.images), pool


def _chosen(students: Sequence[Student], names: Sequence[str]) -> set[str]:
    """Returns the folders of the named students, and of their groups."""
    directory = Directory(students)
    named = {student for name in names for student in directory.find(name)}
    groups = {student.group for student in named} - {""}
    return {each.folder for each in students if each in named or each.group in groups}


class _ClassRecords:
    """Makes each student's record, has their work examined, and stores every change."""

    def __init__(self, grader: SubmissionGrader, store: GradeStore, class_: _Class) -> None:
        self._grader, self._store, self._class = grader, store, class_
        self._records: dict[str, Record] = {}

    def finalized(self, overrides: Overrides) -> list[Record]:
        authors = self._class.enrolment.possible_authors
        return finalized(list(self._records.values()), overrides.scores, authors)

    def receive_all(self, has_new_worksheet: bool) -> list[Record]:
        """Makes the records, and returns those to examine. Only chosen students start afresh."""
        chosen, todo = self._class.chosen, []
        for student in self._class.enrolment.students:
            intake = self._class.intakes.get(student.folder)
            kept = intake and intake.stored
            is_due = chosen is None or student.folder in chosen
            if kept and not is_due:
                record = self._unchanged(student, kept)
            else:
                record = self._receive(student, intake, afresh=student.folder in (chosen or ()))
            if kept:
                record = _following(record, kept, has_new_worksheet)
            self._keep(record)  # A later download must find it, whatever becomes of this run.
            if is_due and any(part.status == "pending" for part in record.parts):
                todo.append(record)
        return todo

    def examine_all(
        self, todo: Sequence[Record], jobs: int, progress: Progress, overrides: Overrides
    ) -> None:
        afresh = self._class.chosen is not None
        progress(None, 0, len(todo))
        threads, saved_s = ThreadPoolExecutor(jobs), 0.0
        futures: list[Future[Record]] = []
        try:
            futures += (threads.submit(self._examined, record, afresh) for record in todo)
            for done, future in enumerate(as_completed(futures), 1):
                self._keep(record := future.result())
                if monotonic() - saved_s > _REFRESH_S:
                    exports.write_grades(self._store, self.finalized(overrides))
                    saved_s = monotonic()
                progress(record, done, len(todo))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            if not all(future.done() for future in futures):
                self._grader.examiners.close()
            threads.shutdown()

    def examine_alone(self, say: Say) -> None:
        """Gives the whole machine to each program for which it was too busy beside other exams."""
        for record in (self._records[folder] for folder in sorted(self._grader.crowded_out)):
            say(f"Examining {record.student.shown} again, with nothing beside it")
            self._keep(self._examined(record, afresh=False))

    def _examined(self, record: Record, afresh: bool) -> Record:
        parts = self._grader.grade(record.student.folder, examine=True, afresh=afresh)
        return replace(record, parts=parts)

    def _keep(self, record: Record) -> None:
        self._records[record.student.folder] = record
        self._store.store_record(record)

    def _unchanged(self, student: Student, kept: Record) -> Record:
        """Keeps a record. One that came from others' work is made again from the student's own."""
        if kept.shared_from or not kept.sha256:
            intake = Intake(sender_of(kept), history_of(kept), None, kept)
            return replace(self._receive(student, intake, afresh=False), earlier=kept.earlier)
        return replace(kept, student=student, sender=sender_of(kept))

    def _receive(self, student: Student, intake: Intake | None, *, afresh: bool) -> Record:
        grader, store = self._grader, self._store
        parts = tuple(ungraded(part, "pending") for part in grader.assignment.parts)
        record = Record(FORMAT, student, parts, "", grader.versions, grader.isolation.kind)
        if intake is None:
            return replace(record.without_work("missing", "nothing was sent"), sent=False)
        submission, tree = intake.submission, store.submission(student.folder)
        record = replace(
            record, sender=intake.sender, history=intake.history, earlier=not submission
        )
        if not submission and intake.stored and not tree.is_dir():
            if (first := intake.stored.parts[0]).status == "refused":
                return record.without_work("refused", first.note)
            stored = intake.stored
            return replace(
                record,
                parts=stored.parts,
                sha256=stored.sha256,
                versions=stored.versions,
                shared_from=stored.shared_from,
            )
        try:
            files = unpack(submission.entries if submission else folder_entries(tree))
            if submission:
                store.store_submission(student.folder, files)
        except Refused as refusal:
            if submission:
                store.remove(f"submissions/{student.folder}")
            return record.without_work("refused", str(refusal))
        return replace(
            record,
            sha256=content_digest(files),
            parts=grader.grade(student.folder, examine=False, afresh=afresh),
        )


def _following(record: Record, kept: Record, has_new_worksheet: bool) -> Record:
    """Adds to a record what it has to remember of the one before it."""
    changed = history_of(kept).current.sha256 != history_of(record).current.sha256
    replaced = kept.own_score if changed and not kept.shared_from else None
    outdated = (changed or kept.newer_than_worksheet) and not has_new_worksheet
    if outdated and record.student.participant and not record.student.late:
        record = replace(record, student=replace(record.student, late=None))
    return replace(
        record,
        replaced_score=max(kept.replaced_score or 0, replaced or 0) or None,
        newer_than_worksheet=outdated,
        newer_than_override=bool(kept.override) and (changed or kept.newer_than_override),
        override=kept.override,
    )
