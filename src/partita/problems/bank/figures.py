"""What reports and sweeps show of the bank: each replica's balance, and each vote."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.problems.bank.operations import operations_of
from partita.v1.bank.bank_pb2 import Applied


def figures(history: History) -> Iterator[Figure]:
    for report in history.reports(Applied):
        balance = report.message.result.balance
        yield Phase(report.at, report.node, f"balance {balance}")
        yield Reading("Balance", f"node {report.node}", report.time, balance)
    for execution in operations_of(history).by_id.values():
        yield Caption(execution.call.at, execution.summary)
        for at, outcome in execution.votes.values():
            is_wrong = execution.right not in (None, outcome)
            yield Caption(at, f"{outcome} is wrong" if is_wrong else str(outcome))


def measures(history: History) -> dict[str, float]:
    executions = operations_of(history).by_id.values()
    wrong = [
        vote
        for each in executions
        for vote in each.votes.values()
        if each.right not in (None, vote.outcome)
    ]
    found: dict[str, float] = {"wrong answers heard": len(wrong)}
    if times_s := [end.time - end.call.time for end in history.returns()]:
        found["call time (ms)"] = 1000 * fmean(times_s)
    return found
