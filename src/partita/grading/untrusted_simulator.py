"""A simulator that is not trusted. It gets one trial at a time, and its trace is judged here."""

import pickle
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from time import monotonic
from typing import Any

from partita.cluster import exit_cause
from partita.grading.cells import Cell
from partita.model.errors import MachineError
from partita.model.limits import MAX_TRACE_BYTES
from partita.model.setup import Solution
from partita.model.trace import Blame, Event, Failure, Log, Trouble
from partita.node.framing import whole_messages
from partita.report.text import printable
from partita.runner.simulator import Terminal, stuck_event
from partita.runner.trial import Outcome, Trial, judged
from partita.runner.untrusted_worker import Trace, unpack

_ATTEMPTS = 3
_JOB_S = 20
_GARBAGE = Blame("exit", "the solution wrote into the simulator's own output")
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):", re.MULTILINE)


class _Ended(Exception):
    pass


def _ran_out_of_memory(events: list[Event]) -> bool:
    """A program's thread may die of it and leave no more than a line in the log."""
    return any(
        (type(event) is Log and "MemoryError" in event.text)
        or (type(event) is Failure and "MemoryError" in event.blame.message)
        for event in events
    )


class UntrustedSimulator:
    def __init__(
        self,
        open_cell: Callable[[], Cell],
        algorithm: str,
        solution: Solution,
        memory_bytes: int,
        *,
        debugging: bool = False,
    ) -> None:
        """While `debugging`, a `breakpoint()` in the solution stops at the user's terminal."""
        self._debugging = debugging
        self._open_cell, self._solution, self._memory_bytes = open_cell, solution, memory_bytes
        self._greeting = pickle.dumps((algorithm, solution, memory_bytes, debugging))
        self._cell: Cell | None = None
        self._buffer, self._deadline_s = bytearray(), inf
        self._answers: deque[bytes] = deque()

    def close(self) -> None:
        if cell := self._cell:
            self._cell = None
            cell.close()

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
        """For explaining a failure, which stops early if the solution's runs are slow."""
        self._deadline_s = monotonic() + _JOB_S
        try:
            yield from job(self, *arguments)
        finally:
            self._deadline_s = inf

    @contextmanager
    def shrink_session(self) -> Iterator[tuple["UntrustedSimulator", Callable[[Trial], Outcome]]]:
        def anew(trial: Trial) -> Outcome:
            self.close()
            return self.simulate(trial, detailed=True)

        yield self, anew

    def simulate(self, trial: Trial, *, detailed: bool = False) -> Outcome:
        """A death that names no line is the solution's only if the same run keeps causing it."""
        if monotonic() > self._deadline_s:
            raise MachineError("the explanation took too long.")
        for _ in range(_ATTEMPTS):
            cell = self._cell or self._start()
            try:
                events, tape, steps, pages = self._trace(cell, trial, detailed)
            except ValueError:
                self.close()
                return judged(trial, [stuck_event(self._solution, 0, 0, _GARBAGE)], None)
            except _Ended:
                words = cell.last_words()
                self.close()
                blame = self._blame(words)
                if blame and blame.frames:
                    break
            else:
                outcome = judged(trial, events, tape, steps)
                if self._solution.program and _ran_out_of_memory(events):
                    self.close()
                    return judged(trial, [self._too_large()], None)
                spent = any("MemoryError" in v.message for v in outcome.judgement.violations)
                if tape is None or spent:
                    self.close()
                return replace(outcome, process_ended=spent, pages=tuple(pages))
        return judged(trial, [self._cause(blame, words)], None)

    def _blame(self, words: str) -> Blame | None:
        """In the simulator a program's process ends as a Node's does, with Python's last stack."""
        return exit_cause.diagnose_exit(replace(self._solution, program=None), 0, words).blame

    def _too_large(self) -> Trouble:
        """Real nodes would each have memory of their own."""
        return Trouble(0, f"its nodes together use more than {self._memory_bytes >> 20} MiB")

    def _cause(self, blame: Blame | None, words: str) -> Event:
        *said, ending = filter(str.strip, words.splitlines())
        if not blame and re.search(r"^MemoryError", words, re.MULTILINE):
            blame = Blame("exit", f"the solution used more than {self._memory_bytes >> 20} MiB")
        if not blame and _TRACEBACK.search(words):
            return Trouble(0, f"the simulator failed: {said[-1][:300]}")
        blame = blame or Blame("exit", f"the solution ended its process {ending}")
        return stuck_event(self._solution, 0, 0, blame)

    def _start(self) -> Cell:
        self._cell, self._buffer = self._open_cell(), bytearray()
        self._answers.clear()
        try:
            self._send(self._cell, self._greeting)
            self._receive(self._cell)
        except (_Ended, ValueError):
            said = " ".join(self._cell.last_words().split("\n")[-3:])
            raise MachineError(f"the simulator did not start: {said[-300:]}") from None
        return self._cell

    def _trace(self, cell: Cell, trial: Trial, detailed: bool) -> Trace:
        """Makes one run. Raises ValueError unless the answer is exactly one trace."""
        self._send(cell, pickle.dumps((trial, detailed)))
        while isinstance(answer := unpack(self._receive(cell)), Terminal):
            if not self._debugging:
                raise ValueError
            text = "\n".join(map(printable, answer.text.split("\n")))
            print(text, end="", file=sys.stderr, flush=True)
            if answer.asks:
                self._send(cell, pickle.dumps(sys.stdin.readline()))
        if self._answers:
            raise ValueError
        return answer

    def _send(self, cell: Cell, data: bytes) -> None:
        try:
            cell.write(data)
        except OSError:
            raise _Ended from None

    def _receive(self, cell: Cell) -> bytes:
        """Waits for the next message. Raises ValueError for one that is too long."""
        while not self._answers:
            if len(self._buffer) >= 4 and int.from_bytes(self._buffer[:4]) > MAX_TRACE_BYTES:
                raise ValueError
            try:
                chunk = cell.read()
            except OSError:
                raise _Ended from None
            if not chunk:
                raise _Ended
            self._buffer += chunk
            self._answers += whole_messages(self._buffer)
        return self._answers.popleft()
