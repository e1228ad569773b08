"""Makes a run in a simulator worker and measures it there, so that its trace need not travel."""

from dataclasses import replace

from partita.runner.fallback import explained, why_left
from partita.runner.simulator import SimulatorRunner
from partita.runner.simulator_worker import SimulatorDied, SimulatorWorker
from partita.runner.trial import Outcome, Trial
from partita.sweep.result import Result


def simulate(worker: SimulatorWorker, trial: Trial) -> Result:
    try:
        result: Result = worker.call(_measured, trial)
    except SimulatorDied as death:
        return _result(death.during(trial), repeatable=False)
    return result


def _measured(runner: SimulatorRunner, trial: Trial) -> Result:
    return _result(runner.simulate(trial), repeatable=True)


def _result(outcome: Outcome, *, repeatable: bool) -> Result:
    if outcome.trial.scenario.program and (why := why_left(outcome)):
        return replace(Result.of(explained(outcome)), left_simulator=why)
    return Result.of(outcome, repeatable=repeatable)
