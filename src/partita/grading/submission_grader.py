"""Grades one student's unpacked submission, and examines only what has not been examined."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from threading import Lock, Semaphore

from partita.cluster.interpreters import OWN_PYTHON
from partita.engine.program_source import read_program_files
from partita.engine.scenario_file import scenario_data
from partita.engine.source import grpc_reference, read_reference
from partita.grading import similarity
from partita.grading.assignment import Assignment
from partita.grading.examiner import Examiner
from partita.grading.finder import SolutionFinder
from partita.grading.found import FOLDER, Found, NotFound
from partita.grading.isolation import Isolation, Say
from partita.grading.labs import lab_files, lab_versions
from partita.grading.marks import Exam, marks, score
from partita.grading.part import Part
from partita.grading.pythons import stand_in_notice
from partita.grading.records import FORMAT, PartGrade, Status
from partita.grading.store import GradeStore, Result
from partita.model.digest import digest, package_digest
from partita.model.errors import InputError, MachineError
from partita.model.setup import Solution
from partita.problems import built_in, find
from partita.runner.pool import LocalCallback, WorkerPool


def versions(assignment: Assignment) -> dict[str, str]:
    """Returns the versions that grade. `code` changes with any line that could change a verdict."""
    names = [part.algorithm for part in assignment.parts]
    return {
        **{name: version(name) for name in ("partita", "grpcio", "protobuf")},
        **lab_versions(names),
        "python": assignment.python,
        "code": digest([package_digest("partita"), *lab_files(names).values()])[:16],
    }


def graded(part: Part, found: Found, exam: Exam) -> PartGrade:
    return PartGrade(
        part.name,
        part.algorithm,
        part.points,
        "review" if exam.trouble else "graded",
        score(part, exam),
        exam.trouble,
        str(found.path),
        passed_over=found.passed_over,
        seeds=part.seeds,
        marks=marks(part, exam),
        flaw=exam.flaw,
        program=bool(found.solution.program),
    )


def ungraded(part: Part, status: Status, note: str = "") -> PartGrade:
    """Returns the grade of a part that had no exam. Only one with no solution has a score."""
    points = 0 if status == "no-solution" else None
    return PartGrade(part.name, part.algorithm, part.points, status, points, note)


def not_found(part: Part, problem: NotFound) -> PartGrade:
    return ungraded(part, problem.status, str(problem))


def vet(part: Part, exam: Exam) -> None:
    """Raises unless the reference has passed. An assignment that fails it grades nobody."""
    if exam.worth_retrying:
        raise MachineError(f"the reference of {part.name} could not be tried: {exam.trouble}")
    if problem := exam.trouble or (exam.flaw and f"{exam.flaw.property}: {exam.flaw.message}"):
        failed = (each.name for each in exam.steps if each.verdict not in ("pass", "not-judged"))
        step = next(failed, "its exam")
        raise unfair(part, step, problem)


def unfair(part: Part, step: str, problem: str) -> InputError:
    return InputError(
        f"part {part.name} would fail a right solution. In {step}, the reference: {problem}"
    )


def trial_of_reference(part: Part) -> tuple[Part, Solution] | None:
    """Returns the part and solution for the reference's exam.

    Returns None for a part that asks only what Partita's own tests hold the reference to.
    """
    if part.reference:
        return part, reference_of(part)
    asks_more = part.params or part.all_scenarios or part.settle_s is not None
    if part.algorithm in built_in() and not asks_more:
        return None
    return part.for_a_node, reference_of(part)


def reference_of(part: Part) -> Solution:
    """Returns the instructor's own solution if the part names one, and else Partita's."""
    if not part.reference:
        return replace(read_reference(find(part.algorithm)), folder=FOLDER)
    try:
        return SolutionFinder(part.reference, [part]).find(part).solution
    except NotFound as problem:
        raise InputError(f"part {part.name}: in {part.reference}, {problem}.") from None


def copies_reference(part: Part, solution: Solution, reference: Solution) -> bool:
    """Whether the solution copies the part's reference, or Partita's public gRPC service."""
    references = [reference]
    if folder := grpc_reference(find(part.algorithm)):
        references.append(Solution(FOLDER, "", read_program_files(folder)[0]))
    return any(similarity.is_copy(solution, each, part.provided.values()) for each in references)


class SubmissionGrader:
    """Grades submissions from stored results and new exams. Threads may share it."""

    def __init__(
        self,
        assignment: Assignment,
        store: GradeStore,
        isolation: Isolation,
        examiners: WorkerPool[Examiner],
        files: Mapping[str, Collection[str]],
        programs_at_once: int,
        say: Say,
    ) -> None:
        """`files` are those that the instructor chose, by student's folder."""
        self._files, self._program_turns, self._say = files, Semaphore(programs_at_once), say
        self.crowded_out: set[str] = set()
        """The folders with a program that got no verdict, and may get one on a quieter machine."""
        self.stand_in = ""
        """What to tell the instructor, if another Python stands in for the assignment's."""
        self.assignment, self.isolation, self.versions = assignment, isolation, versions(assignment)
        self.examiners, self._store = examiners, store
        self._references = {part.name: reference_of(part) for part in assignment.parts}
        self._locks: dict[str, Lock] = defaultdict(Lock)
        """Identical solutions wait for one exam."""

    def try_references(self) -> None:
        """Examines each part's reference, unless it has passed before."""
        say = self._say
        if self.isolation.kind == "trusted":
            self.stand_in = stand_in_notice(self.assignment.python, say)
            if self.stand_in:
                say(self.stand_in)
                self.versions["python"] = OWN_PYTHON
        for trial in filter(None, map(trial_of_reference, self.assignment.parts)):
            key = self._key(*trial, "strict")
            if not self._store.result(key):
                say(f"Trying the reference on {trial[0].name}")
                vet(trial[0], exam := self._examine("The reference", *trial, strict=True))
                self._store.store_result(key, Result(FORMAT, _now(), exam))

    def grade(self, folder: str, *, examine: bool, afresh: bool = False) -> tuple[PartGrade, ...]:
        """Grades each part. Unless it may `examine`, one without a stored result is pending."""
        tree, grades = self._store.submission(folder), []
        finder = SolutionFinder(tree, self.assignment.parts, self._files.get(folder, ()))
        for part in self.assignment.parts:
            try:
                grades.append(self._grade(folder, part, finder.find(part), examine, afresh))
            except NotFound as problem:
                grades.append(not_found(part, problem))
        return tuple(grades)

    def _grade(
        self, folder: str, part: Part, found: Found, examine: bool, afresh: bool
    ) -> PartGrade:
        key = self._key(part, found.solution)
        with self._locks[key]:
            result = None if afresh else self._store.result(key)
            if not result and examine:
                exam = self._examine(folder, part, found.solution)
                if exam.worth_retrying and found.solution.program:
                    self.crowded_out.add(folder)
                result = Result(FORMAT, _now(), exam)
                if not exam.trouble:
                    self._store.store_result(key, result)
        if not result:
            return replace(ungraded(part, "pending"), result=key)
        grade = graded(part, found, result.exam)
        return replace(
            grade,
            copies_reference=copies_reference(part, found.solution, self._references[part.name]),
            result=key,
            graded_at=result.graded_at,
            flaw=grade.flaw and replace(grade.flaw, counterexample=""),
        )

    def _examine(self, whose: str, part: Part, solution: Solution, *, strict: bool = False) -> Exam:
        if not solution.program:
            return self.examiners.run(Examiner.examine, part, solution, strict=strict)
        say = LocalCallback(lambda text: self._say(f"{whose}, {part.name}: {text}"))
        with self._program_turns:
            return self.examiners.run(Examiner.examine, part, solution, say, strict=strict)

    def _key(self, part: Part, solution: Solution, *more: str) -> str:
        """Hashes all that an exam depends on. The amounts of points are not part of it."""
        images = self.isolation.images if solution.plain or solution.program else ()
        here = (self.versions["code"], self.isolation.kind, bool(self.stand_in), images)
        return result_key(part, solution, repr(here), *more)


def result_key(part: Part, solution: Solution, *more: str) -> str:
    """Hashes the solution and all that the part asks of it, with `more`."""
    # A program's exam confirms only those stages on which its points depend.
    partial = list(part.partial) if solution.program else bool(part.partial)
    asked = (
        *(part.algorithm, sorted(part.params.items()), part.seeds, part.plain_grpc),
        *(partial, part.python, part.own_protocol, part.settle_s),
        *(part.program, part.adapter, part.provided),
        *([scenario_data(s) for s in each] for each in (part.scenarios, part.private_scenarios)),
        *(solution.main, solution.executables, bool(solution.program)),
    )
    files = (each for name in sorted(solution.files) for each in (name, solution.files[name]))
    return digest([repr(asked), *files, *more])[:32]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
