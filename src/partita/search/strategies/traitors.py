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
    """Alternates between listed traitors on the fewest nodes, and seeded ones.

    The list ends once each node has been the traitor with each sequence of three moves in each of
    the smallest workloads.
    """
    least = generator.algorithm.search_nodes[0]
    for index in count(generator.first):
        listed = None if index % 2 else _listed(generator.sized(least), index // 2)
        yield listed or seeded(generator)


def _listed(generator: TrialGenerator, index: int) -> Trial | None:
    """Returns the list's trial number `index`. All have the same ids, which may order the sends."""
    trial = generator.calm()
    nodes = tuple(range(1, len(trial.scenario.nodes) + 1))
    cases = list(product(nodes, generator.algorithm.problem.workload.smallest(nodes)))
    if index >= len(_LISTS) * len(cases) or not generator.model.max_traitors(trial.scenario):
        return None
    node, workload = cases[index % len(cases)]
    trial = trial.changed(nodes=nodes, workload=workload)
    return _with_faults_from_start(
        trial, [Fault("byzantine", node, strategy=_LISTS[index // len(cases)])]
    )


def seeded(generator: TrialGenerator) -> Trial:
    """Draws a trial, most often with the most nodes and traitors.

    The first node often leads, so it is often a traitor.
    """
    choices = generator.choices
    sized = generator.largest() if choices.chance(0.6) else generator
    unbounded = not (generator.real or generator.model.round_trip)
    trial = sized.in_turns() if unbounded and choices.chance(0.3) else sized.rough(uniform=True)
    nodes, most = trial.scenario.nodes, generator.model.max_traitors(trial.scenario)
    suspects = choices.shuffled(nodes)
    if choices.chance(0.3):
        suspects.sort(key=lambda node: node != nodes[0])
    chosen = suspects[: most if choices.chance(0.85) else choices.between(min(1, most), most)]
    shared = _strategy(generator) if choices.chance(0.4) else None
    faults = [Fault("byzantine", node, strategy=shared or _strategy(generator)) for node in chosen]
    if unbounded and choices.chance(0.3):
        # A slow node looks like a silent one, to a solution that tells them apart by a timeout.
        faults.append(Fault("pause", suspects[-1], lasts_s=choices.pick(_STALLS_S)))
        trial = Trial(trial.scenario, replace(trial.schedule, late_timers=True))
    return _with_faults_from_start(trial, faults)


def _strategy(generator: TrialGenerator) -> tuple[str, ...]:
    choices = generator.choices
    if choices.chance(0.7):
        return (choices.pick(_NAMED),)
    return tuple(choices.pick(_MOVES) for _ in range(choices.between(2, 6)))


def _with_faults_from_start(trial: Trial, faults: Iterable[Fault]) -> Trial:
    plan = tuple(Planned(fault, at_s=0.0) for fault in faults)
    return trial.changed(faults=plan)
