"""Checks NTP's tree: whom each node follows, and at what stratum."""

from collections import defaultdict
from collections.abc import Collection

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Scenario,
    in_loads_too,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import plural
from partita.kit.topology import hops
from partita.kit.trace import Inject, Lift
from partita.problems.clock_sync.ntp_steps import (
    UNSYNCHRONISED,
    AnswerSent,
    SyncBegan,
    SyncReturned,
    answer_of,
    steps,
)
from partita.problems.clock_sync.sync_log import Exchange, Sync, sync_log

_SILENT_ROUNDS = 2
"""For how many of its own rounds a node may go on following a silent server."""


@safety("stratum")
def stratum_rule(history: History) -> CheckResult:
    """A node follows a neighbour of the lowest stratum that answers, or for a while a server that
    has fallen silent. Its stratum is that server's plus 1, and its Answers give that stratum."""
    return _StratumCheck(history).run()


class _StratumCheck:
    """Follows each node's stratum through a run."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._source = history.nodes[0]
        self._strata: dict[int, int] = {}
        """What each node's last Sync gave, since its boot."""
        self._syncing_until_at: defaultdict[int, int] = defaultdict(int)
        self._recent: defaultdict[int, list[Sync]] = defaultdict(list)
        """Each node's last few Syncs that returned, the latest first."""

    def run(self) -> CheckResult:
        for step in steps(self._history):
            finding = None
            match step:
                case Injected():
                    self._strata.pop(step.node, None)
                case AnswerSent():
                    finding = self._check_answer(step.exchange)
                case SyncBegan(sync=sync):
                    until_at = max(self._syncing_until_at[sync.node], sync.ended_at)
                    self._syncing_until_at[sync.node] = until_at
                case SyncReturned() if step.sync.node != self._source:
                    stratum = min(step.result.stratum, UNSYNCHRONISED)
                    finding = self._check_result(step.sync, step.result.server, stratum)
            if finding:
                return finding
        return kept_if(self._recent, "no Sync returned")

    def _stratum_of(self, node: int) -> int:
        return 1 if node == self._source else self._strata.get(node, UNSYNCHRONISED)

    def _check_answer(self, exchange: Exchange) -> Finding | None:
        node, said = exchange.peer, min(answer_of(exchange).stratum, UNSYNCHRONISED)
        if said == self._stratum_of(node) or self._syncing_until_at[node] >= exchange.poll_at:
            return None
        if node == self._source:
            why = "the source has"
        elif node in self._strata:
            why = "its last Sync gave"
        elif self._history.has_all_calls:
            why = "before its first Sync it has"
        else:
            return None  # It may have its stratum from before the load.
        text = f"node {node} answered with stratum {said}, but {why} {self._stratum_of(node)}"
        return Finding(text, (exchange.answer_at,))

    def _check_result(self, sync: Sync, server: int, stratum: int) -> Finding | None:
        self._strata[sync.node] = stratum
        recent = self._recent[sync.node] = [sync, *self._recent[sync.node][:_SILENT_ROUNDS]]
        complete = self._history.has_all_calls or len(recent) > _SILENT_ROUNDS
        if finding := _wrong_stratum(recent, server, stratum, complete=complete):
            return finding
        clocks = sync_log(self._history).clocks
        unpolled = {
            peer: self._stratum_of(peer)
            for peer in self._history.scenario.peers[sync.node]
            if peer not in sync.polled
            and self._syncing_until_at[peer] < sync.began_at
            and clocks.was_running(peer, sync.began_at, sync.ended_at)
        }
        return _better_server_ignored(sync, server, stratum, unpolled)


def _wrong_stratum(
    recent: list[Sync], server: int, stratum: int, *, complete: bool
) -> Finding | None:
    """Finds a stratum that does not follow from the server's last Answer in the `recent` Syncs.

    Unless those are `complete`, the server may have answered in a Sync before the load.
    """
    node, at = recent[0].node, recent[0].ended_at
    if not server:
        text = f"node {node} follows no server, so its stratum is 16, not {stratum}"
        return Finding(text, (at,)) if stratum != UNSYNCHRONISED else None
    answered = (s.answered[server] for s in recent if server in s.round_trips.keys() & s.answered)
    if not (exchange := next(answered, None)):
        if not complete:
            return None
        return Finding(
            f"node {node} follows node {server}, but gave no round trip to it in its last "
            f"{plural(len(recent), 'Sync')}",
            (at,),
        )
    above = answer_of(exchange).stratum
    if above + 1 >= UNSYNCHRONISED:
        text = f"node {node} follows node {server}, whose stratum {above} makes it no server"
    elif stratum != above + 1:
        text = f"node {node} has stratum {stratum}, but its server, node {server}, has {above}"
    else:
        return None
    return Finding(text, (exchange.answer_at, at))


