"""Slows down messages that never rest, such as a token, while nothing else happens."""

from collections.abc import Callable

from partita.engine.event_queue import Entry, EventQueue
from partita.model.setup import Setup
from partita.model.trace import Event, Inject, Invoke, Lift, Report, Return, Send

_PROGRESS = (Invoke, Return, Report, Inject, Lift)
_GROWTH = 3
_SHORTEST_HOLD_S = 0.01
_BRIEF_HOLD_S, _BRIEF_HOLDS = 0.5, 120


class IdleThrottle:
    """Holds circulating messages back between laps, for longer each time.

    It begins after some laps with no call, report, fault or other message, so hours cost a few
    laps. Any such progress releases the messages at once.

    A lap is as many messages as there are nodes. Links keep their order, so to the nodes this is
    only a slow message, which a model with no bound on delay allows.
    """

    def __init__(
        self,
        setup: Setup,
        queue: EventQueue,
        record: Callable[[Event], None],
        deliver: Callable[[Entry], None],
    ) -> None:
        self._queue, self._record, self._deliver = queue, record, deliver
        self._idle, self._lap = setup.idle_messages, len(setup.views)
        self._free = self._free_after_progress = setup.schedule.idle_laps * self._lap
        self._progress_s = 0.0
        self._brief = self._brief_after_progress = 0
        self._waiting: list[Entry] = []

    def record(self, event: Event) -> None:
        self._record(event)
        if isinstance(event, _PROGRESS):
            self._note_progress()

    def catch(self, entry: Entry) -> None:
        """Takes every message when it is due."""
        send: Send = entry[3]
        if send.type not in self._idle:
            if self._waiting:
                self._waiting.append(entry)
            else:
                self._deliver(entry)
            self._note_progress()
        elif self._free:
            self._free -= 1
            self._deliver(entry)
        else:
            if not self._waiting:
                self._queue.add(self._queue.now + self._next_hold_s(), self._end_hold, entry)
            self._waiting.append(entry)

    def calm(self) -> None:
        """Keeps holds short for a minute after any progress, so that liveness can be judged."""
        self._brief = self._brief_after_progress = _BRIEF_HOLDS
        self._release(self._lap)

    def _next_hold_s(self) -> float:
        hold_s = max(_SHORTEST_HOLD_S, _GROWTH * (self._queue.now - self._progress_s))
        if not self._brief:
            return hold_s
        self._brief -= 1
        return min(hold_s, _BRIEF_HOLD_S)

    def _note_progress(self) -> None:
        self._progress_s, self._brief = self._queue.now, self._brief_after_progress
        self._release(self._free_after_progress)

    def _end_hold(self, alarm: Entry) -> None:
        _, _, _, first_held = alarm
        if self._waiting and self._waiting[0] is first_held:
            self._release(self._lap)

    def _release(self, messages: int) -> None:
        self._free = max(self._free, messages, len(self._waiting))
        self._queue.put_back(self._waiting)
