"""Finds the protocol steps that a run took, as triggers that would fire at each of them."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from partita.model.choices import Stream
from partita.model.faults import Step, Trigger
from partita.model.trace import Deliver, Event, Inject, Invoke, Report, Return, Send, Write
from partita.model.units import Span

Taken = tuple[int, Step, str, int]
"""The fields of a `Trigger`, which costs too much to make for every step of every run."""

_NEW_ERA = ("crash", "restart", "partition")


def steps(events: Sequence[Event]) -> Iterator[tuple[Event, Taken | None]]:
    """Yields each event with the step that it is. A write comes once for each of its keys."""
    counts: dict[tuple[int, Step, str], int] = {}
    types: dict[int, str] = {}

    def taken(node: int, step: Step, name: str) -> Taken:
        count = counts[node, step, name] = counts.get((node, step, name), 0) + 1
        return node, step, name, count

    for event in events:
        if isinstance(event, Send):
            types[event.message] = event.type
            yield event, taken(event.node, "sends", event.type)
        elif isinstance(event, Deliver):
            yield event, taken(event.node, "receives", types.get(event.message, ""))
        elif isinstance(event, Report):
            yield event, taken(event.node, "reports", event.type)
        elif isinstance(event, Return):
            yield event, taken(event.node, "returns", event.rpc)
        elif isinstance(event, Write) and event.keys:
            for key in event.keys:
                yield event, taken(event.node, "writes", key)
        else:
            yield event, None


class Targets:
    """The steps of a run at which a fault can be aimed."""

    def __init__(self, events: Sequence[Event], within: Span = (-inf, inf)) -> None:
        self._eras: list[dict[tuple[Step, str], list[Taken]]] = [{}]
        """From one crash, restart or partition to the next: the steps of each kind."""
        earliest_s, latest_s = within
        for event, taken in steps(events):
            if taken and earliest_s <= event.time <= latest_s:
                _, step, name, _ = taken
                self._eras[-1].setdefault((step, name), []).append(taken)
            elif isinstance(event, Inject) and event.fault.kind in _NEW_ERA:
                self._eras.append({})

    def aim(self, choices: Stream, only: Step | None = None) -> Trigger | None:
        """Draws a step, most often one after the last crash, restart or partition.

        Every kind of step is as likely as any other, however rare it is, and the first few of a
        kind are likelier than the rest: they are the ones that the fault set off.
        """
        era = self._eras[-1] if choices.chance(0.8) else choices.pick(self._eras)
        if not (kinds := [taken for (step, _), taken in era.items() if only in (None, step)]):
            return None
        taken = choices.pick(kinds)
        return Trigger(*choices.pick(taken[: choices.pick([1, 3, 10, len(taken)])]))

    def first_sends(self) -> list[Trigger]:
        """Returns the first send of each type after the last crash, restart or partition."""
        kinds = self._eras[-1].items()
        return [Trigger(*taken[0]) for (step, _), taken in kinds if step == "sends"]


def announcements(events: Sequence[Event]) -> list[Trigger]:
    """Returns the first send of each type with which a node told several others of something.

    Only sends since the last crash, restart or partition count, and only those of a node that had
    last heard from a peer and not from its client.
    """
    prompted: dict[int, dict[str, tuple[Trigger, int]]] = {}
    found: dict[str, Trigger] = {}
    for event, taken in steps(events):
        if isinstance(event, Deliver):
            prompted[event.node] = {}
        elif isinstance(event, Invoke):
            prompted.pop(event.node, None)
        elif isinstance(event, Send) and taken:
            if event.node in prompted and event.to != event.node:
                trigger = Trigger(*taken)
                first, to = prompted[event.node].setdefault(event.type, (trigger, event.to))
                if to != event.to:
                    found.setdefault(event.type, first)
        elif isinstance(event, Inject) and event.fault.kind in _NEW_ERA:
            prompted, found = {}, {}
    return list(found.values())


class LastAnswer(NamedTuple):
    """A node's last answer to a leader, whose next round of that question leaves it out."""

    answer: Trigger
    next_round: Trigger
    asked: tuple[int, ...]
    """The leader's peers in that round."""


class _Round(NamedTuple):
    start: Trigger
    receivers: list[int]


def last_answers(events: Sequence[Event]) -> list[LastAnswer]:
    """Finds the nodes that a leader stops asking. A round ends when a receiver comes up again."""
    rounds: dict[tuple[int, str], list[_Round]] = {}
    questions: dict[int, tuple[Send, int]] = {}
    heard: dict[int, int] = {}
    answers: dict[tuple[int, int], tuple[Trigger, str, int]] = {}
    for event, taken in steps(events):
        if isinstance(event, Deliver):
            heard[event.node] = event.message
        elif isinstance(event, Invoke):
            heard.pop(event.node, None)
        elif isinstance(event, Send) and taken:
            trigger = Trigger(*taken)
            own = rounds.setdefault((event.node, event.type), [])
            if not own or event.to in own[-1].receivers:
                own.append(_Round(trigger, []))
            own[-1].receivers.append(event.to)
            questions[event.message] = event, len(own)
            if cause := questions.get(heard.get(event.node, 0)):
                question, following = cause
                if question.node == event.to != event.node and question.type != event.type:
                    answers[event.node, event.to] = trigger, question.type, following
    return [
        LastAnswer(answer, start, tuple(each for each in asked if each != leader))
        for (node, leader), (answer, type, following) in answers.items()
        for start, asked in rounds[leader, type][following : following + 1]
        if node not in asked
    ]


def sends_after(events: Sequence[Event], cause: Trigger | None = None) -> list[Trigger]:
    """Returns every send to another node. With a `cause`, only its receiver's, after it came."""
    message = receiver = None
    found = []
    for event, taken in steps(events):
        if isinstance(event, Send) and taken:
            if (trigger := Trigger(*taken)) == cause:
                message = event.message
            elif event.to != event.node and (cause is None or event.node == receiver):
                found.append(trigger)
        elif isinstance(event, Deliver) and event.message == message:
            receiver = event.node
    return found
