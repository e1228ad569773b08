"""Turns the first failure of a search into the counterexample that is shown and saved."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.errors import InputError
from partita.model.setup import Solution
from partita.problems import find
from partita.search.pool import Worker, WorkerDied
from partita.search.shrink import Shrinker
from partita.search.stages import STAGES
from partita.search.trial import Outcome, Trial
from partita.search.worker import Bench

# Each try at one of these would cost seconds, and their line says all there is to say.
_NOT_SHRUNK = ("load-error", "endless-loop", "exit", "message-storm")


@dataclass(frozen=True, slots=True)
class Explanation:
    found: Outcome
    smallest: Outcome
    repeats: bool = True
    """A new process made the same failure from the same choices."""


def explain(
    found: Outcome, stage: str | None, solution: Solution, tick: Callable[[str], None]
) -> Explanation:
    algorithm, property = found.trial.scenario.algorithm, found.judgement.violations[0].property
    if found.tape is None:
        return Explanation(found, found)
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
                return Explanation(found, again)
    return Explanation(found, found, repeats=False)


def _shrink(bench: Bench, found: Outcome, stage: str | None) -> Iterator[tuple[Trial, int]]:
    for outcome in Shrinker(bench, found).shrink(STAGES.get(stage or "")):
        with suppress(InputError):  # A fault may have lost its link along with a node.
            parse_scenario(scenario_data(outcome.trial.scenario), find)
            yield outcome.replay, outcome.judgement.messages
