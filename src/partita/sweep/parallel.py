"""Makes runs side by side, on any backend."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import as_completed
from functools import partial
from itertools import groupby

from partita.runner.pool import LocalCallback, PoolFactory, W, WorkerPool, threads_for
from partita.runner.simulator_worker import SimulatorWorker
from partita.sweep.cluster_worker import ClusterWorker
from partita.sweep.plan import Point, Run
from partita.sweep.result import Result
from partita.sweep.simulation import simulate

Make = Callable[[WorkerPool[W], Run], Result]
Keep = Callable[[Run, Result], None]


def carry_out(
    runs: Iterable[Run],
    backend: str,
    jobs: int,
    make_pool: PoolFactory,
    keep: Keep,
    say: Callable[[str], None],
) -> None:
    """Makes the runs. `keep` gets each result as it comes, in this thread."""
    if backend != "sim":
        ordered = sorted(runs, key=lambda run: _cluster(run.point))
        clusters = make_pool(partial(ClusterWorker, backend, LocalCallback(say)), jobs)
        _side_by_side(ordered, clusters, _on_a_cluster, jobs, keep)
        return
    for _, group in groupby(sorted(runs, key=_program), key=_program):
        alike = list(group)
        point = alike[0].point
        make_worker = partial(SimulatorWorker, point.scenario.algorithm, point.solution)
        _side_by_side(alike, make_pool(make_worker, min(jobs, len(alike))), _simulated, jobs, keep)


def _program(run: Run) -> tuple[str, str, str]:
    return run.point.program


def _cluster(point: Point) -> tuple[int, bool, tuple[str, str, str]]:
    """Returns a key that is equal for runs that can follow one another on a warm cluster."""
    return len(point.scenario.nodes), point.scenario.network.direct, point.program


def _side_by_side(
    runs: Sequence[Run], pool: WorkerPool[W], make: Make[W], jobs: int, keep: Keep
) -> None:
    with threads_for(pool, jobs) as threads:
        futures = {threads.submit(make, pool, run): run for run in runs}
        for future in as_completed(futures):
            keep(futures[future], future.result())


def _simulated(pool: WorkerPool[SimulatorWorker], run: Run) -> Result:
    return pool.run(simulate, run.trial)


def _on_a_cluster(pool: WorkerPool[ClusterWorker], run: Run) -> Result:
    return pool.run(ClusterWorker.run, run.trial, run.point.solution)
