"""What reports and sweeps show of a job."""

from collections import defaultdict, deque
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import Inject
from partita.problems.volunteer_computing.ledger import ledger_of


def _processors(history: History) -> Iterator[Phase]:
    """A worker computes the first of the units that it has asked for since its last crash."""
    changes = [
        (at, inject.fault.node, "crash", 0)
        for at, inject in history.all(Inject)
        if inject.fault.kind == "crash" and inject.fault.node
    ]
    for unit in ledger_of(history).units:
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
    ledger, events = ledger_of(history), history.events
    yield from _processors(history)
    for unit in ledger.units:
        yield from (Caption(at, f"{unit.number} again") for at, _ in unit.assignments[1:])
        yield from (Caption(at, "spare") for at in list(unit.arrived.values())[1:])
    for job in ledger.jobs:
        counted = sorted(unit.counts[0][0] for unit in job.units if unit.counts)
        for done, at in enumerate([job.at, *counted]):
            yield Reading("Units to go", "server", events[at].time, len(job.units) - done)


def measures(history: History) -> dict[str, float]:
    ledger, events, found = ledger_of(history), history.events, {}
    if ended := [(job.at, job.returned_at) for job in ledger.jobs if job.returned_at]:
        found["job time (s)"] = fmean(events[end].time - events[at].time for at, end in ended)
    if ledger.units:
        found["computations per unit"] = fmean(len(unit.computations) for unit in ledger.units)
    return found
