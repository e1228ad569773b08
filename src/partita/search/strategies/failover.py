"""Strategies that aim faults at whichever node has just taken the lead, as its messages show."""

from collections.abc import Sequence
from typing import NamedTuple

from partita.model.faults import Fault, Planned, Trigger
from partita.model.trace import Deliver, Event, Inject, Return, Send
from partita.runner.trial import Outcome, Trial
from partita.search.generator import TrialGenerator
from partita.search.strategies import Campaign
from partita.search.strategies.aim import steps
from partita.search.strategies.crashes import stays_in_model

_QUICK_RESTART_S = 0.001
_MOST_DEPOSITIONS = 4
_LAPSES_PER_PILOT = 3
_FIRST_ANSWERS = 6
_FAULTS = ("crash", "partition", "heal")


class Move(NamedTuple):
    """A send, a receipt, or the return of a client's call, which has no peer."""

    trigger: Trigger
    peer: int


class Takeover(NamedTuple):
    """A node sends one type to several peers in a row, and was not the last to do so."""

    node: int
    move: int
    """The index of the first of those sends."""


def takeovers(events: Sequence[Event]) -> tuple[list[Move], list[Takeover]]:
    """Returns a run's moves, and the takeovers since its last fault."""
    moves, found = list[Move](), list[Takeover]()
    senders: dict[int, int] = {}
    rows: dict[int, int] = {}
    """By node, the index of its first send of one type since it last received."""
    last: tuple[int, str] | None = None
    for event, taken in steps(events):
        if isinstance(event, Send) and taken:
            senders[event.message] = event.node
            moves.append(Move(Trigger(*taken), event.to))
            first = moves[rows.setdefault(event.node, len(moves) - 1)]
            if first.trigger.name != event.type:
                rows[event.node] = len(moves) - 1
            elif first.peer != event.to and last != (event.node, event.type):
                last = event.node, event.type
                found.append(Takeover(event.node, rows[event.node]))
        elif isinstance(event, Deliver) and taken and event.message in senders:
            moves.append(Move(Trigger(*taken), senders[event.message]))
            rows.pop(event.node, None)
        elif isinstance(event, Return) and taken:
            moves.append(Move(Trigger(*taken), 0))
        elif isinstance(event, Inject) and event.fault.kind in _FAULTS:
            found, rows = [], {}
    return moves, found


def _pilot(generator: TrialGenerator) -> Trial:
    """Draws a trial, but none on a network so slow that the lead changes hands by itself."""
    choices = generator.choices
    sized = generator.mostly_small() if choices.chance(0.75) else generator.largest()
    trial = sized.rough(uniform=True)
    slow = trial.scenario.longest_delay_s > generator.algorithm.usual_settle_s(trial.scenario) / 10
    return sized.calm() if slow else trial


def _with(before: Outcome, trigger: Trigger, *faults: Fault) -> Trial:
    return before.trial.plus(*(Planned(fault, after=trigger) for fault in faults))


def _split(*group: int) -> Fault:
    return Fault("partition", groups=(group,))


def _deposition(
    generator: TrialGenerator, before: Outcome, leader: int, trigger: Trigger
) -> list[Fault]:
    """Draws the faults that remove a leader, and that let the previous one come back."""
    choices, scenario = generator.choices, before.trial.scenario
    if choices.chance(0.25) and generator.model.max_down(len(scenario.nodes)):
        away_s = choices.pick([0, 0.1, 0.3]) * generator.algorithm.usual_settle_s(scenario)
        crash = Fault("crash", leader, lasts_s=round(_QUICK_RESTART_S + away_s, 3))
        if stays_in_model(generator, before, trigger, crash):
            return [Fault("heal"), crash]
    others = [node for node in scenario.nodes if node != leader]
    followers = choices.sample(others, choices.below(max(1, len(others) // 2)))
    return [_split(leader, *followers)]


def depositions(generator: TrialGenerator) -> Campaign:
    """Cuts off or crashes one leader after another.

    Each goes a few moves after it took the lead, with its work half done, or as it answers a
    client.
    """
    choices = generator.choices
    while True:
        outcome = yield _pilot(generator)
        for _ in range(_MOST_DEPOSITIONS):
            moves, found = takeovers(outcome.events)
            if not found:
                break
            leader, start = found[-1] if choices.chance(0.7) else choices.pick(found)
            reach = choices.pick([3, 10, 20]) * len(outcome.trial.scenario.nodes)
            near = [move.trigger for move in moves[start : start + reach]]
            served = [t for t, _ in moves[start:] if t.step == "returns" and t.node == leader]
            trigger = choices.pick(served if served and choices.chance(0.3) else near)
            faults = _deposition(generator, outcome, leader, trigger)
            outcome = yield _with(outcome, trigger, *faults)


def lapses(generator: TrialGenerator) -> Campaign:
    """Restarts the first node to answer a new leader, and cuts the leader off.

    Whoever comes next has missed all that, and asks the same of a node that may have forgotten.
    """
    choices = generator.choices
    while True:
        pilot = yield _pilot(generator)
        moves, found = takeovers(pilot.events)
        for leader, start in found[:_LAPSES_PER_PILOT]:
            answers = [t for t, peer in moves[start:] if t.step == "sends" and peer == leader]
            if answers and generator.model.max_down(len(pilot.trial.scenario.nodes)):
                answer = choices.pick(answers[: choices.pick([1, 1, 1, 8])])
                restart = Fault("crash", answer.node, lasts_s=_QUICK_RESTART_S)
                yield _with(pilot, answer, _split(leader), restart)


def comebacks(generator: TrialGenerator) -> Campaign:
    """Makes a deposed leader lead again, with whatever it has kept from its first term.

    It is cut off with a minority, which takes up its work in vain. Its successor then reaches only
    the old leader, and goes with a minority too. So the old leader knows the most, and is elected.
    """
    choices = generator.choices
    while True:
        outcome = yield generator.largest().calm()
        nodes, (moves, found) = outcome.trial.scenario.nodes, takeovers(outcome.events)
        if not found:
            continue
        leader, start = found[-1]
        order = moves[start].trigger.name
        others = choices.shuffled([node for node in nodes if node != leader])
        followers = max(0, len(others) // 2 - 1)
        trigger = choices.pick(moves[start : start + 3 * len(nodes)]).trigger
        outcome = yield _with(outcome, trigger, _split(leader, *others[:followers]))

        moves, found = takeovers(outcome.events)
        rivals = [t for t in found if t.node != leader and moves[t.move].trigger.name == order]
        if not rivals:
            continue
        successor, start = rivals[0]
        outcome = yield _with(outcome, moves[start].trigger, _split(successor, leader))

        moves, _ = takeovers(outcome.events)
        moves = moves[start:]
        told = [t for t, peer in moves if (t.node, t.step, peer) == (leader, "sends", successor)]
        answers = [trigger for trigger in told if trigger.name != order][:_FIRST_ANSWERS]
        away = [node for node in reversed(others) if node != successor][:followers]
        for answer in choices.sample(answers, min(2, len(answers))):
            yield _with(outcome, answer, _split(successor, *away))
