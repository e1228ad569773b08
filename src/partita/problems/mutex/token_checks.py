"""The properties of a token ring, beyond mutual exclusion."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any

from partita.kit import CheckResult, Finding, Formula, History, NotJudged, Sent, liveness, safety
from partita.kit.text import name_nodes, plural, tally
from partita.kit.trace import Invoke, Return, Send
from partita.problems.mutex import checks
from partita.problems.mutex.tokens import Move, moves, starter_of
from partita.v1.mutex.token_ring_pb2 import Token

_ORIGINS = {
    "start": "used a token that it had never received",
    "election": "made a new token after its Election came back",
    "copy": "used the token again after passing it on",
}
_FREE_LAPS = 2
"""A solution may elect its first token, and those Elections may trail behind it."""


def _whereabouts(move: Move) -> str:
    if move.state == "sent":
        return f"on its way from node {move.sender} to node {move.node}"
    return f"at node {move.node}"


@safety("single-token")
def single_token(history: History) -> CheckResult:
    """No node sends a Token or lets its client in while a token is at, or on its way to,
    another."""
    last: Move | None = None
    for move in moves(history):
        if last and last.state != "lost" and move.token != last.token:
            how = _ORIGINS[move.origin or "copy"]
            return Finding(
                f"there are two tokens: node {move.node} {how}, while a token was still "
                f"{_whereabouts(last)}",
                (last.at, move.at),
            )
        last = move
    return None if last else NotJudged("no node used a token")


def _with_tokens_fate(history: History, finding: Finding) -> Finding:
    """Adds to a finding what became of the token."""
    if not moves(history):
        return replace(finding, message=f"{finding.message}. No node ever used a token")
    last = moves(history)[-1]
    event = history.events[last.at]
    if last.state == "lost" and last.node not in history.running:
        how = "was sent to the crashed" if last.sender else "was lost in the crash of"
        fate = f"The token {how} node {last.node} at {event.time:.3f}s, and none was seen again"
    elif history.is_late(event, longest_visit_s(history.params)):
        return replace(finding, message=f"{finding.message}. The token was still going round")
    else:
        seen_by = last.sender if last.state == "lost" else last.node
        fate = (
            f"The token had not moved since {event.time:.3f}s, and was last seen at node {seen_by}"
        )
    return Finding(f"{finding.message}. {fate}", (*finding.events, last.at))


LIVENESS = checks.LIVENESS.on_finding(_with_tokens_fate)


def longest_visit_s(params: Mapping[str, Any]) -> float:
    """Returns the most time that the token needs for one node: a pause, a stay and a pass."""
    return float(params["hold"] + 2 * params["timeout"])


def _links_as_in_model(history: History) -> str | None:
    """Needs links that, until a fault comes, are reliable, in order and quick."""
    network = history.scenario.network
    _, longest_delay_s = network.delay
    in_time = 2 * longest_delay_s < history.params["timeout"]
    if network.reorder or network.duplicate or (network.loss and not network.direct) or not in_time:
        return "links lose, repeat, reorder or hold up messages"
    return None


@safety("fairness", needs=(_links_as_in_model,))
def fairness(history: History) -> CheckResult:
    """Until the first fault, each lap visits every node, and each visit allows one entry.

    A wrong clock does not count as a fault, since timers ignore it.
    """
    if faults := [each for each in history.faults() if not each.fault.clock]:
        history = History(history.scenario, history.events[: faults[0].at])
    if isinstance(single_token.check(history), Finding):
        return NotJudged("there were two tokens")
    if finding := _second_entry(history) or _short_lap(history):
        return finding
    if len(history.sends_to_peers(Token)) < len(history.nodes):
        return NotJudged("the token made no lap before the first fault")
    return None


def _second_entry(history: History) -> Finding | None:
    """Finds a node that entered twice on one visit of the token."""
    entered: dict[int, int] = {}
    for at, event in history.merged(Send, Return):
        if isinstance(event, Send) and event.type == "Token" and event.to != event.node:
            entered.pop(event.node, None)
        elif isinstance(event, Return) and event.rpc == "Acquire":
            if event.node in entered and len(history.nodes) > 1:
                message = f"node {event.node} entered twice without passing the token on in between"
                return Finding(message, (entered[event.node], at))
            entered[event.node] = at
    return None


def _short_lap(history: History) -> Finding | None:
    """Finds a return of the token to a node before it had visited all others."""
    route = history.sends_to_peers(Token)
    last_left: dict[int, int] = {}
    for index, sent in enumerate(route):
        last_left[sent.node] = index
        if sent.to in last_left and index - last_left[sent.to] + 1 < len(history.nodes):
            lap = route[last_left[sent.to] : index + 1]
            missed = sorted(set(history.nodes) - {each.node for each in lap})
            message = f"the token came back to node {sent.to} without visiting {name_nodes(missed)}"
            return Finding(message, (lap[0].at, sent.at))
    return None


@safety("termination")
def termination(history: History) -> CheckResult:
    """A dead starter's Election goes round at most twice.

    A node may know an Election only on seeing it again, so a second lap is allowed.
    """
    crashed = {crash.node for crash in history.faults("crash")}
    if history.scenario.network.duplicate:
        return NotJudged("links repeat messages")
    if not crashed:
        return NotJudged("no node crashed")
    started = Counter[int]()
    relayed_at = defaultdict[tuple[int, int], list[int]](list)
    for at, send in history.peer_sends:
        starter = starter_of(send)
        if starter == send.node:
            started[starter] += 1
        elif starter and starter in crashed and send.message in history.delivered_at:
            relays = relayed_at[send.node, starter]
            relays.append(at)
            if started[starter] and len(relays) > 2 * started[starter]:
                return Finding(
                    f"node {starter} crashed, but its Election keeps going round: node {send.node} "
                    f"passed it on {len(relays)} times",
                    tuple(relays[-3:]),
                )
    if crashed.isdisjoint(started):
        return NotJudged("no node that started an election crashed")
    return None


def _longest_stay_s(history: History) -> float:
    """Returns the longest time for which a client held the lock."""
    longest_s = 0.0
    entered_s: dict[int, float] = {}
    for _, event in history.merged(Return, Invoke):
        if isinstance(event, Return) and event.rpc == "Acquire":
            entered_s[event.node] = event.time
        elif isinstance(event, Invoke) and event.rpc == "Release":
            longest_s = max(longest_s, event.time - entered_s.pop(event.node, event.time))
    return longest_s


def _token_never_missed(history: History) -> str | None:
    """Needs a run in which no node has a reason to miss the token."""
    params = history.params
    margin_s = params["timeout"] / 4
    if history.faults() or not history.faultless:
        return "there was a fault"
    if params["patience"] != 1:
        return "patience is below 1"
    if history.scenario.longest_delay_s > margin_s:
        return "messages were slow"
    if _longest_stay_s(history) > params["hold"] + margin_s:
        return "a client stayed inside for too long"
    return None


def _begins_with_election(history: History, first_pass: Sent[Token]) -> bool:
    early_s = max(first_pass.time, history.params["timeout"])
    return any(send.type == "Election" and send.time <= early_s for _, send in history.peer_sends)


@liveness("message-cost", needs=(_links_as_in_model, _token_never_missed))
def cost_per_lap(history: History) -> CheckResult:
    """With no faults, short delays and a `patience` of 1, a lap takes at most 2N messages."""
    nodes = len(history.nodes)
    route = history.sends_to_peers(Token)
    if route and _begins_with_election(history, route[0]):
        route = route[_FREE_LAPS * nodes :]
    if not route:
        return NotJudged("the token hardly moved")
    sends = [(at, send) for at, send in history.peer_sends if at >= route[0].at]
    most = 2 * len(route) + nodes  # Acks of earlier passes may come late.
    if len(sends) <= most:
        return None
    first_too_many, _ = sends[most]
    elections = [at for at, send in sends if send.type == "Election"]
    hint = ". The token was never lost, so no Election was needed" if elections else ""
    return Finding(
        f"{plural(len(sends), 'message')} while the token made {plural(len(route), 'hop')}, but "
        f"the limit is {most:,}, at 2N per lap ({tally(sends)}){hint}",
        (elections[0] if elections else first_too_many,),
    )


PER_LAP = Formula(
    "2N",
    "lap",
    lambda history: ceil(len(history.sends_to_peers(Token)) / len(history.nodes)),
    lambda scenario: dict.fromkeys(("Token", "Ack"), len(scenario.nodes)),
    remark="a token that is not acknowledged costs N",
)
