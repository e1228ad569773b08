"""Strategies that only a simulated program gets, beside those of a `Node`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, dropwhile

from partita.model.choices import Preemption
from partita.model.faults import Fault, Planned
from partita.model.trace import Deliver, Event, Preempted
from partita.runner.trial import Trial
from partita.search.generator import TrialGenerator
from partita.search.programs import strategies as real_time
from partita.search.programs.observed import Observed
from partita.search.programs.plan import is_sound
from partita.search.programs.stages import MIXES
from partita.search.shrink import renamed
from partita.search.simulated.generator import LONGEST_PAUSE_S, SimulatedTrialGenerator
from partita.search.strategies import Campaign, Strategy
from partita.search.strategies.recovery import Gap, gaps, restarts

_FIRST_OF_TWO_DIGITS = 10
_QUICK_DELAYS = ((0.001, 0.001), (0.0005, 0.002), (0.001, 0.005))
_PILOT = Preemption(4, LONGEST_PAUSE_S, by_line=True)
_RUNS_PER_PILOT = 20
_LOCK_OR_WRITE = re.compile(r"with |del |.*\.acquire\(|\w+(\.\w+|\[.*\])+ *[-+|]?=[^=]")
_LOCK_OR_WRITE_WEIGHT = 8
"""How much likelier such a line is chosen: a check-then-act race needs a switch just before it."""
_OUTAGES_PER_PILOT = 3
_AWAY_SHARES = (0.1, 0.3)
"""Of the settle time. The others have to reach their own next save meanwhile."""


def as_in_real_time(stage: str) -> Strategy:
    """Returns a strategy for the long runs, with many faults, that real processes get there."""

    def strategy(generator: TrialGenerator) -> Campaign:
        assert isinstance(generator, SimulatedTrialGenerator)
        mix, observed = MIXES[stage], Observed()
        if mix.aims:
            observed.learn((yield real_time.calm(generator, observed).trial()))
        for plan in cycle(generator.choices.shuffled([*mix.long, *mix.strategies])):
            trial = plan(generator, observed).trial()
            if not is_sound(generator.algorithm, trial):
                trial = generator.calm()
            outcome = yield generator.maybe_preempted(trial)
            if mix.aims:
                observed.learn(outcome)

    return strategy


def longer_ids(generator: TrialGenerator) -> Campaign:
    """Gives ids that end at 10, so that they sort differently as text.

    This is for a program with its own protocol. Any other gets such ids in every stage.
    """
    assert isinstance(generator, SimulatedTrialGenerator)
    while generator.constraints.own_protocol:
        trial = generator.sized(3).calm()
        nodes = trial.scenario.nodes
        ids = {node: _FIRST_OF_TWO_DIGITS - len(nodes) + node for node in nodes}
        yield Trial(renamed(trial, ids).scenario, trial.schedule)


def races(generator: TrialGenerator) -> Campaign:
    """Holds threads up on a few nodes and a quick network, while whole calls come and go."""
    assert isinstance(generator, SimulatedTrialGenerator)
    while True:
        yield _on_a_quick_network(generator.preempting(1.0).mostly_small())


def races_at_one_line(generator: TrialGenerator) -> Campaign:
    """Holds threads up at one line that a pilot has reached, so that all else overtakes them.

    Replicas then make one mistake at one moment, which a quorum would hide if only one made it.
    """
    assert isinstance(generator, SimulatedTrialGenerator)
    small = generator.preempting(0.0).smallest()
    weights: dict[str, int] = {}
    while True:
        pilot = yield generator.preempted(_on_a_quick_network(small), _PILOT)
        weights |= _weights_of_places(pilot.events)
        places = [place for place, weight in weights.items() for _ in range(weight)]
        for _ in range(_RUNS_PER_PILOT if places else 0):
            aimed = replace(_PILOT, only_at=generator.choices.pick(places))
            yield generator.preempted(_on_a_quick_network(small), aimed)


def _weights_of_places(events: Sequence[Event]) -> dict[str, int]:
    """Returns a weight for each line at which a thread was held up after the first delivery."""
    started = dropwhile(lambda event: not isinstance(event, Deliver), events)
    return {
        event.where: _LOCK_OR_WRITE_WEIGHT if _LOCK_OR_WRITE.match(event.code) else 1
        for event in started
        if isinstance(event, Preempted) and event.where
    }


def torn_saves(generator: TrialGenerator) -> Campaign:
    """Crashes as many nodes as the model allows, each between two file operations of one save.

    A single node would get back from the others what it lost. If a pilot run shows no two file
    operations in a row, the strategy goes on with ordinary restarts.
    """
    choices = generator.choices
    while True:
        pilot = yield generator.smallest().calm()
        scenario = pilot.trial.scenario
        most_down = generator.model.most_down_at_once(len(scenario.nodes))
        mid_save = [gap for gap in gaps(pilot.events) if gap.is_between_writes]
        if not (mid_save and most_down):
            yield from restarts(generator)
        for _ in range(_OUTAGES_PER_PILOT):
            start = choices.pick(mid_save[len(mid_save) // 2 :])  # By then there is data to lose.
            away_s = round(
                choices.pick(_AWAY_SHARES) * generator.algorithm.usual_settle_s(scenario), 3
            )
            trial = pilot.trial
            for gap in _next_of_each_node(mid_save, start)[:most_down]:
                crash = Fault("crash", gap.node, lasts_s=away_s)
                trial = trial.plus(Planned(crash, after=gap.after))
            yield trial


def _next_of_each_node(options: Sequence[Gap], start: Gap) -> list[Gap]:
    """Returns each node's first gap of the same kind as `start`, from `start` on."""
    by_node: dict[int, Gap] = {}
    for gap in options:
        if gap.position >= start.position and gap.kind == start.kind:
            by_node.setdefault(gap.node, gap)
    return list(by_node.values())


def _on_a_quick_network(generator: TrialGenerator) -> Trial:
    trial = generator.calm(pause_s=generator.choices.pick([0.001, 0.005]))
    network = replace(trial.scenario.network, delay=generator.choices.pick(_QUICK_DELAYS))
    return trial.changed(network=network)
