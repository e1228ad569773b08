"""What reports and sweeps show of a commit protocol."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import Inject
from partita.problems.commit.ledger import Transaction, ledger_of


def _doubts(history: History) -> Iterator[tuple[Transaction, int, int, int]]:
    """Each yes with its node, its position, and that of the node's decision or the run's end."""
    for transaction in ledger_of(history).transactions:
        for node, since in transaction.promised.items():
            ruling = transaction.decided.get(node)
            if (until := ruling.at if ruling else len(history.events) - 1) > since:
                yield transaction, node, since, until


def _ms(history: History, since: int, until: int) -> float:
    return 1000 * (history.events[until].time - history.events[since].time)


def _phases(history: History) -> Iterator[Phase]:
    """A participant is in doubt from its yes to its decision, and a restart does not end that."""
    changes = [
        (at, inject.fault.node, 0)
        for at, inject in history.all(Inject)
        if inject.fault.kind == "restart" and inject.fault.node
    ]
    for transaction, node, since, until in _doubts(history):
        changes += [(since, node, 1), *[(until, node, -1)] * (node in transaction.decided)]
    doubts = defaultdict[int, int](int)
    for at, node, step in sorted(changes):
        doubts[node] += step
        yield Phase(at, node, "in doubt", strong=True) if doubts[node] else Phase(at, node)


def figures(history: History) -> Iterator[Figure]:
    yield from _phases(history)
    for transaction in ledger_of(history).transactions:
        for ruling in transaction.decided.values():
            yield Caption(
                ruling.at, f"{'commit' if ruling.commit else 'abort'} {transaction.number}"
            )
    for transaction, node, since, until in _doubts(history):
        if node in transaction.decided:
            time_s, took_ms = history.events[since].time, _ms(history, since, until)
            yield Reading("Time in doubt (ms)", f"node {node}", time_s, took_ms, style="dots")


def measures(history: History) -> dict[str, float]:
    transactions, found = ledger_of(history).transactions, {}
    if transactions:
        found["committed (%)"] = 100 * fmean(bool(each.first_commit) for each in transactions)
    running = set(history.running)
    doubts_ms = [
        _ms(history, since, until)
        for transaction, node, since, until in _doubts(history)
        if node in transaction.decided or node in running
    ]
    if doubts_ms:
        found["longest doubt (ms)"] = max(doubts_ms)
    return found
