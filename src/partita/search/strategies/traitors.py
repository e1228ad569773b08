"""The strategy of the `byzantine` stage: every short list of lies, and seeded traitors."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, product

from partita.model.faults import Fault, Planned
from partita.runner.trial import Trial
from partita.search.generator import TrialGenerator
from partita.search.strategies import Campaign

_MOVES = ("lie", "silent", "honest")
_LISTS = tuple(product(_MOVES, repeat=3))
_STALLS_S = (7.0, 70.0, 40_000.0)
_NAMED = ("lie", "lie", "equivocate", "silent", "random", "random", "random")


def traitors(generator: TrialGenerator) -> Campaign:
    """Every second run is on the fewest nodes, until each of them has been the traitor with each
    list of three moves in each of the smallest workloads. All other runs are seeded."""
    least = generator.algorithm.search_nodes[0]
    for index in count(generator.first):
        listed = None if index % 2 else _listed(generator.sized(least), index // 2)
        yield listed or seeded(generator)


def _listed(generator: TrialGenerator, index: int) -> Trial | None:
    """All have the same ids, on which the order of a node's sends may depend."""
    trial = generator.calm()
    nodes = tuple(range(1, len(trial.scenario.nodes) + 1))
    cases = list(product(nodes, generator.algorithm.problem.smallest(nodes)))
    if index >= len(_LISTS) * len(cases) or not generator.model.max_traitors(trial.scenario):
        return None
    node, workload = cases[index % len(cases)]
    trial = Trial(replace(trial.scenario, nodes=nodes, workload=workload), trial.schedule)
    return _betrayed(trial, [Fault("byzantine", node, strategy=_LISTS[index // len(cases)])])


def seeded(generator: TrialGenerator) -> Trial:
    """Most have the most nodes and traitors. The first node often leads, so it is often one."""
    choices = generator.choices
    sized = generator.largest() if choices.chance(0.6) else generator
    unbounded = not (generator.real or generator.model.round_trip)
    trial = sized.in_turns() if unbounded and choices.chance(0.3) else sized.rough(uniform=True)
    nodes, most = trial.scenario.nodes, generator.model.max_traitors(trial.scenario)
    suspects = choices.shuffled(nodes)
    if choices.chance(0.3):
        suspects.sort(key=nodes[0].__ne__)
    chosen = suspects[: most if choices.chance(0.85) else choices.between(min(1, most), most)]
    shared = _strategy(generator) if choices.chance(0.4) else None
    faults = [Fault("byzantine", node, strategy=shared or _strategy(generator)) for node in chosen]
    if unbounded and choices.chance(0.3):
        # A slow node looks like a silent one, to a solution that tells them apart by a timeout.
        faults.append(Fault("pause", suspects[-1], lasts_s=choices.pick(_STALLS_S)))
        trial = Trial(trial.scenario, replace(trial.schedule, late_timers=True))
    return _betrayed(trial, faults)


def _strategy(generator: TrialGenerator) -> tuple[str, ...]:
    choices = generator.choices
    if choices.chance(0.7):
        return (choices.pick(_NAMED),)
    return tuple(choices.pick(_MOVES) for _ in range(choices.between(2, 6)))


def _betrayed(trial: Trial, faults: Iterable[Fault]) -> Trial:
    plan = tuple(Planned(fault, at_s=0.0) for fault in faults)
    return Trial(replace(trial.scenario, faults=plan), trial.schedule)
