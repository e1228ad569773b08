"""A simulator that is not trusted. It gets one trial at a time, and its trace is judged here."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any, Self

from partita.cluster import exit_cause
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Blame, Event, Failure, Log, Trouble
from partita.report.text import printable
from partita.runner.protocol import BadReply
from partita.runner.simulator import stuck_event
from partita.runner.trace_service import Trace, TraceService
from partita.runner.trial import Outcome, Trial, judged
from partita.runner.worker import JobAborted, Launch, WorkerExited, WorkerProcess

_ATTEMPTS = 3
_JOB_S = 20
_GARBAGE = Blame("exit", "the solution wrote into the simulator's own output")
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):", re.MULTILINE)


class UntrustedSimulator:
    def __init__(
        self,
        launch: Launch,
        algorithm: str,
        solution: Solution,
        memory_bytes: int,
        *,
        debugging: bool = False,
    ) -> None:
        """While `debugging`, a `breakpoint()` in the solution stops at the user's terminal."""
        self._solution, self._memory_bytes = solution, memory_bytes
        self._deadline_s = inf
        self._worker = WorkerProcess(
            TraceService,
            (algorithm, solution, debugging, memory_bytes),
            launch,
            on_text=_show if debugging else None,
            read_line=sys.stdin.readline if debugging else None,
        )

    def close(self) -> None:
        self._worker.close()

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
        """Runs a job that explains a failure. It stops early if the solution's runs are slow."""
        self._deadline_s = monotonic() + _JOB_S
        try:
            yield from job(self, *arguments)
        finally:
            self._deadline_s = inf

    @contextmanager
    def shrink_session(self) -> Iterator[tuple[Self, Callable[[Trial], Outcome]]]:
        def in_new_process(trial: Trial) -> Outcome:
            self._worker.stop()
            return self.simulate(trial, detailed=True)

        yield self, in_new_process

    def simulate(self, trial: Trial, *, detailed: bool = False) -> Outcome:
        """Makes one run. A death that names no line counts only if the run keeps causing it."""
        if monotonic() > self._deadline_s:
            raise MachineError("the explanation took too long.")
        for _ in range(_ATTEMPTS):
            self._start()
            try:
                return self._judge(trial, self._worker.call(TraceService.trace, trial, detailed))
            except JobAborted as stuck:
                return self._judge(trial, stuck.result)
            except BadReply:
                return judged(trial, [stuck_event(self._solution, 0, 0, _GARBAGE)], None)
            except WorkerExited as error:
                stderr = error.exit.stderr
                blame = self._blame(stderr)
                if blame and blame.frames:
                    break
        return judged(trial, [self._cause(blame, stderr)], None)

    def _start(self) -> None:
        """No code of the solution has run yet, so a failure here is the machine's."""
        try:
            self._worker.start()
        except WorkerExited as error:
            said = " ".join(error.exit.stderr.split("\n")[-3:])
            raise MachineError(f"the simulator did not start: {said[-300:]}") from None
        except BadReply:
            raise MachineError("the simulator did not start: its output was garbled") from None

    def _judge(self, trial: Trial, trace: Trace) -> Outcome:
        if self._solution.program and _ran_out_of_memory(trace.events):
            self._worker.stop()
            # Real nodes would each have memory of their own, so this is no failure.
            why = f"its nodes together use more than {self._memory_bytes >> 20} MiB"
            return judged(trial, [Trouble(0, why)], None)
        outcome = judged(trial, trace.events, trace.tape, trace.steps)
        out_of_memory = any("MemoryError" in each.message for each in outcome.judgement.violations)
        if trace.tape is None or out_of_memory:
            self._worker.stop()
        return replace(outcome, process_ended=out_of_memory, pages=tuple(trace.pages))

    def _blame(self, stderr: str) -> Blame | None:
        """In the simulator a program's process ends as a Node's does, with Python's last stack."""
        return exit_cause.diagnose_exit(replace(self._solution, program=None), 0, stderr).blame

    def _cause(self, blame: Blame | None, stderr: str) -> Event:
        """Returns the event that stands for the death of the process."""
        *said, ending = filter(str.strip, stderr.splitlines())
        if not blame and re.search(r"^MemoryError", stderr, re.MULTILINE):
            blame = Blame("exit", f"the solution used more than {self._memory_bytes >> 20} MiB")
        if not blame and _TRACEBACK.search(stderr):
            return Trouble(0, f"the simulator failed: {said[-1][:300]}")
        blame = blame or Blame("exit", f"the solution ended its process {ending}")
        return stuck_event(self._solution, 0, 0, blame)


def _show(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), end="", file=sys.stderr, flush=True)


def _ran_out_of_memory(events: list[Event]) -> bool:
    """Looks in the log too, since a program's thread may die and leave no more than a line."""
    return any(
        (type(event) is Log and "MemoryError" in event.text)
        or (type(event) is Failure and "MemoryError" in event.blame.message)
        for event in events
    )
