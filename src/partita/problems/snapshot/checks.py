"""Checks what every snapshot algorithm promises, against the bank's log."""

from collections import Counter
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    first_finding,
    in_loads_too,
    kept_if,
    liveness,
    per_history,
    safety,
)
from partita.kit.text import name_nodes
from partita.kit.trace import Report
from partita.problems.snapshot.bank_log import (
    BankLog,
    Snapshot,
    SnapshotId,
    SnapshotResult,
    Transfer,
    bank_logs,
    money_in,
    snapshot_id,
)


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """Each transfer is sent and received at most once, as it was asked for. A node records at most
    once for a snapshot, and only for one that a call has started."""
    mismatch = first_finding(log.mismatch for log in bank_logs(history))
    return mismatch or kept_if(history.all(Report), "no node reported anything")


@in_loads_too
@liveness("transfers-never-stop")
def transfers_never_stop(history: History) -> CheckResult:
    """Every Transfer returns, and its money is Sent and Received, even while a snapshot waits."""
    logs, running, held = bank_logs(history), set(history.running), held_link(history)
    hint = ""
    if held:
        source, target = held
        hint = f". The link {source}→{target} is held, so no snapshot ends, but money must move"
    for transfer in logs[-1].transfers.values():
        source, target, call = transfer.source, transfer.target, transfer.call
        if source not in running or call.aborted:
            continue
        if not call.returned:
            return Finding(f"the call for {transfer} never returned{hint}", (call.at,))
        if transfer.debited_at is None:
            return Finding(f"node {source} never reported Sent for {transfer}{hint}", (call.at,))
        if not transfer.money and (source, target) != held:
            return Finding(f"node {source} never sent the Money for {transfer}{hint}", (call.at,))
        if transfer.arrived_at is not None and transfer.credited_at is None and target in running:
            text = f"node {target} got the Money for {transfer}, but never reported Received"
            return Finding(text + hint, (transfer.arrived_at,))
    if all(each.debited_at is None for log in logs for each in log.transfers.values()):
        return NotJudged("no money had to move")
    return None


def held_link(history: History) -> tuple[int, int] | None:
    """Returns the link that the workload has cut for good, if any."""
    if not history.scenario.workload.held_link:
        return None
    planned = {each.fault for each in history.scenario.faults}
    return next((cut.fault.link for cut in history.faults("cut") if cut.fault not in planned), None)


@safety("consistent-cut")
def consistent_cut(history: History) -> CheckResult:
    """Money that was Received before its receiver recorded was Sent before its sender did."""
    snapshots = [each for log in bank_logs(history) for each in log.snapshots.values()]
    for snapshot in snapshots:
        for transfer in filter(snapshot.received_before, snapshot.crossing()):
            source, target = transfer.source, transfer.target
            if {source, target} <= snapshot.cut.keys() and transfer.debited_at is not None:
                return Finding(
                    f"{snapshot.id} holds {transfer} twice: node {source} sent it after "
                    f"it had recorded, and node {target} received it before it recorded",
                    _transfer_and_cut(snapshot, transfer),
                )
    tested = any(len(snapshot.cut) > 1 and snapshot.concurrent for snapshot in snapshots)
    return kept_if(tested, "no money moved while a snapshot was taken")


def _transfer_and_cut(snapshot: Snapshot, transfer: Transfer) -> tuple[int, ...]:
    """Returns the positions of a transfer's two reports, and of the cut at its two nodes."""
    positions = {snapshot.cut[transfer.source], snapshot.cut[transfer.target]}
    positions |= {at for at in (transfer.debited_at, transfer.credited_at) if at is not None}
    return tuple(sorted(positions))


@safety("completeness")
def completeness(history: History) -> CheckResult:
    """TakeSnapshot returns one piece from every node, all of one snapshot, recorded after the call
    began."""
    for log in bank_logs(history):
        for result in log.results:
            if flaw := _why_incomplete(history, log, result):
                text = f"TakeSnapshot at node {result.node} returned {flaw}"
                return Finding(text, (result.call.at, result.at))
    return kept_if(any_returned(history), "no TakeSnapshot returned")


def any_returned(history: History) -> bool:
    return any(log.results for log in bank_logs(history))


def _why_incomplete(history: History, log: BankLog, result: SnapshotResult) -> str | None:
    """Says why a result's pieces are not those of one new snapshot, unless they are."""
    nodes, pieces = sorted(history.nodes), result.response.pieces
    counts = Counter(piece.node for piece in pieces)
    if missing := [node for node in nodes if node not in counts]:
        return f"no piece of {name_nodes(missing)}"
    for node, count in counts.items():
        if node not in nodes:
            return f"a piece of node {node}, which does not exist"
        if count > 1:
            return f"{count} pieces of node {node}"
    id, *other_ids = sorted({SnapshotId.of(piece) for piece in pieces})
    if other_ids:
        return f"pieces of both {id} and {other_ids[0]}"
    cut = log.snapshots[id].cut if id in log.snapshots else {}
    if silent := [node for node in nodes if cut.get(node, log.end) > result.at]:
        return f"{id}, for which {name_nodes(silent)} had not reported Recorded"
    if early := [node for node in nodes if cut[node] < result.call.at]:
        return f"{id}, which {name_nodes(early)} had recorded before the call"
    return None


