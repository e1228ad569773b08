"""Strategies that only a simulated program gets, beside those of a `Node`."""

from dataclasses import replace
from itertools import cycle

from partita.search.programs import strategies as real_time
from partita.search.programs.observed import Observed
from partita.search.programs.plan import is_sound
from partita.search.programs.stages import MIXES
from partita.search.shrink import renamed
from partita.search.simulated.worlds import SimulatedWorlds
from partita.search.strategies import Campaign, Strategy
from partita.search.trial import Trial
from partita.search.worlds import Worlds

_FIRST_OF_TWO_DIGITS = 10
_QUICK_DELAYS = ((0.001, 0.001), (0.0005, 0.002), (0.001, 0.005))


def as_in_real_time(stage: str) -> Strategy:
    """The runs that real processes get in that stage: long ones, with many clients and faults."""

    def strategy(worlds: Worlds) -> Campaign:
        assert isinstance(worlds, SimulatedWorlds)
        mix, observed = MIXES[stage], Observed()
        if mix.aims:
            observed.learn((yield real_time.calm(worlds, observed).trial()))
        for plan in cycle(worlds.choices.shuffled([*mix.long, *mix.strategies])):
            trial = plan(worlds, observed).trial()
            if not is_sound(worlds.algorithm, trial):
                trial = worlds.calm()
            outcome = yield worlds.maybe_preempted(trial)
            if mix.aims:
                observed.learn(outcome)

    return strategy


def longer_ids(worlds: Worlds) -> Campaign:
    """The ids end at 10, so they sort differently as text. A lab's own worlds have such ids."""
    assert isinstance(worlds, SimulatedWorlds)
    while worlds.terms.own_protocol:
        trial = worlds.sized(3).calm()
        nodes = trial.scenario.nodes
        ids = {node: _FIRST_OF_TWO_DIGITS - len(nodes) + node for node in nodes}
        yield Trial(renamed(trial, ids).scenario, trial.dice)


def races(worlds: Worlds) -> Campaign:
    """On a few nodes and a quick network, whole calls come and go while a thread is held up."""
    assert isinstance(worlds, SimulatedWorlds)
    worlds, choices = worlds.preempting(1.0), worlds.choices
    while True:
        trial = worlds.mostly_small().calm(pause_s=choices.pick([0.001, 0.005]))
        network = replace(trial.scenario.network, delay=choices.pick(_QUICK_DELAYS))
        yield Trial(replace(trial.scenario, network=network), trial.dice)
