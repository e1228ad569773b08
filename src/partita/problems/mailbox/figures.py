"""What reports and sweeps show of mailboxes."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Reading, Wait
from partita.problems.mailbox.checks import occupancy
from partita.problems.mailbox.ledger import Post, Receive, ledger_of, name


def _kind(call: Post | Receive) -> str:
    if isinstance(call, Post):
        return f"{call.mode} Post"
    return "blocking Receive" if call.waits else "non-blocking Receive"


def _returned(history: History) -> Iterator[tuple[Post | Receive, int, float]]:
    """Each with where it returned, and the milliseconds that it took."""
    for call in ledger_of(history).calls.values():
        if (at := call.returned_at) is not None:
            yield call, at, 1000 * (history.events[at].time - history.events[call.at].time)


def figures(history: History) -> Iterator[Figure]:
    for call, at, took_ms in _returned(history):
        began_s = history.events[call.at].time
        yield Wait(call.at, at, _kind(call))
        yield Reading("Time in a call (ms)", _kind(call), began_s, took_ms, style="dots")
        if call.refused if isinstance(call, Post) else call.empty:
            yield Caption(at, "full" if isinstance(call, Post) else "empty")
    for address, box in ledger_of(history).boxes.items():
        for at, held in occupancy(box):
            time_s = history.events[at].time
            yield Reading("Letters in the buffer", name(address), time_s, len(held))


def measures(history: History) -> dict[str, float]:
    times: defaultdict[str, list[float]] = defaultdict(list)
    for call, _, took_ms in _returned(history):
        times[_kind(call)].append(took_ms)
    return {f"{kind} (ms)": fmean(each) for kind, each in sorted(times.items())}
