"""Reads an ordinary program's trace as steps, and weighs how much each says about a violation.

Such a run has hundreds of heartbeats, each of four events. Here a call that was answered at once
is one step, and one that only repeats the last on its link is marked as such.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from partita.model.trace import (
    Abort,
    Deliver,
    Drop,
    Event,
    Failure,
    Inject,
    Invoke,
    Lift,
    Preempted,
    Remark,
    Report,
    Return,
    Send,
)

_OF_CALLS = (Invoke, Return, Abort, Send, Deliver, Drop)
_AT_ONCE_S = 0.1
_LONG_WAIT_S = 1.0
_LEAST_ROUTINE = 6
"""So many messages of one type on one link, each soon after the last with no client call,
report or fault between them, are a routine."""
_ROUTINE_GAP_S = 1.5


@dataclass(slots=True)
class Step:
    position: int
    event: Event
    send: Send | None = None
    """The message that the event sends, delivers or drops."""
    answer: Send | Drop | None = None
    """How the call that `send` begins ended, if it did so at once or was lost."""
    unanswered: bool = False
    """The call that `send` begins arrived long before the end, and has had no reply."""
    call: int | None = None
    """The position of the request of the call, a node's or a client's, that it is part of."""
    repeats: bool = False
    """It is part of a routine, and says just what the last of its kind said."""
    resembles: bool = False
    """It is part of a routine, and differs from the last of its kind in no more than values."""


def steps_of(events: Sequence[Event], marks: Collection[int]) -> list[Step]:
    """Returns the steps in order. Each marked event is one."""
    steps = list(_outcomes(events, marks))
    calls = _Calls(events, marks, [step for step in steps if not step.repeats])
    for link in calls.by_link():
        steps += calls.steps_on(link)
    return sorted(steps, key=lambda step: step.position)


def _outcomes(events: Sequence[Event], marks: Collection[int]) -> Iterator[Step]:
    """Yields the steps that are no messages between nodes."""
    reported: defaultdict[int | None, dict[str, bytes]] = defaultdict(dict)
    yield from _client_calls(events, marks)
    for position, event in enumerate(events):
        if isinstance(event, Report):
            same = reported[event.node].get(event.type) == event.data
            reported[event.node][event.type] = event.data
            yield Step(position, event, repeats=same and position not in marks)
        elif isinstance(event, Inject | Lift | Failure | Preempted | Remark):
            if isinstance(event, Inject) and event.fault.kind == "crash":
                reported[event.fault.node].clear()
            yield Step(position, event)
        elif position in marks and not isinstance(event, _OF_CALLS):
            yield Step(position, event)


def _client_calls(events: Sequence[Event], marks: Collection[int]) -> Iterator[Step]:
    """Yields the steps of client calls. A try that fails as an earlier one did is a repeat."""
    calls: defaultdict[int, list[int]] = defaultdict(list)
    for position, event in enumerate(events):
        if isinstance(event, Invoke | Return | Abort):
            calls[event.call].append(position)
    failures = set()
    for call in calls.values():
        first, last, repeats = events[call[0]], events[call[-1]], False
        if isinstance(first, Invoke) and isinstance(last, Abort):
            failure = first.node, first.rpc, first.data, last.status
            repeats = failure in failures and not any(position in marks for position in call)
            failures.add(failure)
        yield from (Step(at, events[at], call=call[0], repeats=repeats) for at in call)


class _Calls:
    """The calls between nodes. A one-way message, or one more of a stream, counts as a call."""

    def __init__(self, events: Sequence[Event], marks: Collection[int], told: list[Step]) -> None:
        self._events, self._marks = events, marks
        self._sends: dict[int, Send] = {}
        self._calls: list[list[int]] = []
        """Each is the positions of a request and of what followed from it."""
        self._epochs: dict[int, tuple[int, int]] = {}
        """By a message's event: how many faults there had been, and outcomes at its two nodes."""
        self._prompts: dict[int, int] = {}
        """By a message's event: how many other client calls its sender had had."""
        by_message: dict[int, list[int]] = {}
        unanswered: dict[tuple[int, int], list[int]] = {}
        faults, outcomes, prompts = 0, Counter[int](), Counter[int]()
        # A lock's calls all bear on each other. Of a store's many, most concern other keys.
        keyed = any(isinstance(s.event, Invoke) and s.event.data for s in told)
        told_at = {s.position for s in told if not keyed or s.call is None or s.position in marks}
        for position, event in enumerate(events):
            if isinstance(event, Send):
                self._sends[event.message] = event
                if not (call := unanswered.pop((event.to, -event.call), [])):
                    self._calls.append(call)
                if event.call > 0:
                    unanswered[event.node, event.call] = call
                by_message[event.message] = call
            if isinstance(event, Send | Deliver | Drop):
                if send := self._sends.get(event.message):
                    by_message[event.message].append(position)
                    self._epochs[position] = faults, outcomes[send.node] + outcomes[send.to]
                    self._prompts[position] = prompts[send.node]
            elif isinstance(event, Inject | Lift):
                faults += 1
            elif position in told_at:
                outcomes[getattr(event, "node", 0)] += 1
            elif isinstance(event, Invoke):
                prompts[event.node] += 1
        self._unanswered = {call[0] for call in unanswered.values()}

    def by_link(self) -> list[list[list[int]]]:
        """Groups the calls by sender, receiver and type."""
        links = defaultdict(list)
        for call in self._calls:
            request = self._send_at(call[0])
            links[request.node, request.to, request.type].append(call)
        return list(links.values())

    def steps_on(self, link: list[list[int]]) -> Iterator[Step]:
        times = [self._events[call[0]].time for call in link]
        soon = [False, *(later - time < _ROUTINE_GAP_S for time, later in pairwise(times))]
        causes = [(self._epochs[call[0]], self._prompts[call[0]]) for call in link]
        unprompted = (earlier == later for earlier, later in pairwise(causes))
        routine = sum(map(all, zip(soon[1:], unprompted, strict=True))) >= _LEAST_ROUTINE
        said = [self._content(call) for call in link]
        for index, call in enumerate(link):
            follows = routine and soon[index] and not any(at in self._marks for at in call)
            # The run may have ended before the call did.
            cut_short = self._events[-1].time - times[index] < _LONG_WAIT_S
            before = said[index - 1][: len(said[index]) if cut_short else None]
            repeats = follows and said[index] == before
            resembles = follows and _shape(said[index]) == _shape(before)
            for step in self._steps(call):
                step.call, step.repeats, step.resembles = call[0], repeats, resembles
                yield step

    def _send_at(self, position: int) -> Send:
        event = self._events[position]
        assert isinstance(event, Send | Deliver | Drop)
        return self._sends[event.message]

    def _content(self, call: list[int]) -> list[tuple[str, bytes]]:
        """Returns the status and the bytes of each message of a call, and why any was lost."""
        content = []
        for event in (self._events[position] for position in call):
            if isinstance(event, Send):
                code, _, _ = event.status.partition(":")
                content.append((code, event.data))
            elif isinstance(event, Drop):
                content.append((event.reason, b""))
        return content

    def _apart(self, earlier: int, later: int) -> bool:
        """Says whether time passed, or something happened, between two events of a call."""
        waited_s = self._events[later].time - self._events[earlier].time
        return waited_s > _AT_ONCE_S or self._epochs[earlier] != self._epochs[later]

    def _steps(self, call: list[int]) -> Iterator[Step]:
        """Yields the request, and those later events that came only after a while."""
        first, last = call[0], call[-1]
        request, ending = self._send_at(first), self._events[last]
        step = Step(first, request, request)
        if not any(position in self._marks for position in call[1:]):
            if isinstance(ending, Drop):
                step.answer = ending
            elif first in self._unanswered and isinstance(ending, Deliver):
                step.unanswered = self._events[-1].time - ending.time > _LONG_WAIT_S
            elif self._send_at(last) is not request and not self._apart(first, last):
                step.answer = self._send_at(last) if isinstance(ending, Deliver) else None
        yield step
        for index, position in enumerate(call[1:], 1):
            if position == last:
                matters = step.answer is None and not step.unanswered
            elif isinstance(self._events[position], Send):
                matters = step.answer is None and self._apart(position, call[index + 1])
            else:
                acted = step.answer is None and self._apart(position, call[index + 1])
                matters = acted or self._apart(call[index - 1], position)
            if matters or position in self._marks:
                yield Step(position, self._events[position], self._send_at(position))


def _shape(content: list[tuple[str, bytes]]) -> list[tuple[str, int]]:
    """Reduces messages to their lengths, which a new field changes and a counter seldom does."""
    return [(status, len(data)) for status, data in content]
