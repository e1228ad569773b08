"""Chooses the order of a run's deliveries and client calls directly, in place of delays.

Every message that arrives and every client that pauses becomes an action that waits. At each tick
one action is picked. Timers fire as the ticks pass, and when nothing waits.
"""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from partita.engine.event_queue import Entry
from partita.engine.fabric import Fabric
from partita.model.choices import Schedule, Steps, Stream
from partita.sim.fibers import Fiber

_TICKETS = (1, 30, 1000)


@dataclass(slots=True, eq=False)
class Action:
    actor: Hashable
    """A link or a client. The same in every run that got here the same way."""
    number: int
    """Counts the actor's actions."""
    subject: Entry | Fiber
    tickets: int = 0


Picker = Callable[[list[Action]], int]
"""Chooses among the actions that may come next, which are oldest first."""


class Stepper:
    def __init__(self, fabric: Fabric, step_s: float, pick: Picker, record: Stream) -> None:
        self._fabric, self._step_s, self._pick, self._record = fabric, step_s, pick, record
        self._queue = fabric.queue
        self._fifo = fabric.setup.fifo or fabric.setup.network.reorder == 0
        self._options: list[Action] = []
        self._behind: dict[Hashable, deque[Action]] = {}
        """On FIFO links, for each actor among the options: its later actions."""
        self._counts: dict[Hashable, int] = {}
        self._clients: dict[Fiber, int] = {}
        self._fair = False
        fabric.intercept(self._catch)

    def pause(self, fiber: Fiber) -> None:
        self._add(self._clients.setdefault(fiber, len(self._clients)), fiber)

    def be_fair(self) -> None:
        """Picks the oldest action from now on, so that a starved link cannot fail liveness."""
        self._fair = True
        if self._options:
            self._fabric.disturb(self._queue.now)

    def _catch(self, entry: Entry) -> None:
        send = entry[3]
        self._add((send.node, send.to), entry)

    def _add(self, actor: Hashable, subject: Entry | Fiber) -> None:
        number = self._counts[actor] = self._counts.get(actor, 0) + 1
        action = Action(actor, number, subject)
        if actor in self._behind:
            self._behind[actor].append(action)
            return
        if self._fifo:
            self._behind[actor] = deque()
        if not self._options:
            self._queue.add(self._queue.now + self._step_s, self._tick)
        self._options.append(action)

    def _tick(self, entry: Entry) -> None:
        options = self._options
        index = 0 if self._fair else self._pick(options)
        self._record.values.append(index)
        action = options.pop(index)
        if later := self._behind.get(action.actor):
            options.append(later.popleft())
        elif self._fifo:
            del self._behind[action.actor]
        if options:
            self._queue.add(self._queue.now + self._step_s, self._tick)
        if isinstance(action.subject, Fiber):
            action.subject.run()
        else:
            self._fabric.arrive(action.subject)


def picker_for(schedule: Schedule, steps: Steps) -> Picker:
    if schedule.tape is not None:
        return from_tape(schedule.tape.get("order", ()))
    choices = Stream(f"{schedule.seed}/order")
    return (
        by_priority(choices, steps.changes, steps.horizon) if steps.horizon else by_lottery(choices)
    )


def from_tape(tape: Sequence[int]) -> Picker:
    indexes = iter(tape)
    return lambda options: max(0, min(next(indexes, 0), len(options) - 1))


def by_priority(choices: Stream, changes: int, steps: int) -> Picker:
    """Picks by PCT: the actor of highest priority, which drops at a few random steps."""
    priorities: dict[Hashable, int] = {}
    change_at = {choices.below(steps) for _ in range(changes)}
    step = 0

    def pick(options: list[Action]) -> int:
        nonlocal step
        for action in options:
            if action.actor not in priorities:
                priorities[action.actor] = choices.below(1 << 30)
        first = max(options, key=lambda action: priorities[action.actor])
        if step in change_at:
            priorities[first.actor] = -step
        step += 1
        own = [index for index, action in enumerate(options) if action.actor == first.actor]
        return choices.pick(own) if len(own) > 1 else own[0]

    return pick


def by_lottery(choices: Stream) -> Picker:
    """Picks by lottery. An action keeps its tickets while it waits: many, few or one."""

    def pick(options: list[Action]) -> int:
        if len(options) == 1:
            return 0
        total = 0
        for action in options:
            action.tickets = action.tickets or choices.pick(_TICKETS)
            total += action.tickets
        index, drawn = 0, choices.below(total)
        while (drawn := drawn - options[index].tickets) >= 0:
            index += 1
        return index

    return pick
