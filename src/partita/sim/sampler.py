"""Reads the solution's own metrics between two steps, so that it is no step of the run itself."""

from partita.model.metrics import step_ms, tick_s
from partita.sim.loop import Loop, Scheduler

_MAX_CHARS = 32 << 20


class Sampler:
    """Collects a page of the changed metrics at each tick. Ticks grow apart with time."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.pages: list[tuple[float, str]] = []
        self._scheduler, self._queue = scheduler, scheduler.queue
        self._running: dict[Loop, dict[str, str]] = {}
        self._due_s = 0.0
        self._chars = 0

    def watch(self, loop: Loop) -> None:
        self._running[loop] = {}

    def ignore(self, loop: Loop) -> None:
        self._running.pop(loop, None)

    def after_step(self) -> None:
        scheduler, queue = self._scheduler, self._queue
        waits = queue.entries and not (scheduler.ready or scheduler.stopped)
        next_s = max(queue.entries[0][0], queue.now) if waits else queue.now
        if next_s > self._due_s and self._chars < _MAX_CHARS:
            self.sample(self._due_s)
            self._due_s = max(next_s, tick_s(next_s, step_ms(next_s)))

    def sample(self, time_s: float) -> None:
        """Takes a sample. Each node's callbacks see its own clock at that time."""
        scheduler, queue = self._scheduler, self._queue
        entered, now_s, queue.now = scheduler.loop, queue.now, time_s
        for loop, before in list(self._running.items()):
            if loop.runtime and loop.runtime.metrics:
                scheduler.enter(loop)
                texts = loop.runtime.metrics.pages()
                if page := "".join(t for name, t in texts.items() if before.get(name) != t):
                    self.pages.append((time_s, page))
                    self._chars += len(page)
                    before.update(texts)
        queue.now = now_s
        if entered:
            scheduler.enter(entered)
        else:
            scheduler.leave()
