"""One scenario, on any backend."""

from collections.abc import Callable
from dataclasses import replace

from partita.engine.backend import require_fit
from partita.model.setup import Solution
from partita.model.trace import End
from partita.search.pool import Worker
from partita.search.trial import Outcome, Trial


def run_trial(
    trial: Trial, solution: Solution, backend: str, say: Callable[[str], None] = lambda text: None
) -> Outcome:
    require_fit(backend, solution, trial.scenario)
    if backend == "sim":
        with Worker(trial.scenario.algorithm, solution) as worker:
            return worker.simulate(trial)
    from partita.search.real import RealBench  # The simulator needs no gRPC.

    with RealBench(backend, trial.scenario.nodes, say, observed=True) as bench:
        return bench.run(trial, solution)


def insist_on_faults(outcome: Outcome) -> Outcome:
    """An experiment whose fault never came has not been passed: it has not been made."""
    end = outcome.events[-1]
    if outcome.judgement.verdict != "pass" or not isinstance(end, End) or not end.unfired:
        return outcome
    reason = f"a fault never took effect: {end.unfired[0]}"
    return replace(
        outcome, judgement=replace(outcome.judgement, verdict="inconclusive", reason=reason)
    )


def as_expected(outcome: Outcome) -> bool:
    if violates := outcome.trial.scenario.violates:
        return outcome.breaks(violates)
    return outcome.judgement.verdict == "pass"
