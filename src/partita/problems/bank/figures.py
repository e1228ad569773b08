"""Each replica's balance and each vote, for a report."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History, parse
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import Report
from partita.problems.bank.ledger import ledger_of
from partita.v1.bank.bank_pb2 import Applied


def figures(history: History) -> Iterator[Figure]:
    for at, report in history.all(Report):
        balance = parse(Applied, report.data).result.balance
        yield Phase(at, report.node, f"balance {balance}")
        yield Reading("Balance", f"node {report.node}", report.time, balance)
    for call in ledger_of(history).calls.values():
        yield Caption(call.at, call.deed)
        for said, at in call.answers.values():
            yield Caption(at, f"{said}{' is wrong' * (call.right not in (None, said))}")


def measures(history: History) -> dict[str, float]:
    events, calls = history.events, ledger_of(history).calls.values()
    times = [events[c.returned[1]].time - events[c.at].time for c in calls if c.returned]
    wrong = sum(said != c.right for c in calls if c.right for said, _ in c.answers.values())
    return {
        "wrong answers heard": wrong,
        **({"call time (ms)": 1000 * fmean(times)} if times else {}),
    }
