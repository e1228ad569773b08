"""Looks for a failing run, stage by stage.

The budget is in runs and steps, and results are taken in order, so the verdict is the same on any
machine and with any number of jobs.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from math import ceil, inf

from partita.engine.backend import require_fit
from partita.engine.spec import Algorithm
from partita.model.setup import Solution
from partita.model.units import plural
from partita.problems import find
from partita.runner.fallback import explained
from partita.runner.pool import PoolFactory, local_pool, threads_for
from partita.runner.simulator import SimulatorRunner
from partita.runner.simulator_worker import SimulatorDied, SimulatorWorker
from partita.runner.trial import Outcome, Trial, TrialRunner, within_model
from partita.search.batch import Batch, play
from partita.search.generator import Params
from partita.search.programs.plan import ProgramConstraints
from partita.search.result import SearchResult
from partita.search.simulated.budget import steps_for
from partita.search.simulated.stages import program_stages
from partita.search.stages import Stage, shares, stages_of
from partita.search.tally import Tally

_BATCH_RUNS, _PROGRAM_BATCH_RUNS = 40, 100
_PROGRAM_BATCHES = 4
_STEPS_PER_RUN = 3_000
"""A solution that polls takes far more, and gets fewer runs instead of an hour's wait."""


Progress = Callable[[str, int, int], None]
"""Hears a stage's name, its runs so far and its runs in all."""
BatchRunner = Callable[[list[Batch], float], Iterator[Tally]]
"""Makes a stage's runs, and stops early once they have taken that many steps."""


def check(
    algorithm: Algorithm,
    solution: Solution,
    *,
    backend: str = "sim",
    seed: int = 0,
    runs: int | None = None,
    jobs: int | None = None,
    make_pool: PoolFactory = local_pool,
    only_stage: str | None = None,
    progress: Progress = lambda stage, done, total: None,
    say: Callable[[str], None] = lambda text: None,
    own_protocol: bool = False,
    settle_s: float | None = None,
    found: Callable[[str], None] = lambda line: None,
) -> SearchResult:
    """Searches for a run in which the solution fails.

    `jobs` are simulator processes, or a program's clusters. `found` hears of a program's failure
    before it is shrunk.
    """
    require_fit(backend, solution)
    constraints = ProgramConstraints(own_protocol, settle_s) if solution.program else None
    if constraints:
        algorithm.require_support(program=True, own_protocol=own_protocol)
    if constraints and backend != "sim":
        from partita.runner.programs import ProgramRunner
        from partita.search.programs import check as programs  # The simulator needs no gRPC.
        from partita.search.programs.shrink import explain

        with ProgramRunner(backend, solution, algorithm.search_nodes[1], say, jobs=jobs) as runner:
            search = programs.check_program(
                algorithm,
                runner,
                constraints,
                seeds=[seed],
                runs=runs,
                only_stage=only_stage,
                found=found,
            )
            if search.total.stopped_at:
                search.shown = explain(runner, search.total.stopped_at)
        return search
    real = backend != "sim"
    constraints = constraints and constraints.fitted(algorithm, solution)
    planned = shares(
        usual_runs(algorithm, solution, real=real, constraints=constraints), runs, only_stage
    )
    search = SearchResult(planned={stage.name: share for stage, share in planned.items()})
    search.meanings = {stage.name: stage.meaning for stage in planned}
    with (
        _on_cluster(algorithm, solution, backend, say, runs)
        if real
        else _in_workers(algorithm, solution, jobs or 1, make_pool)
    ) as run_stage:
        for stage, share in planned.items():
            search.stages[stage.name] = tally = Tally()
            if not real:
                say(f"{stage.name}: up to {plural(share, 'run')}")
            work = plan(
                algorithm,
                stage,
                share,
                seed,
                real=real,
                all_runs=bool(runs),
                constraints=constraints,
            )
            for part in run_stage(*work):
                if real and not tally.runs:  # After all that is said of starting the cluster.
                    say(f"{stage.name}: up to {plural(share, 'run')}")
                tally.add(part)
                progress(stage.name, tally.runs, share)
                if tally.stopped_at:
                    break
            if tally.stopped_at and not real:
                tally.stopped_at = explained(tally.stopped_at)
            search.total.add(tally)
            if tally.stopped_at:
                break
    return search


