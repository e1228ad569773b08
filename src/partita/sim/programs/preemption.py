"""Chooses where one process's threads are held up, and for how long."""

import asyncio
import sys
from typing import Any

from partita.model.choices import Preemption
from partita.model.trace import Preempted
from partita.sim.programs.kernel import KernelThread
from partita.sim.programs.process import Process

_PAUSE_SHARES = (None, 0.0, 0.03, 0.3, 1.0, 1.0)
"""Of the longest pause. With 0, the thread only lets those go first that are ready."""
_PAUSES_PER_WAKING = 2
"""A thread is held up for at most this many longest pauses between two of its own waits."""


class Preempter:
    """Draws the pauses of one process's threads.

    Places and lengths have a stream each, so the shrinker can drop a pause and move no other.
    """

    def __init__(self, process: Process, preemption: Preemption) -> None:
        self._process, self._longest_s = process, preemption.longest_s
        self._widest_gap, self._only_at = 2 * preemption.every, preemption.only_at
        self._held_until_s = 0.0
        self._gaps = process.machine.choices.stream("preemptions {}", process.view.id)
        self._pauses = process.machine.choices.stream("pauses {}", process.view.id)

    def next_gap(self) -> int:
        """Draws how many locks, waits, calls and file operations pass until the next pause."""
        if self._only_at:
            return 1
        return self._widest_gap - self._gaps.below(self._widest_gap)

    def pick_waiter(self, count: int) -> int:
        process = self._process
        return process.machine.choices.stream("waiters {}", process.view.id).below(count)

    def pause_s(self, thread: KernelThread) -> float | None:
        """Draws the length of a pause, or returns None if the thread goes on."""
        share = self._share_at_one_place() if self._only_at else self._pauses.pick(_PAUSE_SHARES)
        if share is None:
            return None
        process, pause_s = self._process, share * self._longest_s
        if thread.held_s + pause_s > _PAUSES_PER_WAKING * self._longest_s:
            pause_s = 0.0
        where = process.program.where(sys._getframe())
        # Checkers count a pause as a stall.
        if (where or pause_s) and not process.incarnation.blocked:
            time_s = process.run_time()
            code = process.program.text_at(where) if where else ""
            event = Preempted(time_s, process.view.id, _name(thread), where, pause_s, code)
            process.machine.fabric.record(event)
        return pause_s

    def _share_at_one_place(self) -> float | None:
        """Holds every other thread, on average, until the next multiple of the longest pause."""
        process, now_s = self._process, self._process.run_time()
        if now_s < self._held_until_s or process.program.where(sys._getframe()) != self._only_at:
            return None
        if not self._pauses.below(2):
            return None
        left_s = self._longest_s - now_s % self._longest_s
        self._held_until_s = now_s + left_s
        return left_s / self._longest_s

    def note_end_of_pause(self, thread: KernelThread) -> None:
        process = self._process
        if process.where() and not process.incarnation.blocked:
            process.remark(f"{_name(thread)} goes on")


def _name(thread: KernelThread) -> str:
    """Names a thread for a report. An event loop's goes by the task that it is running."""
    loop: Any = thread.running_loop
    task: Any = loop and asyncio.current_task(loop)
    serves = task.serves if task else thread.serves
    return f"{serves.rpc}'s handler" if serves else thread.name
