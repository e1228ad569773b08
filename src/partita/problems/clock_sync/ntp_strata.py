"""NTP's tree: whom each node follows, and at what stratum."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    Scenario,
    in_loads_too,
    parse,
)
from partita.kit.text import plural
from partita.kit.topology import hops
from partita.kit.trace import Inject, Lift
from partita.problems.clock_sync.calls import Exchange, Round, calls_of
from partita.v1.clock_sync.ntp_pb2 import Answer

UNSYNCHRONISED = 16
_PATIENCE = 2
"""For how many of its own rounds a node may go on following a silent server."""


def answer_of(exchange: Exchange) -> Answer:
    return parse(Answer, exchange.answer.data if exchange.answer else b"")


def is_usable(exchange: Exchange) -> bool:
    return answer_of(exchange).stratum + 1 < UNSYNCHRONISED


def in_order(history: History) -> Iterator[tuple[int, Round | Exchange | Inject]]:
    """Each round as it begins and as it ends, each Answer as it leaves, and each restart."""
    calls = calls_of(history)
    steps: list[tuple[int, Round | Exchange | Inject]] = [
        *((at, sync) for sync in calls.rounds for at in (sync.began_at, sync.at)),
        *((exchange.answer_at, exchange) for exchange in calls.exchanges),
        *(pair for pair in history.all(Inject) if pair[1].fault.kind == "restart"),
    ]
    return iter(sorted(steps, key=lambda step: step[0]))


def _wrong_stratum(history: History) -> CheckResult:
    source, machines = history.scenario.nodes[0], calls_of(history).machines
    own: dict[int, int] = {}
    busy_at: defaultdict[int, int] = defaultdict(int)
    told: defaultdict[int, list[Round]] = defaultdict(list)
    for at, step in in_order(history):
        if isinstance(step, Inject):
            own.pop(step.fault.node or 0, None)
        elif isinstance(step, Exchange):
            node, said = step.poll.to, min(answer_of(step).stratum, UNSYNCHRONISED)
            right = 1 if node == source else own.get(node, UNSYNCHRONISED)
            known = history.has_all_calls or node == source or node in own
            if known and said != right and busy_at[node] < step.poll_at:
                why = "its last Sync gave" if node in own else "before its first Sync it has"
                why = "the source has" if node == source else why
                return Finding(
                    f"node {node} answered with stratum {said}, but {why} {right}", (at,)
                )
        elif at == step.began_at:
            busy_at[step.node] = max(busy_at[step.node], step.at)
        elif step.result is not None and step.node != source:
            own[step.node] = min(step.result.stratum, UNSYNCHRONISED)
            told[step.node] = [step, *told[step.node][:_PATIENCE]]
            unasked = {
                peer: 1 if peer == source else own.get(peer, UNSYNCHRONISED)
                for peer in history.scenario.peers[step.node]
                if peer not in step.polled
                and busy_at[peer] < step.began_at
                and machines.ran(peer, step.began_at, at)
            }
            server, stratum = step.result.server, own[step.node]
            complete = history.has_all_calls or len(told[step.node]) > _PATIENCE
            finding = _wrong_result(told[step.node], server, stratum, complete=complete)
            if finding := finding or _passed_over(step, server, stratum, unasked):
                return finding
    return None if told else NotJudged("no Sync returned")


def _passed_over(sync: Round, server: int, stratum: int, unasked: dict[int, int]) -> Finding | None:
    """`unasked` has the strata of the live neighbours that got no Poll."""
    if server and server not in sync.round_trips:
        return None  # It bears with a silent server.
    heard = {peer: sync.heard[peer] for peer in sync.round_trips.keys() & sync.heard.keys()}
    strata = unasked | {peer: answer_of(exchange).stratum for peer, exchange in heard.items()}
    lowest, peer = min(((its, peer) for peer, its in strata.items()), default=(UNSYNCHRONISED, 0))
    if lowest + 1 >= stratum:
        return None
    whom = f"node {server}, of stratum {stratum - 1}" if server else "no server"
    said = f"node {sync.node} follows {whom}"
    if peer in unasked:
        return Finding(f"{said}, and sent no Poll to node {peer}, of stratum {lowest}", (sync.at,))
    return Finding(
        f"{said}, though node {peer} answered in that Sync with stratum {lowest}",
        (heard[peer].answer_at, sync.at),
    )


def _wrong_result(
    latest_first: list[Round], server: int, stratum: int, *, complete: bool
) -> Finding | None:
    """Unless the Syncs are `complete`, the server may have answered in one before the load."""
    node, at = latest_first[0].node, latest_first[0].at
    if not server:
        message = f"node {node} follows no server, so its stratum is 16, not {stratum}"
        return Finding(message, (at,)) if stratum != UNSYNCHRONISED else None
    heard = (s.heard[server] for s in latest_first if server in s.round_trips and server in s.heard)
    if not (exchange := next(heard, None)):
        if not complete:
            return None
        return Finding(
            f"node {node} follows node {server}, but gave no round trip to it in its last "
            f"{plural(len(latest_first), 'Sync')}",
            (at,),
        )
    above = answer_of(exchange).stratum
    if above + 1 >= UNSYNCHRONISED:
        message = f"node {node} follows node {server}, whose stratum {above} makes it no server"
    elif stratum != above + 1:
        message = f"node {node} has stratum {stratum}, but its server, node {server}, has {above}"
    else:
        return None
    return Finding(message, (exchange.answer_at, at))


def _depths(scenario: Scenario, up: Collection[int]) -> dict[int, int]:
    """For each node that true time can reach, how many links that takes."""
    if (source := scenario.nodes[0]) not in up:
        return {}
    peers = {node: tuple(peer for peer in scenario.peers[node] if peer in up) for node in up}
    return {
        node: depth for node, depth in hops(peers, source).items() if depth + 1 < UNSYNCHRONISED
    }


def rounds_to_recover(scenario: Scenario, up: Collection[int]) -> int:
    return max(_depths(scenario, up).values(), default=0) + _PATIENCE


def _adrift(history: History) -> CheckResult:
    scenario, up = history.scenario, set(history.running)
    source, depths = scenario.nodes[0], _depths(scenario, up)
    since_at = max((at for at, _ in history.merged(Inject, Lift)), default=-1)
    last: dict[int, tuple[int, int]] = {}
    rounds, waiting = 0, up - {source}
    for sync in calls_of(history).rounds:
        if sync.excused and sync.at > since_at:
            rounds, waiting, since_at = 0, up - {source}, sync.at
        elif sync.result is not None and sync.began_at > since_at:
            last[sync.node] = sync.result.server, sync.at
            waiting.discard(sync.node)
            if not waiting:
                rounds, waiting, since_at = rounds + 1, up - {source}, sync.at
    if rounds < (needed := rounds_to_recover(scenario, up)):
        return NotJudged(
            f"fewer than {plural(needed, 'round')} followed the last fault or the start"
        )
    if len(depths) < 2:
        return NotJudged("no live node had a way to the source")
    followers: dict[int, tuple[int, ...]] = dict.fromkeys(up, ())
    for node, (server, _) in last.items():
        if node in up and server in up:
            followers[server] += (node,)
    if not (lost := depths.keys() - hops(followers, source).keys()):
        return None
    chain = [node := min(lost, key=lambda node: (depths[node], node))]
    while (server := last.get(chain[-1], (0, 0))[0]) and server not in chain:
        chain.append(server)
    path = " → ".join(map(str, [*chain, server or "nobody"]))
    return Finding(
        f"live nodes link node {node} to the source, but after {plural(rounds, 'round')} "
        f"without a new fault, its chain of servers is {path}",
        tuple(last[each][1] for each in chain if each in last),
    )


STRATUM = Property(
    "stratum",
    "A node follows a neighbour of the lowest stratum that answers, or for a while a server that "
    "has fallen silent. Its stratum is that server's plus 1, and its Answers give that stratum.",
    _wrong_stratum,
)
SYNCHRONISED = in_loads_too(
    Property(
        "synchronised",
        "In the end, if live nodes link a node to the source, then so does its chain of servers.",
        _adrift,
        at_end=True,
    )
)
