"""Turns the first failure of a search into the counterexample that is shown and saved."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Protocol

from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.choices import Stream
from partita.model.errors import InputError, MachineError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.problems import find
from partita.runner.experiment import run_trial
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Outcome, Trial, TrialRunner, within_model
from partita.search.cut import cut_at_violation
from partita.search.generator import Params
from partita.search.result import Explanation
from partita.search.shrink import Shrinker
from partita.search.space import SearchSpace
from partita.search.stages import STAGES

_SURVEY_RUNS, _SURVEY_STEPS = 200, 150_000


class JobRunner(Protocol):
    """Runs jobs with a `TrialRunner`: in a simulator worker, or on a real cluster in lockstep."""

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]: ...


ShrinkSession = AbstractContextManager[tuple[JobRunner, Callable[[Trial], Outcome]]]
"""Gives a runner for the shrinker, and a function that runs a trial as `partita replay` will."""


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
    """Picks the gravest failure of the stage, shrinks it and checks that it replays."""
    # Another cluster would take seconds, and without a message there is nothing to leave out.
    worth_it = found.trial.schedule.lockstep and found.survived and found.judgement.messages
    if found.tape is None or (real and not worth_it):
        return Explanation(found, found)
    first, algorithm = found, find(found.trial.scenario.algorithm)
    with shrink_session as (jobs, rerun):
        witnesses = _witnesses(found, stage, jobs, params)
        property, found = next(iter(witnesses.items()))
        shrunk = []
        # Each try at one of these would cost seconds, and their line says all there is to say.
        if found.survived:
            with suppress(MachineError):
                for trial, messages in jobs.stream(_shrink, found, stage, params):
                    shrunk.append(trial)
                    tick(f"shrinking: {len(trial.scenario.nodes)} nodes, {messages:,} messages")
        # Threads may have raced in the smallest, and then one of those before it may do better.
        for trial in [*reversed(shrunk[-3:]), found.replay]:
            if (again := within_model(algorithm, rerun(trial))).breaks(property):
                again = cut_at_violation(again, property)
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
    """Returns a run for each property that the stage soon breaks, the one to show first.

    The first failure may be a lesser symptom: a solution that lets two nodes in often breaks their
    order first. An exception that was found first stays first.
    """
    algorithm = find(found.trial.scenario.algorithm)
    witnesses = {violation.property: found for violation in found.judgement.violations}
    by_severity = [*witnesses.keys() & {"exception"}, *(each.name for each in algorithm.properties)]
    if stage and found.survived:
        with suppress(MachineError):
            for name, outcome in jobs.stream(survey_runs, found.trial.scenario, stage, params):
                witnesses.setdefault(name, outcome)
    return {name: witnesses[name] for name in [*by_severity, *witnesses] if name in witnesses}


def survey_runs(
    runner: TrialRunner, scenario: Scenario, stage: str, params: Params
) -> Iterator[tuple[str, Outcome]]:
    """Yields a run for each property that the stage breaks, in scenarios like this one."""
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
    """A job that yields each smaller trial that a file can hold, with its number of messages."""
    space = SearchSpace.around(found.trial.scenario, params)
    found_in = space.stage(stage) if stage and stage in STAGES else None
    for outcome in Shrinker(space.judging(runner.simulate), found).shrink(
        found_in, space.generator
    ):
        with suppress(InputError):  # A fault may have lost its link along with a node.
            parse_scenario(scenario_data(outcome.trial.scenario), find)
            whole = replace(outcome.replay.schedule, stop_s=None)
            yield Trial(outcome.trial.scenario, whole), outcome.judgement.messages
