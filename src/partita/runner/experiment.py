"""Runs one scenario on any backend, and says whether it went as its author expects."""

from collections.abc import Callable
from dataclasses import replace

from partita.engine.backend import require_fit
from partita.engine.history import History
from partita.engine.idle_faults import idle_faults
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.model.trace import End
from partita.problems import find
from partita.runner.fallback import explained
from partita.runner.simulator_worker import SimulatorWorker
from partita.runner.trial import Outcome, Trial


def run_trial(
    trial: Trial, solution: Solution, backend: str, say: Callable[[str], None] = lambda text: None
) -> Outcome:
    require_fit(backend, solution, trial.scenario)
    if backend == "sim":
        with SimulatorWorker(trial.scenario.algorithm, solution) as worker:
            return explained(worker.simulate(trial))
    from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

    with ClusterRunner(backend, trial.scenario.nodes, say, observed=True) as runner:
        return runner.run(trial, solution)


def insist_on_faults(outcome: Outcome) -> Outcome:
    """Makes a pass inconclusive if one of the scenario's faults never came, or touched nothing."""
    end, scenario = outcome.events[-1], outcome.trial.scenario
    if outcome.judgement.verdict != "pass" or not isinstance(end, End) or not scenario.faults:
        return outcome
    if end.unfired:
        reason = f"a fault never took effect: {end.unfired[0]}"
    elif idle := next(idle_faults(find(scenario.algorithm), History(scenario, outcome.events)), ""):
        reason = f"a fault touched nothing: {idle}"
    else:
        return outcome
    return replace(outcome, judgement=outcome.judgement.voided(reason))


def ran_in_real_time(trial: Trial, backend: str) -> bool:
    """Whether messages took the scenario's delays by a real clock, with no search steering them."""
    return backend != "sim" and trial.schedule == Schedule(trial.schedule.seed)


def as_expected(outcome: Outcome) -> bool:
    """Whether the run passed or, if its scenario names a property to violate, broke that."""
    if violates := outcome.trial.scenario.violates:
        return outcome.breaks(violates)
    return outcome.judgement.verdict == "pass"
