"""Checks mutants in the simulator, with the runs of `check`, until the first one that fails."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import partial
from typing import Literal

from partita.engine.generated import with_generated
from partita.engine.spec import Algorithm
from partita.model.errors import InputError, MachineError
from partita.model.setup import Solution
from partita.mutation.mutants import Mutant
from partita.problems import find
from partita.runner.fallback import explained
from partita.runner.pool import local_pool, threads_for
from partita.runner.simulator import SimulatorRunner
from partita.runner.simulator_worker import SimulatorDied, SimulatorWorker
from partita.runner.trial import FATAL, within_model
from partita.search.batch import Batch
from partita.search.check import plan, run_batches, usual_runs
from partita.search.programs.plan import ProgramConstraints
from partita.search.stages import shares
from partita.search.tally import Tally

Status = Literal["caught", "survived", "inconclusive", "crashed"]
Plan = list[tuple[list[Batch], float]]
"""Each stage's batches, and its budget of steps."""

_CRASHES = ("exception", *FATAL)
_EARLY_RUNS = 20
"""Any test would find a crash within so many runs, so it says nothing about the lab."""


@dataclass(frozen=True, slots=True)
class Result:
    status: Status
    runs: int
    property: str | None = None
    """The one that the last run broke."""
    reason: str = ""


def plan_check(
    algorithm: Algorithm,
    solution: Solution,
    seed: int,
    runs: int | None,
    constraints: ProgramConstraints | None,
) -> Plan:
    """Returns the runs that `check` makes with these options."""
    constraints = constraints and constraints.fitted(algorithm, solution)
    usual = usual_runs(algorithm, solution, real=False, constraints=constraints)
    return [
        plan(algorithm, stage, n, seed, real=False, all_runs=bool(runs), constraints=constraints)
        for stage, n in shares(usual, runs, None).items()
    ]


def check_mutants(
    algorithm: Algorithm, solution: Solution, mutants: list[Mutant], stages: Plan, jobs: int
) -> Generator[tuple[Mutant, Result], None, None]:
    """Yields each result as it comes. Raises at once unless the solution itself passes."""
    jobs = max(1, min(jobs, len(mutants)))
    pool = local_pool(partial(SimulatorWorker, algorithm.name, solution), jobs)
    if solution.program:
        solution = with_generated(solution)
    with threads_for(pool, jobs) as threads:
        job = partial(_check, algorithm=algorithm.name, stages=stages)
        _require_pass(pool.run(job, solution))
        futures = {threads.submit(pool.run, job, m.applied_to(solution)): m for m in mutants}
        for future in as_completed(futures):
            yield futures[future], future.result()


def _require_pass(result: Result) -> None:
    advice = "Mutants need a solution that passes `partita check`."
    if result.status == "inconclusive":
        raise MachineError(f"the solution's own check is inconclusive: {result.reason}. {advice}")
    if result.status != "survived":
        raise InputError(
            f"the solution itself fails ({result.property}: {result.reason}). {advice}"
        )


def _check(worker: SimulatorWorker, solution: Solution, algorithm: str, stages: Plan) -> Result:
    total = Tally()
    try:
        for tally in worker.stream(_run_in_turns, solution, stages):
            total.add(tally)
    except SimulatorDied as death:  # The watchdog ends a process that is in an endless loop.
        if death.outcome:
            total.add(Tally.of(within_model(find(algorithm), death.outcome)))
        if not total.stopped_at:
            return Result("inconclusive", total.runs, reason=str(death))
    return _result_of(total)


def _run_in_turns(runner: SimulatorRunner, solution: Solution, stages: Plan) -> Iterator[Tally]:
    """Makes one run of each stage in turn, so that no stage's failure waits for the others."""
    runner.load(solution)
    waiting = deque(run_batches(runner, batches, steps) for batches, steps in stages)
    while waiting:
        stage = waiting.popleft()
        if tally := next(stage, None):
            yield tally
            if tally.stopped_at:
                return
            waiting.append(stage)


def _result_of(total: Tally) -> Result:
    if not total.stopped_at:
        if total.empty == total.runs or total.judged_nothing:
            return Result("inconclusive", total.runs, reason="no run could be judged")
        return Result("survived", total.runs)
    judgement = explained(total.stopped_at).judgement
    if judgement.verdict != "fail":
        return Result("inconclusive", total.runs, reason=judgement.reason)
    violation = judgement.violations[0]
    crashed_early = violation.property in _CRASHES and total.runs <= _EARLY_RUNS
    status: Status = "crashed" if crashed_early or violation.property == "load-error" else "caught"
    return Result(status, total.runs, violation.property, violation.message)