def _better_server_ignored(
    sync: Sync, server: int, stratum: int, unpolled: dict[int, int]
) -> Finding | None:
    """Finds a neighbour of a lower stratum than the server's.

    `unpolled` has the strata of the live neighbours that got no Poll.
    """
    if server and server not in sync.round_trips:
        return None  # It may stay with a silent server for a while.
    used = {peer: each for peer, each in sync.answered.items() if peer in sync.round_trips}
    strata = unpolled | {peer: answer_of(exchange).stratum for peer, exchange in used.items()}
    lowest, peer = min(((its, peer) for peer, its in strata.items()), default=(UNSYNCHRONISED, 0))
    if lowest + 1 >= stratum:
        return None
    whom = f"node {server}, of stratum {stratum - 1}" if server else "no server"
    follows = f"node {sync.node} follows {whom}"
    if peer in unpolled:
        text = f"{follows}, and sent no Poll to node {peer}, of stratum {lowest}"
        return Finding(text, (sync.ended_at,))
    return Finding(
        f"{follows}, though node {peer} answered in that Sync with stratum {lowest}",
        (used[peer].answer_at, sync.ended_at),
    )


def _depths(scenario: Scenario, up: Collection[int]) -> dict[int, int]:
    """Returns, for each node that true time can reach, how many links that takes."""
    if (source := scenario.nodes[0]) not in up:
        return {}
    peers = {node: tuple(peer for peer in scenario.peers[node] if peer in up) for node in up}
    return {
        node: depth for node, depth in hops(peers, source).items() if depth + 1 < UNSYNCHRONISED
    }


def rounds_to_recover(scenario: Scenario, up: Collection[int]) -> int:
    """Returns how many rounds the nodes that are up may need to build their tree anew."""
    return max(_depths(scenario, up).values(), default=0) + _SILENT_ROUNDS


@in_loads_too
@liveness("synchronised")
def synchronised(history: History) -> CheckResult:
    """In the end, if live nodes link a node to the source, then so does its chain of servers."""
    source, up = history.nodes[0], set(history.running)
    rounds, last_syncs = _rounds_since_last_fault(history)
    if rounds < (needed := rounds_to_recover(history.scenario, up)):
        return NotJudged(
            f"fewer than {plural(needed, 'round')} followed the last fault or the start"
        )
    if len(depths := _depths(history.scenario, up)) < 2:
        return NotJudged("no live node had a way to the source")
    servers = {node: sync.result.server for node, sync in last_syncs.items() if sync.result}
    followers: dict[int, tuple[int, ...]] = dict.fromkeys(up, ())
    for node, server in servers.items():
        if node in up and server in up:
            followers[server] += (node,)
    if not (lost := depths.keys() - hops(followers, source).keys()):
        return None
    chain = [min(lost, key=lambda node: (depths[node], node))]
    while (server := servers.get(chain[-1], 0)) and server not in chain:
        chain.append(server)
    path = " → ".join(map(str, [*chain, server or "nobody"]))
    return Finding(
        f"live nodes link node {chain[0]} to the source, but after {plural(rounds, 'round')} "
        f"without a new fault, its chain of servers is {path}",
        tuple(last_syncs[node].ended_at for node in chain if node in last_syncs),
    )


def _rounds_since_last_fault(history: History) -> tuple[int, dict[int, Sync]]:
    """Counts the rounds in which every live server made a Sync, and returns each one's last.

    A Sync that a busy machine disturbed counts as a fault.
    """
    servers = set(history.running) - {history.nodes[0]}
    since_at = max((at for at, _ in history.merged(Inject, Lift)), default=-1)
    rounds, synced = 0, set[int]()
    last_syncs: dict[int, Sync] = {}
    for sync in sync_log(history).syncs:
        if sync.excused and sync.ended_at > since_at:
            rounds = 0
        elif sync.result is not None and sync.began_at > since_at:
            last_syncs[sync.node] = sync
            synced.add(sync.node)
            if not servers <= synced:
                continue
            rounds += 1
        else:
            continue
        synced.clear()
        since_at = sync.ended_at
    return rounds, last_syncs
