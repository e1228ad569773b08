"""Each exam has a process of its own, so that none can hang or spoil the others."""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from threading import Event, Thread, Timer
from time import monotonic

import msgspec

from partita.grading.assignment import Assignment
from partita.grading.isolation import Isolation, Say
from partita.grading.marks import Exam
from partita.grading.part import Part
from partita.grading.pythons import DiffersOnPython, runnable
from partita.model.errors import InputError, MachineError
from partita.model.limits import EXAM_ATTEMPTS, NODE_EXAM_S, PLAIN_EXAM_S, PROGRAM_EXAM_S
from partita.model.setup import Solution
from partita.report.text import printable

_PROGRAM = "from partita.grading.examiner import main; main()"


def usual_programs_at_once(cores: int) -> int:
    """Gives each ordinary program two cores, which its clusters side by side can keep busy."""
    return max(1, cores // 2)


class Examiner:
    """Threads may share it."""

    def __init__(self, assignment: Assignment, isolation: Isolation) -> None:
        self._assignment, self._isolation = assignment, isolation
        self._running: set[subprocess.Popen[bytes]] = set()
        self._called_off = Event()

    def close(self) -> None:
        """The reapers of those that are at work remove what they have started."""
        self._called_off.set()
        for process in list(self._running):
            process.kill()

    def examine(
        self, part: Part, solution: Solution, say: Say = lambda text: None, *, strict: bool = False
    ) -> Exam:
        """A fault of the testbed is tried again."""
        usual_s = _usual_limit_s(solution) * len(part.seeds)
        solution, refusal = replace(solution, python=part.python), None
        if self._isolation.kind == "trusted":
            try:
                solution = runnable(solution, say)
            except DiffersOnPython as difference:
                if not (refusal := difference.failure):
                    return Exam(trouble=printable(str(difference)))
            except MachineError as error:
                return Exam(trouble=str(error), worth_retrying=True)
        job = pickle.dumps((part, solution, self._isolation, strict, refusal))
        limit_s, began_s = self._assignment.time_limit_s or usual_s, monotonic()
        for attempt in range(1, EXAM_ATTEMPTS + 1):
            exam = self._attempt(job, began_s + limit_s - monotonic(), say) or Exam(
                trouble=f"there was no verdict within the time_limit, {limit_s:g}s"
            )
            if not exam.worth_retrying or attempt == EXAM_ATTEMPTS:
                break
            if self._called_off.wait(attempt):
                break
        return exam

    def _attempt(self, job: bytes, limit_s: float, say: Say) -> Exam | None:
        """None if the time ran out."""
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        self._running.add(process)
        overdue = Event()

        def end() -> None:
            overdue.set()
            process.kill()

        timer = Timer(0 if self._called_off.is_set() else limit_s, end)
        timer.start()
        try:
            with suppress(OSError, msgspec.DecodeError):
                process.stdin.write(job)
                process.stdin.flush()
                for line in process.stdout:
                    said = msgspec.json.decode(line, type=str | Exam)
                    if isinstance(said, Exam):
                        return said
                    say(said)
        finally:
            timer.cancel()
            process.kill()
            with suppress(OSError):
                process.communicate()
            self._running.discard(process)
        if overdue.is_set():
            return None
        return Exam(trouble="the examiner's process was ended", worth_retrying=True)


def _usual_limit_s(solution: Solution) -> int:
    if solution.program:
        return PROGRAM_EXAM_S
    return PLAIN_EXAM_S if solution.plain else NODE_EXAM_S


def main() -> None:
    from partita.grading.exam import examine
    from partita.runner.simulator import take_pipes

    inbox, outbox = take_pipes()
    gc.freeze()
    gc.set_threshold(50_000)  # Traces make many objects and little garbage.

    def send(item: str | Exam) -> None:
        outbox.write(msgspec.json.encode(item) + b"\n")
        outbox.flush()

    def end_with_the_grader() -> None:
        inbox.read()
        os._exit(0)

    try:
        part, solution, isolation, strict, refusal = pickle.load(inbox)
        Thread(target=end_with_the_grader, daemon=True).start()
        send(examine(part, solution, isolation, send, strict=strict, refusal=refusal))
    except Exception as error:  # A bug of ours must not cost a student marks.
        known = isinstance(error, MachineError | InputError | OSError)
        reason = str(error) if known else f"internal error ({error!r:.200})"
        with suppress(OSError):
            again = not isinstance(error, InputError)  # Such as an adapter's own mistake.
            send(Exam(trouble=printable(reason), worth_retrying=again))
    os._exit(0)
