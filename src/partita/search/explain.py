"""Turns the first failure of a search into the counterexample that is shown and saved."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Protocol

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.choices import Stream
from partita.model.errors import InputError, MachineError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.verdict import Violation
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Outcome, Trial, TrialRunner, within_model
from partita.search.generator import Params
from partita.search.shrink import Shrinker
from partita.search.space import SearchSpace
from partita.search.stages import STAGES

_SURVEY_RUNS, _SURVEY_STEPS = 200, 150_000


@dataclass(frozen=True, slots=True)
class Explanation:
    found: Outcome
    smallest: Outcome
    elsewhere: tuple[Violation, ...] = ()
    """Other properties that other runs broke."""
    repeats: bool = True
    """A new process made the same failure from the same choices."""


class JobRunner(Protocol):
    """A simulator worker, or a real cluster in lockstep."""

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]: ...


ShrinkSession = AbstractContextManager[tuple[JobRunner, Callable[[Trial], Outcome]]]
"""Where to search, and a way to see what `partita replay` will see."""


def explain(
    found: Outcome,
    stage: str | None,
    solution: Solution,
    tick: Callable[[str], None],
    backend: str = "sim",
) -> Explanation:
    shrink_session = _shrink_session(found, solution, backend)
    return explain_in(shrink_session, found, stage, tick, real=backend != "sim")


def explain_in(
    shrink_session: ShrinkSession,
    found: Outcome,
    stage: str | None,
    tick: Callable[[str], None] = lambda text: None,
    *,
    real: bool,
    params: Params = None,
) -> Explanation:
    # Another cluster would take seconds, and without a message there is nothing to leave out.
    worth_it = found.trial.schedule.lockstep and found.survived and found.judgement.messages
    if found.tape is None or (real and not worth_it):
        return Explanation(found, found)
    first, algorithm = found, find(found.trial.scenario.algorithm)
    with shrink_session as (jobs, anew):
        witnesses = _witnesses(found, stage, jobs, params)
        property, found = next(iter(witnesses.items()))
        trials = [found.replay]
        # Each try at one of these would cost seconds, and their line says all there is to say.
        if found.survived:
            with suppress(MachineError):
                for trial, messages in jobs.stream(_shrink, found, stage, params):
                    trials.append(trial)
                    tick(f"shrinking: {len(trial.scenario.nodes)} nodes, {messages:,} messages")
        # Threads may have raced in the smallest, and then one of those before it may do better.
        for trial in [*trials[:0:-1][: 3 if real else 1], trials[0]]:
            if (again := within_model(algorithm, anew(trial))).breaks(property):
                elsewhere = [
                    violation
                    for name, witness in witnesses.items()
                    for violation in witness.judgement.violations
                    if violation.property == name and not again.breaks(name)
                ]
                return Explanation(found, again, tuple(elsewhere))
    return Explanation(first, first, repeats=False)


@contextmanager
def _shrink_session(
    found: Outcome, solution: Solution, backend: str
) -> Iterator[tuple[JobRunner, Callable[[Trial], Outcome]]]:
    scenario = found.trial.scenario
    if backend == "sim":
        with SimulatorWorker(scenario.algorithm, solution) as worker:
            yield worker, partial(run_trial, solution=solution, backend=backend)
        return
    from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

    seats = range(1, find(scenario.algorithm).search_nodes[1] + 1)
    with ClusterRunner(backend, seats, lambda text: None).shrink_session(solution) as tools:
        yield tools


def _witnesses(
    found: Outcome, stage: str | None, jobs: JobRunner, params: Params
) -> dict[str, Outcome]:
    """A run for each property that the stage soon breaks, the one to show first.

    The first failure may be a lesser symptom: a solution that lets two nodes in often breaks
    their order first. An exception that was found first stays first.
    """
    algorithm = find(found.trial.scenario.algorithm)
    witnesses = {violation.property: found for violation in found.judgement.violations}
    gravity = [*witnesses.keys() & {"exception"}, *(each.name for each in algorithm.properties)]
    if stage and found.survived:
        with suppress(MachineError):
            for name, outcome in jobs.stream(survey_runs, found.trial.scenario, stage, params):
                witnesses.setdefault(name, outcome)
    return {name: witnesses[name] for name in [*gravity, *witnesses] if name in witnesses}


def survey_runs(
    runner: TrialRunner, scenario: Scenario, stage: str, params: Params
) -> Iterator[tuple[str, Outcome]]:
    """A run for each property that the stage breaks, in worlds like that scenario."""
    space, seen, steps = SearchSpace.around(scenario, params), set(), 0
    run = space.judging(runner.simulate)
    outcomes = space.stage(stage).outcomes(space.generator(Stream("survey")), run)
    for outcome in islice(outcomes, _SURVEY_RUNS):
        for violation in outcome.judgement.violations:
            if violation.property not in seen and not (
                violation.at_end and outcome.grace_cut_short
            ):
                seen.add(violation.property)
                yield violation.property, outcome
        if (steps := steps + outcome.steps) > _SURVEY_STEPS or not outcome.survived:
            return


def _shrink(
    runner: TrialRunner, found: Outcome, stage: str | None, params: Params
) -> Iterator[tuple[Trial, int]]:
    space = SearchSpace.around(found.trial.scenario, params)
    found_in = space.stage(stage) if stage and stage in STAGES else None
    for outcome in Shrinker(space.judging(runner.simulate), found).shrink(
        found_in, space.generator
    ):
        with suppress(InputError):  # A fault may have lost its link along with a node.
            parse_scenario(scenario_data(outcome.trial.scenario), find)
            yield outcome.replay, outcome.judgement.messages
