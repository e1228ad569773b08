"""What a report shows of a snapshot: its cut, the money that crosses it, and its sums."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Cut, Figure, Reading
from partita.kit.trace import Send
from partita.problems.snapshot.ledger import holdings, label, ledgers

_CHART = "Money in each snapshot"


def figures(history: History) -> Iterator[Figure]:
    numbers = {at: send.message for at, send in history.all(Send)}
    for ledger in ledgers(history):
        for snapshot in ledger.snapshots.values():
            crossing = sorted(numbers[t.posted] for t in snapshot.crossing() if t.posted in numbers)
            if len(snapshot.cut) == len(history.scenario.nodes):
                name = label(snapshot.name) + ", after the restart" * bool(ledger.start)
                yield Cut(name, snapshot.cut, tuple(crossing))
            for node, at in snapshot.cut.items():
                yield Caption(at, f"has {snapshot.balances[node]}")
        for result in ledger.results:
            time = history.events[result.returned].time
            total, held = sum(map(holdings, result.pieces)), sum(p.balance for p in result.pieces)
            yield Reading(_CHART, "in all", time, total)
            yield Reading(_CHART, "in balances", time, held)


def measures(history: History) -> dict[str, float]:
    events, results = history.events, [r for ledger in ledgers(history) for r in ledger.results]
    if not results:
        return {}
    return {
        "snapshot time (ms)": fmean(
            1e3 * (events[each.returned].time - events[each.asked].time) for each in results
        ),
        "transfers in flight": fmean(
            sum(len(piece.in_flight) for piece in each.pieces) for each in results
        ),
    }
