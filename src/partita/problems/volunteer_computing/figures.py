"""What reports and sweeps show of a job."""

from collections import defaultdict, deque
from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading, means
from partita.problems.volunteer_computing.jobs import jobs_of


def _processors(history: History) -> Iterator[Phase]:
    """Shows the unit that each worker computes: the first in its queue, which a crash empties."""
    changes = [(crash.at, crash.node, "crash", 0) for crash in history.faults("crash")]
    for unit in jobs_of(history).units:
        changes += [(at, worker, "asked", unit.number) for at, worker in unit.requests]
        changes += [(at, worker, "done", unit.number) for at, worker in unit.computations]
    queues = defaultdict[int, deque[int]](deque)
    for at, worker, change, number in sorted(changes):
        queue = queues[worker]
        if change == "crash":
            queue.clear()
            continue
        if change == "asked":
            queue.append(number)
        elif queue:
            queue.popleft()
        yield Phase(at, worker, f"computes {queue[0]}", strong=True) if queue else Phase(at, worker)


def figures(history: History) -> Iterator[Figure]:
    jobs, events = jobs_of(history), history.events
    yield from _processors(history)
    for unit in jobs.units:
        yield from (Caption(at, f"{unit.number} again") for at, _ in unit.assignments[1:])
        yield from (Caption(at, "spare") for at in list(unit.arrived.values())[1:])
    for job in jobs.all:
        counted = sorted(unit.counts[0].at for unit in job.units if unit.counts)
        for done, at in enumerate([job.call.at, *counted]):
            yield Reading("Units to go", "server", events[at].time, len(job.units) - done)


def measures(history: History) -> dict[str, float]:
    times_s = (returned.took_s for returned in history.returns("RunJob"))
    computations = (len(unit.computations) for unit in jobs_of(history).units)
    return means({"job time (s)": times_s, "computations per unit": computations})
