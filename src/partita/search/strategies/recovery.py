"""Strategies that crash a node around each disk write and send, and again as it recovers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from partita.model.choices import Stream
from partita.model.faults import Fault, Planned, Trigger
from partita.model.trace import Event, Inject, Serve, Write
from partita.runner.trial import Outcome, Trial
from partita.search.generator import TrialGenerator
from partita.search.strategies import MOMENT_S, Campaign
from partita.search.strategies.aim import steps
from partita.search.strategies.crashes import crashes

_OUTPUTS = ("sends", "writes")
_LEAST_AWAY_S = 0.001
_AWAY_SHARES = (0, 0, 0.005, 0.05, 0.3)
"""Of the settle time. A node that is back at once meets the rest of the same exchange."""
_CRASHES_PER_PILOT = 4


class Gap(NamedTuple):
    """A place between two steps of a node, of which at least one is a write or a send."""

    position: int
    node: int
    kind: tuple[str, str]
    """The steps before and after it, the same for every entry of a log. Empty is a wait."""
    after: Trigger | None = None
    at_s: float | None = None
    """In place of a trigger, where a timer or a client's call set the node off."""

    @property
    def splits_a_write(self) -> bool:
        """Whether it parts a write from another thing that the node does at the same instant."""
        steps = {words.partition(" ")[0] for words in self.kind}
        return "writes" in steps and steps.isdisjoint({"", "receives"})

    @property
    def is_between_writes(self) -> bool:
        return all(words.startswith("writes ") for words in self.kind)


class _Taken(NamedTuple):
    position: int
    time: float
    trigger: Trigger

    @property
    def words(self) -> str:
        return f"{self.trigger.step} {re.sub(r'[0-9]+', '', self.trigger.name)}"

    def gap(self, following: str = "") -> Gap:
        return Gap(self.position, self.trigger.node, (self.words, following), self.trigger)


def _steps(events: Sequence[Event]) -> Iterator[tuple[int, _Taken | None]]:
    """Yields each step with its node. None marks the start of a client's call, or a crash."""
    position, last = -1, None
    for event, taken in steps(events):
        if event is last:  # A write's other keys.
            continue
        position, last = position + 1, event
        if taken:
            trigger = Trigger(*taken)
            yield trigger.node, _Taken(position, event.time, trigger)
        elif isinstance(event, Serve):
            yield event.node, None
        elif isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
            yield event.fault.node, None


def gaps(events: Sequence[Event]) -> list[Gap]:
    """Returns the gaps before and after each write and send, in the order of the run."""
    found, latest = [], dict[int, _Taken]()
    for node, taken in _steps(events):
        before = latest.pop(node, None)
        output = taken is not None and taken.trigger.step in _OUTPUTS
        if before and taken and before.time == taken.time and taken.trigger.step != "receives":
            if output or before.trigger.step in _OUTPUTS:
                found.append(before.gap(taken.words))
        else:
            if before and before.trigger.step in _OUTPUTS:
                found.append(before.gap())
            if taken and output and taken.time > MOMENT_S:
                at_s = round(taken.time - MOMENT_S, 6)
                found.append(Gap(taken.position, node, ("", taken.words), at_s=at_s))
        if taken:
            latest[node] = taken
    found += [last.gap() for last in latest.values() if last.trigger.step in _OUTPUTS]
    return sorted(found, key=lambda gap: gap.position)


def in_recovery(events: Sequence[Event], choices: Stream) -> list[Gap]:
    """Draws some gaps after the last restart: most often the first few of the restarted node."""
    for position in reversed(range(len(events))):
        if isinstance(event := events[position], Inject) and event.fault.kind == "restart":
            # A gap with a time may lie just before the restart, when the node has done nothing.
            later = [
                gap
                for gap in gaps(events)
                if gap.position > position and (gap.at_s is None or gap.at_s > event.time)
            ]
            if choices.chance(0.75):
                later = [gap for gap in later if gap.node == event.fault.node]
            return later[: choices.pick([2, 6, 20, len(later)])]
    return []


def _crash(generator: TrialGenerator, before: Outcome, options: Sequence[Gap]) -> Trial:
    """Adds a crash, most often in a gap that splits a write. Every kind is equally likely."""
    choices, scenario = generator.choices, before.trial.scenario
    if choices.chance(0.6):
        options = [gap for gap in options if gap.splits_a_write] or options
    kind = choices.pick(list(dict.fromkeys(gap.kind for gap in options)))
    gap = choices.pick([gap for gap in options if gap.kind == kind])
    longest_s = choices.pick(_AWAY_SHARES) * generator.algorithm.usual_settle_s(scenario)
    away_s = round(_LEAST_AWAY_S + choices.seconds((0, longest_s)), 3)
    crash = Planned(Fault("crash", gap.node, lasts_s=away_s), gap.at_s, gap.after)
    return before.trial.plus(crash)


def _pilot(generator: TrialGenerator) -> Trial:
    """Draws a trial, often with loss and copies, so that a node is asked again what it forgot."""
    choices = generator.choices
    sized = generator.mostly_small() if choices.chance(0.7) else generator
    trial = sized.rough(uniform=True) if choices.chance(0.6) else sized.calm()
    tolerates, network = (
        generator.model.under(trial.scenario.params).tolerates,
        trial.scenario.network,
    )
    if "loss" in tolerates and choices.chance(0.3):
        network = replace(network, loss=0.2)
    if "duplicate" in tolerates and choices.chance(0.15):
        network = replace(network, duplicate=0.3)
    return trial.changed(network=network)


def recoveries(generator: TrialGenerator) -> Campaign:
    """Restarts a node in a gap, then it or a peer once or twice in what the restart set off.

    At most one node is down at a time.
    """
    choices, model = generator.choices, generator.model
    while True:
        pilot = yield _pilot(generator)
        options = gaps(pilot.events) if model.max_down(len(pilot.trial.scenario.nodes)) else []
        for _ in range(_CRASHES_PER_PILOT if options else 0):
            outcome = yield _crash(generator, pilot, options)
            for odds in () if model.recovery_s else (0.7, 0.25):
                if not (choices.chance(odds) and (later := in_recovery(outcome.events, choices))):
                    break
                outcome = yield _crash(generator, outcome, later)


def restarts(generator: TrialGenerator) -> Campaign:
    """Makes ordinary restarts. Once a node has written to disk, every other run is a recovery."""
    ordinary = crashes(generator, restarts=True)
    outcome = yield next(ordinary)
    while not any(isinstance(event, Write) for event in outcome.events):
        outcome = yield ordinary.send(outcome)
    aimed = recoveries(generator)
    recovery = yield next(aimed)
    while True:
        recovery = yield aimed.send(recovery)
        outcome = yield ordinary.send(outcome)
