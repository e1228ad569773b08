"""What every snapshot promises, judged against the ledger."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from partita.kit import Finding, History, Property, in_loads_too, only_kept_if
from partita.kit.text import name_nodes, tally
from partita.kit.trace import Abort, Inject, Invoke, Report, Waiting
from partita.problems.snapshot.ledger import (
    Ledger,
    Result,
    Snapshot,
    Transfer,
    holdings,
    label,
    ledgers,
)
from partita.v1.snapshot.snapshot_pb2 import Piece


def _first(findings: Callable[[History], Iterator[Finding]]) -> Callable[[History], Finding | None]:
    return lambda history: next(findings(history), None)


def _marks(*positions: int | None) -> tuple[int, ...]:
    return tuple(sorted({at for at in positions if at is not None}))


def _mistakes(history: History) -> Iterator[Finding]:
    return (ledger.mistake for ledger in ledgers(history) if ledger.mistake)


def held_link(history: History) -> tuple[int, int] | None:
    """The one that the workload has cut for good."""
    if not history.scenario.workload.held_link:
        return None
    planned = {each.fault for each in history.scenario.faults}
    cuts = [event.fault for _, event in history.all(Inject) if event.fault.kind == "cut"]
    return next((cut.link for cut in cuts if cut not in planned), None)


def _stopped_transfers(history: History) -> Iterator[Finding]:
    running, open_calls = set(history.running), dict(history.open_calls)
    aborted = {event.call for _, event in history.all(Abort)}
    refused = {at for at, invoke in history.all(Invoke) if invoke.call in aborted}
    why = ""
    if held := held_link(history):
        why = f". The link {held[0]}→{held[1]} is held, so no snapshot ends, but money must move"
    for transfer in ledgers(history)[-1].transfers.values():
        source, target, at = transfer.source, transfer.target, transfer.asked
        if source not in running or at in refused:
            continue
        if at in open_calls:
            yield Finding(f"the call for {transfer} never returned{why}", (at,))
        elif transfer.sent is None:
            yield Finding(f"node {source} never reported Sent for {transfer}{why}", (at,))
        elif transfer.posted is None and (source, target) != held:
            yield Finding(f"node {source} never sent the Money for {transfer}{why}", (at,))
        elif transfer.delivered and transfer.received is None and target in running:
            message = f"node {target} got the Money for {transfer}, but never reported Received"
            yield Finding(message + why, (transfer.delivered,))


def _flaw(history: History, ledger: Ledger, result: Result) -> str:
    """Why these pieces are not those of one new snapshot. Empty if they are."""
    nodes, counts = history.scenario.nodes, Counter(piece.node for piece in result.pieces)
    if missing := sorted(set(nodes) - counts.keys()):
        return f"no piece of {name_nodes(missing)}"
    for node, count in counts.items():
        if node not in nodes:
            return f"a piece of node {node}, which does not exist"
        if count > 1:
            return f"{count} pieces of node {node}"
    if len(names := sorted({(piece.initiator, piece.number) for piece in result.pieces})) > 1:
        return f"pieces of both {label(names[0])} and {label(names[1])}"
    snapshot = ledger.snapshots.get(result.name)
    cut = snapshot.cut if snapshot else {}
    if silent := [node for node in sorted(nodes) if cut.get(node, ledger.end) > result.returned]:
        return f"{label(result.name)}, for which {name_nodes(silent)} had not reported Recorded"
    if early := [node for node in sorted(nodes) if cut[node] < result.asked]:
        return f"{label(result.name)}, which {name_nodes(early)} had recorded before the call"
    return ""


def _incomplete(history: History) -> Iterator[Finding]:
    for ledger in ledgers(history):
        for result in ledger.results:
            if flaw := _flaw(history, ledger, result):
                message = f"TakeSnapshot at node {result.node} returned {flaw}"
                yield Finding(message, (result.asked, result.returned))


def _whole(history: History) -> Iterator[tuple[Ledger, Result, Snapshot]]:
    for ledger in ledgers(history):
        for result in ledger.results:
            if not _flaw(history, ledger, result):
                yield ledger, result, ledger.snapshots[result.name]


def _inconsistent(history: History) -> Iterator[Finding]:
    for snapshot in (each for ledger in ledgers(history) for each in ledger.snapshots.values()):
        cut = snapshot.cut
        for transfer in filter(snapshot.received_before, snapshot.crossing()):
            source, target = transfer.source, transfer.target
            if source in cut and target in cut and transfer.sent is not None:
                yield Finding(
                    f"{label(snapshot.name)} holds {transfer} twice: node {source} sent it after "
                    f"it had recorded, and node {target} received it before it recorded",
                    _marks(cut[source], transfer.sent, transfer.received, cut[target]),
                )


def _wrong_channels(history: History) -> Iterator[Finding]:
    for ledger, result, snapshot in _whole(history):
        due = {each.id: each for each in snapshot.crossing() if snapshot.sent_before(each)}
        for piece in result.pieces:
            whose = f"in {label(snapshot.name)}, node {piece.node}"
            for money in piece.in_flight:
                if money.id in ledger.older_money:
                    continue
                transfer = ledger.transfers.get(money.id)
                if not transfer or (transfer.target, transfer.amount) != (piece.node, money.amount):
                    listed = f"{whose} lists Money{{id: {money.id}, amount: {money.amount}}}"
                    yield Finding(f"{listed}, which nobody sent to it", (result.returned,))
                elif not due.pop(money.id, None):
                    message = f"{whose} lists {transfer} as in flight{_why_not(snapshot, transfer)}"
                    yield Finding(message, _story(snapshot, transfer))
        for transfer in due.values():
            yield Finding(
                f"{label(snapshot.name)} misses {transfer}, which was in flight: node "
                f"{transfer.source} sent it before it recorded, and node {transfer.target} had not "
                "received it when it recorded",
                _story(snapshot, transfer),
            )


def _why_not(snapshot: Snapshot, transfer: Transfer) -> str:
    if not snapshot.sent_before(transfer):
        return f", but node {transfer.source} had not sent it when it recorded"
    if snapshot.received_before(transfer):
        return ", but had received it before it recorded"
    return " twice"


def _story(snapshot: Snapshot, transfer: Transfer) -> tuple[int, ...]:
    cut = snapshot.cut
    return _marks(transfer.sent, cut[transfer.source], cut[transfer.target], transfer.received)


def _wrong_sums(history: History, *, restored: bool) -> Iterator[Finding]:
    scenario = history.scenario
    money = scenario.params["balance"] * len(scenario.nodes)
    gains: dict[int, int] = {}  # What each node had gained before a load, by its first snapshot.
    for ledger, result, snapshot in _whole(history):
        if bool(ledger.restored) != restored:
            continue
        total = sum(map(holdings, result.pieces))
        parts = [f"holds {total:,} in all, but the bank has {money:,}"] * (total != money)
        marks: tuple[int, ...] = (result.returned,)
        for piece in () if ledger.older_money else result.pieces:
            true = snapshot.balances[piece.node]
            if not (history.has_all_calls or restored):
                true += gains.setdefault(piece.node, piece.balance - true)
            if piece.balance != true:
                parts.append(
                    f"gives node {piece.node} a balance of {piece.balance:,}, but it had {true:,} "
                    f"when it recorded, {_reckoning(history, ledger, piece)}"
                )
                restore = ledger.restored.get(piece.node)
                marks = _marks(restore and restore[0], snapshot.cut[piece.node], result.returned)
                break
        if parts:
            when = "after the restart, " * restored
            yield Finding(f"{when}{label(snapshot.name)} {'. It '.join(parts)}", marks)


def _reckoning(history: History, ledger: Ledger, piece: Piece) -> str:
    opening = f"the {history.scenario.params['balance']:,} that it began with"
    if not history.has_all_calls:
        opening = "this load's first snapshot"
    if piece.node in ledger.restored:
        old = ledger.restored[piece.node][1]
        in_flight = holdings(old) - old.balance
        opening = f"the balance of {old.balance:,} and the {in_flight:,} in flight from Restore"
    return f"going by {opening} and its Sent and Received"


def termination(hint: Callable[[History, Ledger, Invoke], str], window_s: float) -> Property:
    """`hint` says what an unfinished snapshot waits for."""

    def findings(history: History) -> Iterator[Finding]:
        waits = {event.call: f" at {event.where}" for _, event in history.all(Waiting)}
        excused = {"Transfer", "TakeSnapshot"} if held_link(history) else {"Transfer"}
        for at, call in history.open_calls:
            if call.rpc not in excused and call.node in history.running:
                stuck = f"{call.rpc} at node {call.node} still waits{waits.get(call.call, '')}"
                why = hint(history, ledgers(history)[-1], call) * (call.rpc == "TakeSnapshot")
                yield Finding(f"{stuck} when the cluster has settled{why and ': '}{why}", (at,))
        if late := [pair for pair in history.peer_sends if history.is_late(pair[1], window_s)]:
            yield Finding(
                "the messages never end: after the cluster had had its time to settle, "
                f"the last {window_s:g}s still saw {tally(late)}",
                (late[0][0],),
            )

    meaning = "Every TakeSnapshot and Restore returns, and then the messages end."
    return only_kept_if(
        Property("termination", meaning, _first(findings), at_end=True),
        _any_returned,
        "no snapshot had to end",
    )


def _any_returned(history: History) -> bool:
    return any(ledger.results for ledger in ledgers(history))


def _any_sent(history: History) -> bool:
    return any(each.sent for ledger in ledgers(history) for each in ledger.transfers.values())


def _any_whole(history: History, *, restored: bool | None = None) -> bool:
    return any(restored in (None, bool(ledger.restored)) for ledger, _, _ in _whole(history))


def _money_met_a_cut(history: History) -> bool:
    snapshots = (each for ledger in ledgers(history) for each in ledger.snapshots.values())
    return any(len(snapshot.cut) > 1 and snapshot.nearby for snapshot in snapshots)


PROPERTIES = (
    only_kept_if(
        Property(
            "integrity",
            "Each transfer is sent and received at most once, as it was asked for. A node records "
            "at most once for a snapshot, and only for one that a call has started.",
            _first(_mistakes),
        ),
        lambda history: history.all(Report),
        "no node reported anything",
    ),
    only_kept_if(
        in_loads_too(
            Property(
                "transfers-never-stop",
                "Every Transfer returns, and its money is Sent and Received, even while a snapshot "
                "waits.",
                _first(_stopped_transfers),
                at_end=True,
            )
        ),
        _any_sent,
        "no money had to move",
    ),
    only_kept_if(
        Property(
            "consistent-cut",
            "Money that was Received before its receiver recorded was Sent before its sender did.",
            _first(_inconsistent),
        ),
        _money_met_a_cut,
        "no money moved while a snapshot was taken",
    ),
    only_kept_if(
        Property(
            "completeness",
            "TakeSnapshot returns one piece from every node, all of one snapshot, recorded after "
            "the call began.",
            _first(_incomplete),
        ),
        _any_returned,
        "no TakeSnapshot returned",
    ),
    only_kept_if(
        Property(
            "channel-state",
            "The money in flight is exactly that which was Sent before the cut and not Received "
            "before it.",
            _first(_wrong_channels),
        ),
        _any_whole,
        "no whole snapshot was returned",
    ),
    only_kept_if(
        Property(
            "conservation",
            "Each piece has its node's balance at the cut, and a snapshot holds all the bank's "
            "money.",
            _first(partial(_wrong_sums, restored=False)),
        ),
        partial(_any_whole, restored=False),
        "no whole snapshot was returned",
    ),
    only_kept_if(
        Property(
            "recovery",
            "The same holds after a restart from a snapshot: no money is lost or made.",
            _first(partial(_wrong_sums, restored=True)),
        ),
        partial(_any_whole, restored=True),
        "no snapshot was taken after a Restore",
    ),
)
