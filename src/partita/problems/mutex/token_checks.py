"""What a token ring promises beyond mutual exclusion."""

from collections import Counter, defaultdict
from dataclasses import replace

from partita.kit import CheckResult, Finding, Formula, History, NotJudged, Property
from partita.kit.text import name_nodes, plural, tally
from partita.kit.trace import Deliver, Inject, Invoke, Return, Send
from partita.problems.mutex import checks
from partita.problems.mutex.tokens import Move, moves, passes, starter_of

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


def _two_tokens(history: History) -> CheckResult:
    last: Move | None = None
    for move in moves(history):
        if last and last.state != "lost" and move.token != last.token:
            deed = _ORIGINS[move.origin or "copy"]
            return Finding(
                f"there are two tokens: node {move.node} {deed}, while a token was still "
                f"{_whereabouts(last)}",
                (last.position, move.position),
            )
        last = move
    return None if last else NotJudged("no node used a token")


def _stuck(history: History) -> CheckResult:
    finding = checks.LIVENESS.check(history)
    if not isinstance(finding, Finding):
        return finding
    trail = list(moves(history))
    if not trail:
        return replace(finding, message=f"{finding.message}. No node ever used a token")
    last = trail[-1]
    since_s = history.events[last.position].time
    if last.state == "lost" and last.node not in history.running:
        how = "was sent to the crashed" if last.sender else "was lost in the crash of"
        fate = f"The token {how} node {last.node} at {since_s:.3f}s, and none was seen again"
    elif history.is_late(history.events[last.position], _visit_s(history)):
        return replace(finding, message=f"{finding.message}. The token was still going round")
    else:
        fate = f"The token had not moved since {since_s:.3f}s, and was last seen at node "
        fate += str(last.sender if last.state == "lost" else last.node)
    return Finding(f"{finding.message}. {fate}", (*finding.events, last.position))


def _visit_s(history: History) -> float:
    return float(history.scenario.params["hold"] + 2 * history.scenario.params["timeout"])


def _fit_network(history: History) -> str | None:
    """A need: until a fault comes, links are as the model has them."""
    network = history.scenario.network
    in_time = 2 * network.delay[1] < history.scenario.params["timeout"]
    if network.reorder or network.duplicate or (network.loss and not network.direct) or not in_time:
        return "links lose, repeat, reorder or hold up messages"
    return None


def _unfair(history: History) -> CheckResult:
    """Judges the run up to its first fault. A wrong clock is none: timers ignore it."""
    faults = (at for at, inject in history.all(Inject) if not inject.fault.clock)
    if (fault_at := next(faults, None)) is not None:
        history = History(history.scenario, history.events[:fault_at])
    if isinstance(_two_tokens(history), Finding):
        return NotJudged("there were two tokens")
    if finding := _second_entry(history) or _short_lap(history):
        return finding
    if len(passes(history)) < len(history.scenario.nodes):
        return NotJudged("the token made no lap before the first fault")
    return None


def _second_entry(history: History) -> Finding | None:
    entered: dict[int, int] = {}
    for position, event in history.merged(Send, Return):
        if isinstance(event, Send) and event.type == "Token" and event.to != event.node:
            entered.pop(event.node, None)
        elif isinstance(event, Return) and event.rpc == "Acquire":
            if event.node in entered and len(history.scenario.nodes) > 1:
                message = f"node {event.node} entered twice without passing the token on in between"
                return Finding(message, (entered[event.node], position))
            entered[event.node] = position
    return None


def _short_lap(history: History) -> Finding | None:
    nodes, route = history.scenario.nodes, passes(history)
    left: dict[int, int] = {}
    for index, (position, send) in enumerate(route):
        left[send.node] = index
        if send.to in left and index - left[send.to] + 1 < len(nodes):
            lap = route[left[send.to] : index + 1]
            missed = sorted(set(nodes) - {each.node for _, each in lap})
            message = f"the token came back to node {send.to} without visiting {name_nodes(missed)}"
            return Finding(message, (lap[0][0], position))
    return None


