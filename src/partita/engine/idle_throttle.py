"""Slows down messages that never rest, such as a token, while nothing else happens."""

from collections.abc import Callable

from partita.engine.event_queue import Entry, EventQueue
from partita.model.setup import Setup
from partita.model.trace import Event, Inject, Invoke, Lift, Report, Return

_NEWS = (Invoke, Return, Report, Inject, Lift)
_GROWTH = 3
_SHORTEST_HOLD_S = 0.01
_BRIEF_HOLD_S, _BRIEF_HOLDS = 0.5, 120


class IdleThrottle:
    """After some laps with no call, report, fault or other message, the idle messages wait between
    laps, each time for longer. So hours cost a few laps. Any news lets them go at once.

    A lap is as many messages as there are nodes. Links keep their order, so to the nodes this is
    only a slow message, which a model with no bound on delay allows.
    """

    def __init__(
        self,
        setup: Setup,
        queue: EventQueue,
        record: Callable[[Event], None],
        onward: Callable[[Entry], None],
    ) -> None:
        self._queue, self._record, self._onward = queue, record, onward
        self._idle, self._lap = setup.idle_messages, len(setup.views)
        self._free = self._free_after_news = setup.schedule.idle_laps * self._lap
        self._news_s = 0.0
        self._brief = self._brief_after_news = 0
        self._waiting: list[Entry] = []

    def record(self, event: Event) -> None:
        self._record(event)
        if isinstance(event, _NEWS):
            self._hear_news()

    def catch(self, entry: Entry) -> None:
        """Takes every message when it is due."""
        if entry[3].type not in self._idle:
            if self._waiting:
                self._waiting.append(entry)
            else:
                self._onward(entry)
            self._hear_news()
        elif self._free:
            self._free -= 1
            self._onward(entry)
        else:
            if not self._waiting:
                self._queue.add(self._queue.now + self._next_hold_s(), self._end_hold, entry)
            self._waiting.append(entry)

    def calm(self) -> None:
        """Liveness is about to be judged, so a lull's first minute now has no long wait."""
        self._brief = self._brief_after_news = _BRIEF_HOLDS
        self._let_go(self._lap)

    def _next_hold_s(self) -> float:
        hold_s = max(_SHORTEST_HOLD_S, _GROWTH * (self._queue.now - self._news_s))
        if not self._brief:
            return hold_s
        self._brief -= 1
        return min(hold_s, _BRIEF_HOLD_S)

    def _hear_news(self) -> None:
        self._news_s, self._brief = self._queue.now, self._brief_after_news
        self._let_go(self._free_after_news)

    def _end_hold(self, alarm: Entry) -> None:
        if self._waiting and self._waiting[0] is alarm[3]:
            self._let_go(self._lap)

    def _let_go(self, messages: int) -> None:
        self._free = max(self._free, messages, len(self._waiting))
        self._queue.put_back(self._waiting)
