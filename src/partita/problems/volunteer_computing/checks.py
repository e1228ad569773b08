"""The properties that each unit counts once, that its value is real, and that the job ends."""

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    calls_return,
    first_finding,
    in_loads_too,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import name_nodes, plural
from partita.problems.volunteer_computing.jobs import Job, Jobs, Unit, jobs_of


@safety("exactly-once")
def exactly_once(history: History) -> CheckResult:
    """The server reports each unit as `Counted` once, and then `RunJob` returns the sum of their
    values."""
    jobs = jobs_of(history)
    counted = any(unit.counts for unit in jobs.units)
    return first_finding(map(_miscounted, jobs.all)) or kept_if(counted, "no unit was counted")


def _miscounted(job: Job) -> Finding | None:
    for unit in job.units:
        if len(unit.counts) > 1:
            first, second, *_ = unit.counts
            text = (
                f"the server counted {unit} twice: from node {first.worker}, and then from node "
                f"{second.worker}"
            )
            return Finding(text, (first.at, second.at))
    returned_at, total = job.call.returned_at, job.call.response
    if returned_at is None or total is None:
        return None
    for unit in job.units:
        if not unit.counts or unit.counts[0].at > returned_at:
            return Finding(f"RunJob returned before the server had counted {unit}", (returned_at,))
    values = [unit.value for unit in job.units if unit.value is not None]
    if len(values) < len(job.units) or total.sum == sum(values):
        return None
    text = f"{job} returned {total.sum}, but its values add up to {sum(values)}"
    surplus = total.sum - sum(values)
    if twice := next((unit for unit in job.units if unit.value == surplus), None):
        text += f". That has {twice} twice"
    return Finding(text, (returned_at,))


@safety("authenticity")
def authenticity(history: History) -> CheckResult:
    """A worker computes only what it was assigned, and sends only what its processor gave. The
    server counts only a `Result` that has come, for that job and unit and from that worker."""
    jobs = jobs_of(history)
    computed = any(unit.requests for unit in jobs.units)
    return first_finding(jobs.forgeries) or kept_if(computed, "no worker computed a unit")


@in_loads_too
@liveness("liveness")
def jobs_end(history: History) -> CheckResult:
    """If the server never crashes and one worker is up at the end, every job ends."""
    jobs = jobs_of(history)
    workers = sorted(set(history.running) - {jobs.server})
    if workers and jobs.server in history.running and jobs.server not in jobs.crashed_at:
        for job in jobs.all:
            if not job.call.returned:
                return _never_ended(jobs, job, workers)
    return None if any(job.call.returned for job in jobs.all) else NotJudged("no job had to end")


def _never_ended(jobs: Jobs, job: Job, workers: list[int]) -> Finding:
    text = f"{job} never ended, with {name_nodes(workers)} up"
    missing = [unit for unit in job.units if not unit.counts]
    if not missing:
        return Finding(f"{text} and every unit counted", (job.call.at,))
    example = next((unit for unit in missing if unit.assignments), missing[0])
    how_far = _how_far(jobs, example)
    text += f" and {plural(len(missing), 'unit')} to go. {how_far.message}"
    return Finding(text, (job.call.at, *how_far.events))


def _how_far(jobs: Jobs, unit: Unit) -> Finding:
    """Says how far a unit that was never counted came."""
    if arrival := unit.first_arrival:
        text = f"The server never counted {unit}, though node {arrival.worker} sent it"
        return Finding(text, (arrival.at,))
    if not unit.assignments:
        return Finding(f"The server never assigned {unit}")
    at, worker = unit.assignments[-1]
    if worker in jobs.crashed_at:
        end = "which has had a crash, and no Result came"
    elif worker in unit.computed_by:
        end = "which computed it, but no Result came"
    else:
        end = "which never had it computed"
    return Finding(f"The server last assigned {unit} to node {worker}, {end}", (at,))


termination = calls_return("termination", "Every job ends, however many workers crash.")
