"""The snapshot problem, and what reports and sweeps show of each cut and its money."""

from collections.abc import Iterator
from typing import Annotated

from partita.kit import Display, Field, History, Parameters, Problem
from partita.kit.figures import Caption, Cut, Figure, Reading, means
from partita.problems import files
from partita.problems.snapshot.bank_log import bank_logs, money_in
from partita.problems.snapshot.workload import BankWorkload
from partita.v1.snapshot import snapshot_pb2

_CHART = "Money in each snapshot"


class Params(Parameters):
    balance: Annotated[int, Field(ge=0, le=10**9)] = 100
    """What each node has when it boots."""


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
    results = [result for log in bank_logs(history) for result in log.results]
    times_ms = (1e3 * result.took_s for result in results)
    in_flight = (sum(len(piece.in_flight) for piece in each.response.pieces) for each in results)
    return means({"snapshot time (ms)": times_ms, "transfers in flight": in_flight})


SNAPSHOT = Problem(
    name="snapshot",
    service=snapshot_pb2.DESCRIPTOR.services_by_name["Bank"],
    workload=BankWorkload,
    handout=files.problem(__file__),
    reports=(snapshot_pb2.Sent, snapshot_pb2.Received, snapshot_pb2.Recorded),
    waits_in=frozenset({"TakeSnapshot"}),
    display=Display(figures, measures),
)
