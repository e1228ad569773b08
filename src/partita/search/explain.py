"""Turns the first failure of a search into the counterexample that is shown and saved."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.choices import Stream
from partita.model.errors import InputError
from partita.model.setup import Solution
from partita.model.verdict import Violation
from partita.problems import find
from partita.search.pool import Worker, WorkerDied
from partita.search.shrink import Shrinker
from partita.search.stages import STAGES
from partita.search.trial import Outcome, Trial
from partita.search.worker import Bench
from partita.search.worlds import Worlds

# Each try at one of these would cost seconds, and their line says all there is to say.
_NOT_SHRUNK = ("load-error", "endless-loop", "exit", "message-storm")
_SURVEY_RUNS, _SURVEY_STEPS = 200, 150_000


@dataclass(frozen=True, slots=True)
class Explanation:
    found: Outcome
    smallest: Outcome
    elsewhere: tuple[Violation, ...] = ()
    """Other properties that other runs broke."""
    repeats: bool = True
    """A new process made the same failure from the same choices."""


def explain(
    found: Outcome, stage: str | None, solution: Solution, tick: Callable[[str], None]
) -> Explanation:
    algorithm = found.trial.scenario.algorithm
    if found.tape is None:
        return Explanation(found, found)
    witnesses = survey(found, stage, solution)
    property, found = next(iter(witnesses.items()))
    trials = [found.replay]
    if property not in _NOT_SHRUNK:
        with Worker(algorithm, solution) as worker, suppress(WorkerDied):
            for trial, messages in worker.stream(_shrink, found, stage):
                trials.append(trial)
                tick(f"shrinking: {len(trial.scenario.nodes)} nodes, {messages:,} messages")
    # A process that has run nothing else sees what `partita replay` will see.
    for trial in (trials[-1], trials[0])[: len(trials)]:
        with Worker(algorithm, solution) as worker:
            if (again := worker.simulate(trial)).breaks(property):
                elsewhere = [
                    violation
                    for name, witness in witnesses.items()
                    for violation in witness.judgement.violations
                    if violation.property == name and not again.breaks(name)
                ]
                return Explanation(found, again, tuple(elsewhere))
    return Explanation(found, found, repeats=False)


def survey(found: Outcome, stage: str | None, solution: Solution) -> dict[str, Outcome]:
    """A run for each property that the stage soon breaks, the one to show first.

    The first failure may be a lesser symptom: a solution that lets two nodes in often breaks
    their order first. An exception that was found first stays first.
    """
    algorithm = find(found.trial.scenario.algorithm)
    witnesses = {violation.property: found for violation in found.judgement.violations}
    gravity = [*witnesses.keys() & {"exception"}, *(each.name for each in algorithm.properties)]
    if stage and witnesses.keys().isdisjoint(_NOT_SHRUNK):
        with Worker(algorithm.name, solution) as worker, suppress(WorkerDied):
            for name, outcome in worker.stream(_survey, algorithm.name, stage):
                witnesses.setdefault(name, outcome)
    return {name: witnesses[name] for name in [*gravity, *witnesses] if name in witnesses}


def _survey(bench: Bench, algorithm: str, stage: str) -> Iterator[tuple[str, Outcome]]:
    campaign = STAGES[stage].campaign(Worlds(find(algorithm), Stream("survey")))
    trial, seen, steps = next(campaign), set(), 0
    for _ in range(_SURVEY_RUNS):
        outcome = bench.simulate(trial)
        for name in {violation.property: None for violation in outcome.judgement.violations}:
            if name not in seen:
                seen.add(name)
                yield name, outcome
        if (steps := steps + outcome.steps) > _SURVEY_STEPS:
            return
        trial = campaign.send(outcome)


def _shrink(bench: Bench, found: Outcome, stage: str | None) -> Iterator[tuple[Trial, int]]:
    for outcome in Shrinker(bench, found).shrink(STAGES.get(stage or "")):
        with suppress(InputError):  # A fault may have lost its link along with a node.
            parse_scenario(scenario_data(outcome.trial.scenario), find)
            yield outcome.replay, outcome.judgement.messages
