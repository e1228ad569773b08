"""Schedules the threads of one simulated process. They take turns, and waits take no real time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappush
from typing import Any, Protocol

from greenlet import GreenletExit, greenlet

from partita.engine.event_queue import Entry
from partita.model.limits import SHORTEST_TIMER_S
from partita.node import ambient, isolation
from partita.sim.loop import Scheduler

_ROUNDS_PER_TURN = 20_000
_ROUNDS_S = 0.005
"""CPython's switch interval, in which a loop that computes makes about that many rounds."""
_MOST_IDLE_GREENLETS = 500

_idle: list[greenlet] = []
"""Making a greenlet costs more than running a handler, so they are used again."""


class ProcessEnded(GreenletExit):
    """Unwinds a thread whose process is gone. Whatever that thread still tries raises it again."""


class PreemptionPolicy(Protocol):
    """Decides where threads are held up. See `Preempter`."""

    def next_gap(self) -> int: ...

    def pause_s(self, thread: KernelThread) -> float | None: ...

    def note_end_of_pause(self, thread: KernelThread) -> None: ...

    def pick_waiter(self, count: int) -> int: ...


class ThreadLoop(Protocol):
    """What the kernel needs of an asyncio loop that runs on one of its threads."""

    def switch_away(self, switch: Callable[[], object]) -> None: ...

    def abandon(self) -> None: ...


class Timer:
    __slots__ = ("action",)

    def __init__(self, action: Callable[[], None]) -> None:
        self.action: Callable[[], None] | None = action
        """None once it is cancelled."""

    def run(self, entry: Entry) -> None:
        if action := self.action:
            self.action = None
            action()


@dataclass(slots=True, eq=False, repr=False)
class KernelThread:
    """What the kernel knows of a thread. `owner` is the `threading.Thread` that a program sees."""

    kernel: Kernel
    work: Callable[[], object]
    name: str
    owner: Any
    glet: greenlet | None = None
    timer: Timer | None = None
    serves: Any = None
    """The call whose handler it runs."""
    event_loop: Any = None
    running_loop: ThreadLoop | None = None
    awaited: object = None
    """What it waits for. Its `str` completes "the thread waits for"."""
    waiting: bool = False
    woken: bool = False
    spins: int = 0
    held_s: float = 0.0

    def run(self) -> None:
        kernel = self.kernel
        if kernel.halted:
            kernel.parked.append(self)
            return
        if ambient.current is not kernel.node:
            if isolation.active:
                isolation.switch_to(kernel.node)
            ambient.current = kernel.node
        kernel.current = self
        if self.glet is None:
            self.glet = _idle.pop() if _idle else greenlet(_serve)
            self.glet.gr_context = None
            self.glet.switch(self)
        else:
            self.glet.switch()
        kernel.current = None

    def wake(self) -> None:
        """Ends its wait, if it is waiting."""
        if self.waiting:
            self.waiting, self.woken = False, True
            if self.timer:
                self.timer.action, self.timer = None, None
            self.kernel.scheduler.ready.append(self)

    def time_out(self) -> None:
        self.waiting, self.timer = False, None
        self.kernel.scheduler.ready.append(self)


def _serve(thread: KernelThread) -> None:
    """Runs one thread after another, as the body of a greenlet."""
    glet = greenlet.getcurrent()
    assert glet.parent is not None
    while True:
        kernel = thread.kernel
        try:
            thread.work()
        except BaseException as error:
            if not kernel.dead:
                kernel.on_escaped_error(error)
        if kernel._spinners:
            kernel.wake_spinners()
        thread.glet, thread.spins, thread.held_s = None, 0, 0.0
        del kernel.threads[thread], thread, kernel
        if len(_idle) >= _MOST_IDLE_GREENLETS:
            return
        _idle.append(glet)
        thread = glet.parent.switch()


