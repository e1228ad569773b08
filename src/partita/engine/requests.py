"""How long clients waited: each request is timed from its first try until its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from partita.engine.history import History
from partita.engine.workload import Request

_DECIMALS = 9


@dataclass(frozen=True)
class Latency:
    """The waits of some requests, in seconds. The times are None if there were no requests.

    A request with no answer counts as having waited until the end of the run, so no percentile
    leaves an outage out.
    """

    count: int
    unanswered: int
    p50_s: float | None
    p95_s: float | None
    p99_s: float | None
    max_s: float | None


def requests_in(history: History) -> list[Request]:
    """Returns every request of a run. Unless the problem's clients try again, each call is one."""
    return list(history.scenario.workload.timed_requests(history))


def by_rpc(requests: Sequence[Request]) -> dict[str, list[Request]]:
    """Groups requests by their rpc, in the order of the names."""
    groups: dict[str, list[Request]] = {}
    for request in requests:
        groups.setdefault(request.rpc, []).append(request)
    return dict(sorted(groups.items()))


def wait_s(request: Request, history: History) -> float:
    """How long a request waited for its answer or, if none came, for the end of the run."""
    ended_s = history.events[-1].time if request.answered_s is None else request.answered_s
    return round(ended_s - request.began_s, _DECIMALS)


def percentile(ordered: Sequence[float], percent: float) -> float:
    """The least of the sorted values that is at least as large as that share of them."""
    return ordered[ceil(percent * len(ordered) / 100) - 1]


def latency(requests: Sequence[Request], history: History) -> Latency:
    """Sums up the waits of these requests of a run."""
    if not requests:
        return Latency(0, 0, None, None, None, None)
    waits = sorted(wait_s(request, history) for request in requests)
    return Latency(
        count=len(waits),
        unanswered=sum(request.answered_s is None for request in requests),
        p50_s=percentile(waits, 50),
        p95_s=percentile(waits, 95),
        p99_s=percentile(waits, 99),
        max_s=waits[-1],
    )
