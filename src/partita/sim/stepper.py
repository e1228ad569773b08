"""Runs in which an order is chosen directly, in place of delays and pauses.

Every message that arrives and every client that pauses becomes an action that waits. At each tick
one action is picked. Timers fire as the ticks pass, and when nothing waits.
"""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from partita.engine.agenda import Entry
from partita.engine.fabric import Fabric
from partita.model.choices import Dice, Steps, Stream
from partita.sim.fibers import Fiber

_TICKETS = (1, 30, 1000)


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    actor: Hashable
    """A link or a client. The same in every run that got here the same way."""
    number: int
    """Counts the actor's actions."""
    node: int | None
    """The receiver, for a message."""
    take: Callable[[], None]


Picker = Callable[[list[Action]], int]
"""Chooses among the actions that may come next, which are oldest first."""


class Stepper:
    def __init__(self, fabric: Fabric, step_s: float, pick: Picker, record: Stream) -> None:
        self._fabric, self._step_s, self._pick, self._record = fabric, step_s, pick, record
        self._fifo = fabric.setup.fifo or fabric.setup.network.reorder == 0
        self._waiting: list[Action] = []
        self._counts: dict[Hashable, int] = {}
        self._clients: dict[Fiber, int] = {}
        self._ticking = self._fair = False
        fabric.intercept(self._catch)

    def pause(self, fiber: Fiber) -> None:
        self._add(self._clients.setdefault(fiber, len(self._clients)), None, fiber.run)

    def be_fair(self) -> None:
        """Oldest first from here on, so that a starved link cannot fail liveness."""
        self._fair = True
        if self._waiting:
            self._fabric.disturb(self._fabric.agenda.now + len(self._waiting) * self._step_s)

    def _catch(self, entry: Entry) -> None:
        self._add((entry[3].node, entry[3].to), entry[3].to, lambda: self._fabric.arrive(entry))

    def _add(self, actor: Hashable, node: int | None, take: Callable[[], None]) -> None:
        number = self._counts[actor] = self._counts.get(actor, 0) + 1
        self._waiting.append(Action(actor, number, node, take))
        self._tick_later()

    def _tick_later(self) -> None:
        if self._waiting and not self._ticking:
            self._ticking = True
            self._fabric.agenda.add(self._fabric.agenda.now + self._step_s, self._tick)

    def _tick(self, entry: Entry) -> None:
        options = self._waiting
        if self._fifo:
            firsts: dict[Hashable, Action] = {}
            for action in options:
                firsts.setdefault(action.actor, action)
            options = list(firsts.values())
        index = 0 if self._fair else self._pick(options)
        self._record.values.append(index)
        self._waiting.remove(action := options[index])
        self._ticking = False
        self._tick_later()
        action.take()


def picker_for(dice: Dice, steps: Steps) -> Picker:
    if dice.tape is not None:
        return from_tape(dice.tape.get("order", ()))
    choices = Stream(f"{dice.seed}/order")
    return (
        by_priority(choices, steps.changes, steps.horizon) if steps.horizon else by_lottery(choices)
    )


def from_tape(tape: Sequence[int]) -> Picker:
    indexes = iter(tape)
    return lambda options: max(0, min(next(indexes, 0), len(options) - 1))


def by_priority(choices: Stream, changes: int, steps: int) -> Picker:
    """PCT: the actor of highest priority goes, and at a few random steps it drops to the lowest."""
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
    """Each action holds the same tickets for as long as it waits: many, few or a single one."""
    tickets: dict[Action, int] = {}

    def pick(options: list[Action]) -> int:
        held = [tickets.get(a) or tickets.setdefault(a, choices.pick(_TICKETS)) for a in options]
        index = bisect_right(list(accumulate(held)), choices.below(sum(held)))
        del tickets[options[index]]
        return index

    return pick