class Kernel:
    def __init__(
        self,
        scheduler: Scheduler,
        node: ambient.RunningNode,
        on_escaped_error: Callable[[BaseException], None],
    ) -> None:
        self.scheduler, self.node, self.on_escaped_error = scheduler, node, on_escaped_error
        self.current: KernelThread | None = None
        self.threads: dict[KernelThread, None] = {}
        self.parked: list[KernelThread] = []
        self.halted = self.dead = False
        """A paused process is only halted."""
        self.event_loops: list[ThreadLoop] = []
        self._queue = scheduler.queue
        self._spinners: list[KernelThread] = []
        self.preempter: PreemptionPolicy | None = None
        """Without one `point` does nothing, so the busiest places look here first."""
        self._countdown = 0

    # Threads and timers.

    def spawn(self, work: Callable[[], object], name: str, owner: Any = None) -> KernelThread:
        self.start(thread := KernelThread(self, work, name, owner))
        return thread

    def start(self, thread: KernelThread) -> None:
        """Has a thread do its work. One that has finished does it again."""
        if not self.dead:
            self.threads[thread] = None
            self.scheduler.ready.append(thread)

    def call_later(self, seconds: float, action: Callable[[], None]) -> Timer:
        """Sets a timer. Its action runs in no thread, so it must not wait or run the program."""
        queue, timer = self._queue, Timer(action)
        due_s = queue.now + (seconds if seconds > SHORTEST_TIMER_S else SHORTEST_TIMER_S)
        heappush(queue.entries, (due_s, next(queue.order), timer.run))
        return timer

    def wait(self, awaited: object, timeout_s: float | None = None, *, busy: bool = False) -> bool:
        """Blocks the current thread. Says whether it was woken before the timeout.

        A `busy` thread would be computing meanwhile, so that does not count as a rest.
        """
        thread = self.current
        if thread is None or self.dead:
            raise ProcessEnded
        if not busy:
            if timeout_s is None or timeout_s > 0:  # A wait for no time is a way to poll.
                thread.spins, thread.held_s = 0, 0.0
            if self._spinners:
                self.wake_spinners()
        thread.awaited, thread.waiting, thread.woken = awaited, True, False
        if timeout_s is not None:
            thread.timer = self.call_later(timeout_s, thread.time_out)
        self._switch_away(thread)
        return thread.woken

    def _switch_away(self, thread: KernelThread) -> None:
        if thread.running_loop:
            thread.running_loop.switch_away(thread.glet.parent.switch)  # type: ignore[union-attr]
        else:
            thread.glet.parent.switch()  # type: ignore[union-attr]

    def require_alive(self) -> None:
        """Raises ProcessEnded if the process is dead. It guards all that would outlast it."""
        if self.dead:
            raise ProcessEnded

    # Preemption.

    def preempt_as(self, preempter: PreemptionPolicy) -> None:
        self.preempter, self._countdown = preempter, preempter.next_gap()

    def point(self) -> None:
        """Marks a place at which the search may hold the current thread up, so that others run."""
        if self.preempter:
            self._countdown -= 1
            if not self._countdown:
                self._preempt(self.preempter)

    def _preempt(self, preempter: PreemptionPolicy) -> None:
        self._countdown, thread = preempter.next_gap(), self.current
        if thread is None or self.dead or (pause_s := preempter.pause_s(thread)) is None:
            return
        if pause_s:
            thread.held_s += pause_s
            self.call_later(pause_s, lambda: self.scheduler.ready.append(thread))
        else:
            self.scheduler.ready.append(thread)
        thread.awaited = "a processor"
        self._switch_away(thread)
        preempter.note_end_of_pause(thread)

    def pick_waiter(self, count: int) -> int:
        """Chooses which of a lock's waiters to wake. Without preemption it is the first."""
        if count > 1 and self.preempter:
            return self.preempter.pick_waiter(count)
        return 0

    def give_way(self) -> None:
        """Lets the threads that are ready go first."""
        if (thread := self.current) and not self.dead:
            thread.awaited = "a processor"
            self.scheduler.ready.append(thread)
            self._switch_away(thread)

    def hold(self, awaited: str, seconds: float) -> None:
        """Lets time pass while the current thread is busy, which does not count as a wait."""
        self.wait(awaited, seconds, busy=True)

    def spin(self, seconds: float) -> None:
        """Holds a thread that is busy waiting, at most until another may have changed something."""
        thread = self.current
        assert thread
        self._spinners.append(thread)
        self.hold("something that its loop keeps looking at", seconds)
        thread.held_s = 0.0
        if thread in self._spinners:
            self._spinners.remove(thread)

    def wake_spinners(self) -> None:
        while self._spinners:
            self._spinners.pop().wake()

    def round(self) -> bool:
        """Counts one round of a loop, and lets time pass now and then. It always returns True."""
        if (thread := self.current) and not self.dead:
            thread.spins += 1
            if thread.spins % _ROUNDS_PER_TURN == 0:
                self.scheduler.steps += _ROUNDS_PER_TURN // 10
                self.hold("the end of a loop", _ROUNDS_S)
        elif self.dead:
            raise ProcessEnded
        return True

    # Signals.

    def pause(self) -> None:
        self.halted = True

    def resume(self) -> None:
        self.halted = False
        self.scheduler.ready += self.parked
        self.parked.clear()

    def kill(self) -> None:
        """Stops all threads for good. The current one goes on until it next waits or writes."""
        self.halted = self.dead = True
        for thread in self.threads:
            if thread.timer:
                thread.timer.action = None

    def unwind(self) -> None:
        """Frees the greenlets of a dead process."""
        if isolation.active:
            isolation.switch_to(self.node)
        ambient.current = self.node
        for thread in list(self.threads):
            if thread.glet:
                self.current = thread
                thread.glet.throw(ProcessEnded)
        while self.event_loops:
            self.event_loops.pop().abandon()
        self.current = None
        self.threads.clear()


class CallbackThread:
    """Runs callbacks one after another, on a thread that exists while there are any."""

    def __init__(self, kernel: Kernel, name: str) -> None:
        self._kernel, self._name = kernel, name
        self._callbacks: list[Callable[[], object]] = []
        self.is_busy = False

    def post(self, callback: Callable[[], object]) -> None:
        self._callbacks.append(callback)
        if not self.is_busy:
            self.is_busy = True
            self._kernel.spawn(self._run, self._name)

    def _run(self) -> None:
        while self._callbacks:
            try:
                self._callbacks[0]()
            except Exception as error:
                self._kernel.on_escaped_error(error)
            del self._callbacks[0]
        self.is_busy = False


def current_kernel() -> Kernel:
    kernel: Kernel = ambient.current.kernel  # type: ignore[union-attr]
    return kernel