def plan(
    algorithm: Algorithm,
    stage: Stage,
    runs: int,
    seed: int,
    *,
    real: bool,
    all_runs: bool = False,
    params: Params = None,
    constraints: ProgramConstraints | None = None,
) -> tuple[list[Batch], float]:
    """Returns one stage's batches and its budget of steps, as a `BatchRunner` takes them.

    An ordinary program has `constraints`, which have been fitted to it.
    """
    steps_per_run = 2 * _STEPS_PER_RUN if real else _STEPS_PER_RUN
    steps = inf if all_runs else runs * steps_per_run
    whole = Batch(algorithm.name, stage.name, "", runs, steps / 4, few_steps=real, params=params)
    size = _BATCH_RUNS
    if constraints:  # Its batches share the steps out, so that none is made in vain.
        size = _PROGRAM_BATCH_RUNS if all_runs else ceil(runs / _PROGRAM_BATCHES)
        whole = replace(whole, constraints=constraints, steps=inf if all_runs else steps_for(size))
        steps = inf
    return [
        replace(whole, key=f"{seed}/{first}", runs=min(size, runs - first), first=first)
        for first in range(0, runs, size)
    ], steps


def run_batches(runner: TrialRunner, batches: list[Batch], steps: float) -> Iterator[Tally]:
    """Makes the runs that the workers of a default check make, one after another."""
    for batch in batches:
        for tally in _run_within_budget(runner, batch):
            yield tally
            steps -= tally.steps
        if steps < 0:
            return


def usual_runs(
    algorithm: Algorithm,
    solution: Solution,
    *,
    real: bool,
    params: Params = None,
    constraints: ProgramConstraints | None = None,
) -> dict[Stage, int]:
    """Returns how many runs each stage makes in a default check."""
    if constraints:
        return {stage: stage.runs for stage in program_stages(algorithm, constraints)}
    usual = {}
    for stage in stages_of(algorithm, params):
        runs = algorithm.search.runs.get(stage.name, stage.runs)
        if real:
            runs = min(runs, stage.real_runs // 2 if solution.plain else stage.real_runs)
        usual[stage] = runs
    return usual


@contextmanager
def _on_cluster(
    algorithm: Algorithm,
    solution: Solution,
    backend: str,
    say: Callable[[str], None],
    runs: int | None,
) -> Iterator[BatchRunner]:
    from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.
    from partita.search.cluster_check import ClusterBatchRunner

    with ClusterRunner(backend, range(1, algorithm.search_nodes[1] + 1), say) as runner:
        yield ClusterBatchRunner(algorithm, solution, runner, say, every_run=runs is not None)


@contextmanager
def _in_workers(
    algorithm: Algorithm, solution: Solution, jobs: int, make_pool: PoolFactory
) -> Iterator[BatchRunner]:
    def run_stage(batches: list[Batch], steps: float) -> Iterator[Tally]:
        waiting = iter(batches)
        ahead: deque[Future[Tally]] = deque()
        try:
            while steps >= 0:
                more = islice(waiting, 2 * jobs - len(ahead))
                ahead.extend(threads.submit(pool.run, _run_batch, batch) for batch in more)
                if not ahead:
                    return
                yield (tally := ahead.popleft().result())
                steps -= tally.steps
        finally:
            for future in ahead:
                future.cancel()

    pool = make_pool(partial(SimulatorWorker, algorithm.name, solution), jobs)
    with threads_for(pool, jobs) as threads:
        yield run_stage


def _run_batch(worker: SimulatorWorker, batch: Batch) -> Tally:
    """Makes a batch's runs in a worker. If that dies, the last run is the one that killed it."""
    tally, made = Tally(), 0
    try:
        for part in worker.stream(_run_within_budget, batch):
            tally.add(part)
            made += 1
    except SimulatorDied as death:
        fatal = death.outcome or death.during(worker.call(_trial_at, batch, made))
        tally.add(Tally.of(within_model(find(batch.algorithm), fatal)))
    return tally


def _run_within_budget(runner: TrialRunner, batch: Batch) -> Iterator[Tally]:
    steps = 0
    for tally in play(batch, runner.simulate):
        yield tally
        if (steps := steps + tally.steps) > batch.steps:
            return


def _trial_at(runner: SimulatorRunner, batch: Batch, index: int) -> Trial:
    """Returns the batch's trial number `index`, by making the runs before it again."""
    trials: list[Trial] = []

    def run(trial: Trial) -> Outcome:
        trials.append(trial)
        if len(trials) > index:
            raise LookupError
        return runner.simulate(trial)

    with suppress(LookupError):
        deque(play(batch, run), maxlen=0)
    return trials[-1]
