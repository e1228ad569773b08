"""One run in a simulator worker, measured there so that its trace need not travel."""

from collections.abc import Iterator
from dataclasses import replace

from partita.runner.fallback import explained, why_left
from partita.runner.simulator import SimulatorRunner
from partita.runner.simulator_worker import SimulatorWorker, WorkerDied
from partita.runner.trial import Outcome, Trial
from partita.sweep.result import Result


def simulate(worker: SimulatorWorker, trial: Trial) -> Result:
    try:
        (result,) = worker.stream(_measured, trial)
    except WorkerDied as death:
        return _result(death.during(trial), repeatable=False)
    assert isinstance(result, Result)
    return result


def _measured(runner: SimulatorRunner, trial: Trial) -> Iterator[Result]:
    yield _result(runner.simulate(trial), repeatable=True)


def _result(outcome: Outcome, *, repeatable: bool) -> Result:
    if outcome.trial.scenario.program and (why := why_left(outcome)):
        return replace(Result.of(explained(outcome)), left_simulator=why)
    return Result.of(outcome, repeatable=repeatable)
