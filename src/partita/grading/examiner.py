"""Takes each exam in a worker process of its own, so that none can hang or spoil the others."""

import gc
from dataclasses import replace
from functools import partial
from threading import Event, Timer
from time import monotonic

import msgspec

from partita.grading.assignment import Assignment
from partita.grading.isolation import Isolation, Say, sandbox
from partita.grading.marks import Exam
from partita.grading.part import Part
from partita.grading.pythons import DiffersOnPython, runnable
from partita.model.errors import InputError, MachineError
from partita.model.limits import EXAM_ATTEMPTS, NODE_EXAM_S, PLAIN_EXAM_S, PROGRAM_EXAM_S
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.report.text import printable
from partita.runner.protocol import BadReply
from partita.runner.service import Harness, Service
from partita.runner.worker import LocalProcess, WorkerClosed, WorkerExited, WorkerProcess


def usual_programs_at_once(cores: int) -> int:
    """Gives each ordinary program two cores, which its clusters side by side can keep busy."""
    return max(1, cores // 2)


class Examiner:
    """Examines solutions for one assignment. Threads may share it."""

    def __init__(self, assignment: Assignment, isolation: Isolation) -> None:
        self._assignment, self._isolation = assignment, isolation
        self._running: set[WorkerProcess] = set()
        self._called_off = Event()

    def close(self) -> None:
        """Kills the exams that are under way. Their reapers remove what they have started."""
        self._called_off.set()
        for worker in list(self._running):
            worker.close()

    def examine(
        self, part: Part, solution: Solution, say: Say = lambda text: None, *, strict: bool = False
    ) -> Exam:
        """Takes the exam within its time limit, and tries again after a fault of the testbed."""
        usual_s = _usual_limit_s(solution) * len(part.seeds)
        solution = replace(solution, python=part.python)
        refusal = None
        if self._isolation.kind == "trusted":
            try:
                solution = runnable(solution, say)
            except DiffersOnPython as difference:
                if not (refusal := difference.failure):
                    return Exam(trouble=printable(str(difference)))
            except MachineError as error:
                return Exam(trouble=str(error), worth_retrying=True)
        job = (part, solution, self._isolation, strict, refusal)
        limit_s = self._assignment.time_limit_s or usual_s
        deadline_s = monotonic() + limit_s
        for attempt in range(1, EXAM_ATTEMPTS + 1):
            exam = self._attempt(job, deadline_s - monotonic(), say) or Exam(
                trouble=f"there was no verdict within the time_limit, {limit_s:g}s"
            )
            if not exam.worth_retrying or attempt == EXAM_ATTEMPTS:
                break
            if self._called_off.wait(attempt):
                break
        return exam

    def _attempt(self, job: tuple[object, ...], limit_s: float, say: Say) -> Exam | None:
        """Returns None if the time ran out."""
        launch = partial(LocalProcess, start_new_session=True)
        worker = WorkerProcess(ExamService, (), launch, on_text=say)
        self._running.add(worker)
        timer = Timer(0 if self._called_off.is_set() else limit_s, worker.close)
        timer.start()
        try:
            exam: Exam = worker.call(ExamService.examine, *job)
        except (WorkerClosed, WorkerExited, BadReply) as error:
            if isinstance(error, WorkerClosed) and not self._called_off.is_set():
                return None
            return Exam(trouble="the examiner's process was ended", worth_retrying=True)
        finally:
            timer.cancel()
            worker.close()
            self._running.discard(worker)
        return exam


def _usual_limit_s(solution: Solution) -> int:
    if solution.program:
        return PROGRAM_EXAM_S
    return PLAIN_EXAM_S if solution.plain else NODE_EXAM_S


class ExamService(Service):
    """The examiner's process. It handles what a solution sends, so it answers in typed JSON."""

    def __init__(self, harness: Harness) -> None:
        from partita.grading.exam import examine  # The grader itself needs none of the search.

        super().__init__(harness)
        self._examine = examine
        gc.freeze()
        gc.set_threshold(50_000)  # Traces make many objects and little garbage.

    def examine(
        self,
        part: Part,
        solution: Solution,
        isolation: Isolation,
        strict: bool,
        refusal: Blame | None,
    ) -> Exam:
        try:
            return self._examine(
                part, solution, isolation, self.harness.say, strict=strict, refusal=refusal
            )
        except Exception as error:  # A bug of ours must not cost a student marks.
            known = isinstance(error, MachineError | InputError | OSError)
            reason = str(error) if known else f"internal error ({error!r:.200})"
            again = not isinstance(error, InputError)  # Such as an adapter's own mistake.
            return Exam(trouble=printable(reason), worth_retrying=again)

    @staticmethod
    def encode(value: Exam) -> bytes:
        return msgspec.json.encode(value)

    @staticmethod
    def decode(data: bytes) -> Exam:
        return msgspec.json.decode(data, type=Exam)


def examiner_with_own_sandbox(assignment: Assignment) -> Examiner:
    """Makes a sandbox on a Dask worker, and returns an examiner that uses it.

    Another process makes it, since that changes the environment, which the worker's jobs share.
    """
    worker = WorkerProcess(Service, (), partial(LocalProcess, capture_stderr=True))
    try:
        made: Isolation | str = worker.call(_make_sandbox, assignment)
    except WorkerExited as error:
        made = error.exit.stderr.strip().rpartition("\n")[2] or "the sandbox could not be made."
    finally:
        worker.close()
    if isinstance(made, str):
        raise MachineError(made)
    return Examiner(assignment, made)


def _make_sandbox(_: Service, assignment: Assignment) -> Isolation | str:
    """A job that returns the sandbox, or the reason why there is none."""
    try:
        return sandbox(assignment, lambda text: None)
    except MachineError as error:
        return " ".join(str(error).split())