def _endless_election(history: History) -> CheckResult:
    """A node may know an Election only on seeing it again, so a second lap is allowed."""
    gone = {event.fault.node for _, event in history.all(Inject) if event.fault.kind == "crash"}
    if history.scenario.network.duplicate:
        return NotJudged("links repeat messages")
    if not gone:
        return NotJudged("no node crashed")
    started, relayed = Counter[int](), defaultdict[tuple[int, int], list[int]](list)
    arriving = {deliver.message for _, deliver in history.all(Deliver)}
    for position, send in history.peer_sends:
        if (starter := starter_of(send)) == send.node:
            started[starter] += 1
        elif starter and starter in gone and send.message in arriving:
            (positions := relayed[send.node, starter]).append(position)
            if len(positions) > 2 * started[starter] > 0:
                return Finding(
                    f"node {starter} crashed, but its Election keeps going round: node {send.node} "
                    f"passed it on {len(positions)} times",
                    tuple(positions[-3:]),
                )
    return None if gone & started.keys() else NotJudged("no node that started an election crashed")


def _longest_stay_s(history: History) -> float:
    longest_s, since = 0.0, dict[int, float]()
    for _, event in history.merged(Return, Invoke):
        if isinstance(event, Return) and event.rpc == "Acquire":
            since[event.node] = event.time
        elif isinstance(event, Invoke) and event.rpc == "Release":
            longest_s = max(longest_s, event.time - since.pop(event.node, event.time))
    return longest_s


def _token_never_missed(history: History) -> str | None:
    """A need: no node has a reason to miss the token."""
    params = history.scenario.params
    margin_s = params["timeout"] / 4
    if history.all(Inject) or not history.faultless:
        return "there was a fault"
    if params["patience"] != 1:
        return "patience is below 1"
    if history.scenario.longest_delay_s > margin_s:
        return "messages were slow"
    if _longest_stay_s(history) > params["hold"] + margin_s:
        return "a client stayed inside for too long"
    return None


def _begins_with_election(history: History, first_pass: Send) -> bool:
    early_s = max(first_pass.time, history.scenario.params["timeout"])
    return any(send.type == "Election" and send.time <= early_s for _, send in history.peer_sends)


def _too_dear(history: History) -> CheckResult:
    nodes = len(history.scenario.nodes)
    route = passes(history)
    if route and _begins_with_election(history, route[0][1]):
        route = route[_FREE_LAPS * nodes :]
    if not route:
        return NotJudged("the token hardly moved")
    sends = [pair for pair in history.peer_sends if pair[0] >= route[0][0]]
    most = 2 * len(route) + nodes  # Acks of earlier passes may come late.
    if len(sends) <= most:
        return None
    elections = [position for position, send in sends if send.type == "Election"]
    hint = ". The token was never lost, so no Election was needed" if elections else ""
    return Finding(
        f"{plural(len(sends), 'message')} while the token made {plural(len(route), 'hop')}, but "
        f"the limit is {most:,}, at 2N per lap ({tally(sends)}){hint}",
        (elections[0] if elections else sends[most][0],),
    )


SINGLE_TOKEN = Property(
    "single-token",
    "No node sends a Token or lets its client in while a token is at, or on its way to, another.",
    _two_tokens,
)
LIVENESS = replace(checks.LIVENESS, check=_stuck)
TERMINATION = Property(
    "termination", "A dead starter's Election goes round at most twice.", _endless_election
)
FAIRNESS = Property(
    "fairness",
    "Until the first fault, each lap visits every node, and each visit allows one entry.",
    _unfair,
    needs=(_fit_network,),
)
MESSAGE_COST = Property(
    "message-cost",
    "With no faults, short delays and a `patience` of 1, a lap takes at most 2N messages.",
    _too_dear,
    at_end=True,
    needs=(_fit_network, _token_never_missed),
)
PER_LAP = Formula(
    "2N",
    "lap",
    lambda history: -(-len(passes(history)) // len(history.scenario.nodes)),
    lambda scenario: dict.fromkeys(("Token", "Ack"), len(scenario.nodes)),
    remark="a token that is not acknowledged costs N",
)
