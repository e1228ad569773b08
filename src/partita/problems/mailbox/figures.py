"""What reports and sweeps show of mailboxes."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Reading, Wait
from partita.problems.mailbox.checks import occupancy
from partita.problems.mailbox.mailboxes import Post, Receive, mailbox_name, mailboxes_of


def _kind(call: Post | Receive) -> str:
    if isinstance(call, Post):
        return f"{call.mode} Post"
    return "blocking Receive" if call.waits else "non-blocking Receive"


def _returned(history: History) -> Iterator[tuple[Post | Receive, int, float]]:
    """Yields each call that returned, with where it did and the milliseconds that it took."""
    for call in mailboxes_of(history).operations:
        if (at := call.returned_at) is not None:
            yield call, at, 1000 * (history.events[at].time - history.events[call.at].time)


def figures(history: History) -> Iterator[Figure]:
    for call, at, took_ms in _returned(history):
        began_s = history.events[call.at].time
        yield Wait(call.at, at, _kind(call))
        yield Reading("Time in a call (ms)", _kind(call), began_s, took_ms, style="dots")
        if isinstance(call, Post) and call.refused:
            yield Caption(at, "full")
        elif isinstance(call, Receive) and call.empty:
            yield Caption(at, "empty")
    for address, box in mailboxes_of(history).by_address.items():
        for at, held in occupancy(box):
            time_s = history.events[at].time
            yield Reading("Letters in the buffer", mailbox_name(address), time_s, len(held))


def measures(history: History) -> dict[str, float]:
    times: defaultdict[str, list[float]] = defaultdict(list)
    for call, _, took_ms in _returned(history):
        times[_kind(call)].append(took_ms)
    return {f"{kind} (ms)": fmean(each) for kind, each in sorted(times.items())}
