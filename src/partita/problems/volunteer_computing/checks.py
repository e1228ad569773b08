"""That each unit counts once, that its value is real, and that the job ends."""

from partita.kit import Finding, History, Property, calls_return, in_loads_too, only_kept_if
from partita.kit.text import name_nodes, plural
from partita.problems.volunteer_computing.ledger import Job, Unit, ledger_of


def _miscounted(job: Job) -> Finding | None:
    for unit in job.units:
        if len(unit.counts) > 1:
            (first_at, first), (at, second) = unit.counts[:2]
            text = (
                f"the server counted {unit} twice: from node {first}, and then from node {second}"
            )
            return Finding(text, (first_at, at))
    if (returned_at := job.returned_at) is None:
        return None
    for unit in job.units:
        if not unit.counts or unit.counts[0][0] > returned_at:
            return Finding(f"RunJob returned before the server had counted {unit}", (returned_at,))
    values = [unit.value for unit in job.units if unit.value is not None]
    if len(values) == len(job.units) and job.total != sum(values):
        text = f"job {job.number} returned {job.total}, but its values add up to {sum(values)}"
        twice = [unit for unit in job.units if unit.value == job.total - sum(values)]
        return Finding(text + "".join(f". That has {u} twice" for u in twice[:1]), (returned_at,))
    return None


def any_counted(history: History) -> bool:
    return any(unit.counts for unit in ledger_of(history).units)


EXACTLY_ONCE = only_kept_if(
    Property(
        "exactly-once",
        "The server reports each unit as `Counted` once, and then `RunJob` returns the sum of "
        "their values.",
        lambda history: next(filter(None, map(_miscounted, ledger_of(history).jobs)), None),
    ),
    any_counted,
    "no unit was counted",
)

AUTHENTICITY = only_kept_if(
    Property(
        "authenticity",
        "A worker computes only what it was assigned, and sends only what its processor gave. The "
        "server counts only a `Result` that has come, for that job and unit and from that worker.",
        lambda history: next(iter(ledger_of(history).forgeries), None),
    ),
    lambda history: any(unit.requests for unit in ledger_of(history).units),
    "no worker computed a unit",
)


def _fate(history: History, unit: Unit) -> Finding:
    """How far a unit that was never counted got."""
    if unit.arrived:
        worker, at = next(iter(unit.arrived.items()))
        return Finding(f"The server never counted {unit}, though node {worker} sent it", (at,))
    if not unit.assignments:
        return Finding(f"The server never assigned {unit}")
    at, worker = unit.assignments[-1]
    if worker in ledger_of(history).crashed_at:
        end = ", which has had a crash, and no Result came"
    elif worker in unit.computed_by:
        end = ", which computed it, but no Result came"
    else:
        end = ", which never had it computed"
    return Finding(f"The server last assigned {unit} to node {worker}{end}", (at,))


def _unfinished(history: History) -> Finding | None:
    ledger = ledger_of(history)
    workers = sorted(set(history.running) - {ledger.server})
    if ledger.server in ledger.crashed_at or ledger.server not in history.running or not workers:
        return None
    for job in ledger.jobs:
        if job.returned_at is None:
            missing = [unit for unit in job.units if not unit.counts]
            text = f"job {job.number} never ended, with {name_nodes(workers)} up"
            if not missing:
                return Finding(f"{text} and every unit counted", (job.at,))
            assigned = [unit for unit in missing if unit.assignments]
            fate = _fate(history, (assigned or missing)[0])
            text += f" and {plural(len(missing), 'unit')} to go. {fate.message}"
            return Finding(text, (job.at, *fate.events))
    return None


LIVENESS = only_kept_if(
    in_loads_too(
        Property(
            "liveness",
            "If the server never crashes and one worker is up at the end, every job ends.",
            _unfinished,
            at_end=True,
        )
    ),
    lambda history: any(job.returned_at for job in ledger_of(history).jobs),
    "no job had to end",
)

TERMINATION = calls_return("termination", "Every job ends, however many workers crash.")
