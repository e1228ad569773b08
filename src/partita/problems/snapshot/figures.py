"""Shows each snapshot in reports and sweeps: its cut, the money that crosses it, and its sums."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Cut, Figure, Reading
from partita.problems.snapshot.bank_log import bank_logs, money_in

_CHART = "Money in each snapshot"


def figures(history: History) -> Iterator[Figure]:
    for log in bank_logs(history):
        for snapshot in log.snapshots.values():
            if len(snapshot.cut) == len(history.nodes):
                name = f"{snapshot.id}, after the restart" if log.start else str(snapshot.id)
                crossing = (each.money.event.message for each in snapshot.crossing() if each.money)
                yield Cut(name, snapshot.cut, tuple(sorted(crossing)))
            for node, at in snapshot.cut.items():
                yield Caption(at, f"has {snapshot.balances[node]}")
        for result in log.results:
            pieces = result.response.pieces
            yield Reading(_CHART, "in all", result.time, sum(map(money_in, pieces)))
            yield Reading(_CHART, "in balances", result.time, sum(each.balance for each in pieces))


def measures(history: History) -> dict[str, float]:
    if not (results := [result for log in bank_logs(history) for result in log.results]):
        return {}
    return {
        "snapshot time (ms)": fmean(1e3 * (each.time - each.call.time) for each in results),
        "transfers in flight": fmean(
            sum(len(piece.in_flight) for piece in each.response.pieces) for each in results
        ),
    }