class _CompleteResult(NamedTuple):
    log: BankLog
    result: SnapshotResult
    snapshot: Snapshot


@per_history
def _complete_results(history: History) -> list[_CompleteResult]:
    """Returns the results that `completeness` accepts. Only these are judged further."""
    return [
        _CompleteResult(log, result, log.snapshots[snapshot_id(result)])
        for log in bank_logs(history)
        for result in log.results
        if not _why_incomplete(history, log, result)
    ]


@safety("channel-state")
def channel_state(history: History) -> CheckResult:
    """The money in flight is exactly that which was Sent before the cut and not Received before
    it."""
    for log, result, snapshot in _complete_results(history):
        unlisted = {each.id: each for each in snapshot.crossing() if snapshot.sent_before(each)}
        for piece in result.response.pieces:
            lists = f"in {snapshot.id}, node {piece.node} lists"
            for money in piece.in_flight:
                if money.id in log.older_money:
                    continue
                transfer = log.transfers.get(money.id)
                if not transfer or (transfer.target, transfer.amount) != (piece.node, money.amount):
                    listed = f"{lists} Money{{id: {money.id}, amount: {money.amount}}}"
                    return Finding(f"{listed}, which nobody sent to it", (result.at,))
                if not unlisted.pop(money.id, None):
                    text = (
                        f"{lists} {transfer} as in flight{_why_not_in_flight(snapshot, transfer)}"
                    )
                    return Finding(text, _transfer_and_cut(snapshot, transfer))
        if missed := next(iter(unlisted.values()), None):
            return Finding(
                f"{snapshot.id} misses {missed}, which was in flight: node {missed.source} sent it "
                f"before it recorded, and node {missed.target} had not received it when it "
                "recorded",
                _transfer_and_cut(snapshot, missed),
            )
    return kept_if(_complete_results(history), "no whole snapshot was returned")


def _why_not_in_flight(snapshot: Snapshot, transfer: Transfer) -> str:
    if not snapshot.sent_before(transfer):
        return f", but node {transfer.source} had not sent it when it recorded"
    if snapshot.received_before(transfer):
        return ", but had received it before it recorded"
    return " twice"


@safety("conservation")
def conservation(history: History) -> CheckResult:
    """Each piece has its node's balance at the cut, and a snapshot holds all the bank's money."""
    results = [each for each in _complete_results(history) if not each.log.restores]
    return _wrong_sum(history, results) if results else NotJudged("no whole snapshot was returned")


@safety("recovery")
def recovery(history: History) -> CheckResult:
    """The same holds after a restart from a snapshot: no money is lost or made."""
    if results := [each for each in _complete_results(history) if each.log.restores]:
        return _wrong_sum(history, results)
    return NotJudged("no snapshot was taken after a Restore")


def _wrong_sum(history: History, results: list[_CompleteResult]) -> Finding | None:
    """Finds the first snapshot with a wrong total or a wrong balance."""
    bank_total = history.params["balance"] * len(history.nodes)
    gains: dict[int, int] = {}  # What each node had gained before a load, by its first snapshot.
    for log, result, snapshot in results:
        flaws, positions = [], {result.at}
        if (total := sum(map(money_in, result.response.pieces))) != bank_total:
            flaws.append(f"holds {total:,} in all, but the bank has {bank_total:,}")
        # The amounts of money from before a load are not known, and so nor are the balances.
        checkable = () if log.older_money else result.response.pieces
        for piece in checkable:
            node, balance = piece.node, snapshot.balances[piece.node]
            if not (history.has_all_calls or log.restores):
                balance += gains.setdefault(node, piece.balance - balance)
            if piece.balance != balance:
                flaws.append(
                    f"gives node {node} a balance of {piece.balance:,}, but it had {balance:,} "
                    f"when it recorded, going by {_opening_balance(history, log, node)} and its "
                    "Sent and Received"
                )
                positions.add(snapshot.cut[node])
                if node in log.restores:
                    positions.add(log.restores[node].at)
                break
        if flaws:
            when = "after the restart, " if log.restores else ""
            return Finding(f"{when}{snapshot.id} {'. It '.join(flaws)}", tuple(sorted(positions)))
    return None


def _opening_balance(history: History, log: BankLog, node: int) -> str:
    """Says in words from what a node's true balance is counted."""
    if node in log.restores:
        piece = log.restores[node].request.piece
        in_flight = money_in(piece) - piece.balance
        return f"the balance of {piece.balance:,} and the {in_flight:,} in flight from Restore"
    if not history.has_all_calls:
        return "this load's first snapshot"
    return f"the {history.params['balance']:,} that it began with"


PROPERTIES = (
    integrity,
    transfers_never_stop,
    consistent_cut,
    completeness,
    channel_state,
    conservation,
    recovery,
)
