"""What the nodes must decide in the end."""

from collections.abc import Iterator
from functools import partial

from partita.kit import Finding, History, Property, in_loads_too, only_kept_if
from partita.kit.quiet import Quiet
from partita.kit.text import tally
from partita.kit.trace import Invoke, Serve
from partita.problems.commit.ledger import Ledger, Transaction, ledger_of
from partita.problems.commit.safety import in_any
from partita.problems.commit.workload import RECOVERY_TIMEOUTS

_QUICK_SHARE = 0.1
_SILENT_TIMEOUTS = 4


def _needless_abort(history: History, quick_share: float, network: str) -> Finding | None:
    ledger, events, timeout_s = (
        ledger_of(history),
        history.events,
        history.scenario.params["timeout"],
    )
    suspects = [
        (transaction, transaction.called_at, first)
        for transaction in ledger.transactions
        for first in transaction.rulings[:1]
        if not first.commit and transaction.called_at is not None
        if all(work.can_commit for _, work in transaction.work.values())
    ]
    if not suspects:
        return None
    quiet = Quiet(history, quick_share * timeout_s, RECOVERY_TIMEOUTS * timeout_s)
    # A node may have restarted just before a load.
    recovered_s = 0 if history.from_boot else events[0].time + RECOVERY_TIMEOUTS * timeout_s
    invoked = {invoke.call: at for at, invoke in history.all(Invoke)}
    served_s = {invoked.get(serve.call): serve.time for _, serve in history.all(Serve)}
    for transaction, called_at, first in suspects:
        began_s = events[transaction.began_at].time
        prompt = served_s.get(called_at, events[called_at].time) - began_s < timeout_s / 2
        if prompt and began_s >= recovered_s and quiet.between(began_s, events[first.at].time):
            return Finding(
                f"node {first.node} aborted {transaction}, though every participant could commit, "
                f"all nodes were up, and {network}",
                (transaction.began_at, first.at),
            )
    return None


def _non_triviality(meaning: str, quick_share: float, network: str) -> Property:
    check = partial(_needless_abort, quick_share=quick_share, network=network)
    return only_kept_if(
        Property("non-triviality", meaning, check, at_end=True, from_boot=False),
        in_any(lambda transaction: transaction.first_commit),
        "no transaction had to commit",
    )


NON_TRIVIALITY = _non_triviality(
    "A transaction commits if all participants can commit, all nodes have been up since two "
    "timeouts before it, and no message is lost or takes over a tenth of `timeout`.",
    _QUICK_SHARE,
    "every message was quick",
)

BOUNDED_NON_TRIVIALITY = _non_triviality(
    "A transaction commits if all participants can commit and no node has crashed, however much "
    "of its half of `timeout` each message takes.",
    0.5,
    "no message took over half of the timeout",
)


def _undecided(history: History, ledger: Ledger, transaction: Transaction) -> Iterator[Finding]:
    """Participants that are up, and have voted yes or have been asked about work that they have."""
    running, end = set(history.running), len(history.events)
    for node, (executed_at, _) in transaction.work.items():
        if node not in running or node in transaction.decided:
            continue
        asked_at = transaction.received.get((node, "Prepare"))
        if (at := transaction.promised.get(node)) is not None:
            text = f"node {node} voted yes on {transaction}, and never reported a decision"
        elif (at := asked_at) is not None and not ledger.crash_between(node, -1, end):
            text = f"node {node} got the Prepare of {transaction}, and never reported a decision"
        else:
            continue
        crash = ledger.crash_between(node, executed_at, end)
        if (told_at := transaction.received.get((node, "Decision"))) is not None:
            text += ", though a Decision reached it"
        else:
            text += ". No Decision reached it"
        if crash:
            text += ". It has crashed and restarted since"
        if ledger.coordinator not in running:
            text += ". The coordinator is down"
        yield Finding(text, tuple(sorted([at, *crash, *filter(None, [told_at])])))


def unanswered(history: History, ledger: Ledger) -> Iterator[Finding]:
    """A coordinator that has decided may still wait for the Ack of a node that is down."""
    stuck = {at for at, invoke in history.open_calls if invoke.node in history.running}
    all_up = len(history.running) == len(history.scenario.nodes)
    for transaction in ledger.transactions:
        for node, (at, _) in transaction.work.items():
            if at in stuck:
                yield Finding(f"Execute of {transaction} never returned at node {node}", (at,))
        decided = ledger.coordinator in transaction.decided
        if (called_at := transaction.called_at) in stuck and called_at and (all_up or not decided):
            text = f"Commit of {transaction} never returned at node {ledger.coordinator}"
            silent = [n for n in ledger.participants if n not in transaction.promised]
            if silent and not decided and not history.scenario.own_protocol:
                text += f", which had no yes from node {silent[0]}. It may not wait for ever"
            yield Finding(text, (called_at,))


def _blocked(history: History) -> Finding | None:
    ledger = ledger_of(history)
    undecided = (flaw for each in ledger.transactions for flaw in _undecided(history, ledger, each))
    return next(unanswered(history, ledger), None) or next(undecided, None)


def _coordinator_is_up(history: History) -> str | None:
    up = history.scenario.nodes[0] in history.running
    return None if up else "the coordinator was down at the end"


def _all_are_up(history: History) -> str | None:
    up = len(history.running) == len(history.scenario.nodes)
    return None if up else "a node was down at the end"


NON_BLOCKING = only_kept_if(
    in_loads_too(
        Property(
            "non-blocking",
            "Whichever nodes crash, calls return at the others, and each of those that got a "
            "`Prepare` decides.",
            _blocked,
            at_end=True,
        )
    ),
    in_any(lambda transaction: transaction.decided),
    "no node had to decide",
)

TERMINATION = only_kept_if(
    in_loads_too(
        Property(
            "termination",
            "If the coordinator is up at the end, calls return, and each participant that is up "
            "decides if it voted yes, or got a `Prepare` and never crashed.",
            _blocked,
            needs=(_coordinator_is_up,),
            at_end=True,
        )
    ),
    in_any(lambda transaction: transaction.decided),
    "no node had to decide",
)


def _still_talking(history: History) -> Finding | None:
    window_s = _SILENT_TIMEOUTS * history.scenario.params["timeout"]
    if late := [pair for pair in history.peer_sends if history.is_late(pair[1], window_s)]:
        text = f"all nodes are up, and long after the last call they still send: {tally(late)}"
        return Finding(text, (late[0][0],))
    return None


QUIESCENCE = only_kept_if(
    Property(
        "quiescence",
        "If all nodes are up at the end, their messages stop.",
        _still_talking,
        needs=(_all_are_up,),
        at_end=True,
    ),
    lambda history: history.peer_sends,
    "no node sent a message",
)
