"""Reliable multicast by acknowledgements: the origin resends until every peer has answered."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from operator import attrgetter
from typing import Annotated, Literal

from partita.kit import (
    CheckResult,
    Duration,
    Field,
    Finding,
    History,
    NotJudged,
    Parameters,
    Scenario,
    Sent,
    Span,
    Varies,
    Word,
    formula_cost,
    kept_if,
    liveness,
    per_history,
)
from partita.kit.quiet import Quiet
from partita.kit.text import format_duration, plural, quoted
from partita.problems.multicast import lossy
from partita.problems.multicast.group import nothing_withheld
from partita.problems.multicast.problem import SEARCH, multicast_algorithm, per_multicast
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast.ack_multicast_pb2 import DESCRIPTOR, Ack, Data

_SOONEST_TIMER_S = 0.05
_QUEUED_S = 0.25
"""How long an Ack may wait at a node before a timer that ignores it is to blame."""
_UNEVEN_COPIES = 2
"""How many more copies one peer may get than another, since a round may be under way at the end."""
_BRIEF_PAUSE_S = 0.5
"""A pause up to this long lets only a few copies pile up."""
_LONGEST_QUEUE_S = 25.0
_NEEDLESS_FOR_S = 3.0
"""How long copies must go on after an Ack to show that it was ignored."""


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.1, le=lossy.LONGEST_TIMER_S)] = 0.5
    """How long to wait for an Ack before sending again. It is no bound on delay."""
    retransmit: Annotated[
        Literal["selective", "group", "never"], Word, Varies("selective", "group")
    ] = "selective"
    """`selective` sends again to the peers whose Ack is missing, `group` to all peers, and `never`
    to none."""


@dataclass(slots=True)
class _Exchange:
    """The copies of one message to one peer, and that peer's Acks."""

    origin: int
    peer: int
    text: str
    copies: list[Sent[Data]] = field(default_factory=list)
    copies_received: int = 0
    acks_sent: int = 0
    acked_at: int | None = None
    """The position at which the first Ack reached the origin."""
    acked_s: float = inf


@per_history
def _exchanges_by_message(history: History) -> list[list[_Exchange]]:
    """Returns a list for each message, with one exchange for each peer that it was sent to."""
    messages: defaultdict[tuple[int, int], dict[int, _Exchange]] = defaultdict(dict)
    for copy in history.sends_to_peers(Data):
        by_peer = messages[copy.node, copy.message.number]
        if copy.to not in by_peer:
            by_peer[copy.to] = _Exchange(copy.node, copy.to, quoted(copy.message.text))
        by_peer[copy.to].copies.append(copy)
    for data in lossy.deliveries_from_peers(history, Data):
        if exchange := messages[data.sender, data.message.number].get(data.node):
            exchange.copies_received += 1
    for ack in history.sends_to_peers(Ack):
        if exchange := messages[ack.to, ack.message.number].get(ack.node):
            exchange.acks_sent += 1
    for arrival in reversed(lossy.deliveries_from_peers(history, Ack)):
        if exchange := messages[arrival.node, arrival.message.number].get(arrival.sender):
            exchange.acked_at, exchange.acked_s = arrival.at, arrival.time
    return [list(by_peer.values()) for by_peer in messages.values() if by_peer]


def _exchanges(history: History) -> Iterator[_Exchange]:
    return (each for exchanges in _exchanges_by_message(history) for each in exchanges)


@liveness("retransmission")
def retransmission(history: History) -> CheckResult:
    """With `selective`, a node stops sending a message to a peer that has acknowledged it. With
    `group`, it sends to every peer until all have."""
    whole_group = history.params["retransmit"] == "group"
    backlogs = _backlogs(history)
    quiet = Quiet(history, _SOONEST_TIMER_S) if history.of_program else None

    def may_have_queued(copy: Sent[Data]) -> bool:
        # A program's copies pile up in its own queue while its calls are slow or fail.
        if quiet and not quiet.between(copy.time - _QUEUED_S, copy.time):
            return True
        return any(since_s <= copy.time <= until_s for since_s, until_s in backlogs)

    for exchanges in _exchanges_by_message(history):
        if finding := _sent_after_ack(exchanges, may_have_queued, whole_group=whole_group):
            return finding
        steady = not backlogs and exchanges[0].origin in history.running
        if whole_group and steady and (finding := _sent_unevenly(exchanges)):
            return finding
    first_ack_s = min((each.acked_s for each in _exchanges(history)), default=inf)
    if first_ack_s == inf:
        return NotJudged("no Ack reached its origin")
    if any(
        since_s < first_ack_s + _NEEDLESS_FOR_S and history.events[-1].time < until_s
        for since_s, until_s in backlogs
    ):
        return NotJudged("after a long pause, Acks may have waited in a queue until the run ended")
    return None


def _backlogs(history: History) -> list[Span]:
    """Returns the times in and after long pauses, when an Ack may wait behind many copies."""
    spans, paused_s = [], dict[int, float]()
    for fault in history.faults("pause", "resume"):
        if fault.kind == "pause":
            paused_s[fault.node] = fault.time
            continue
        since_s = paused_s.pop(fault.node, -inf)
        if fault.time - since_s > _BRIEF_PAUSE_S:
            spans.append((since_s, fault.time + _LONGEST_QUEUE_S))
    return [*spans, *((since_s, inf) for since_s in paused_s.values())]


def _sent_after_ack(
    exchanges: list[_Exchange], excused: Callable[[Sent[Data]], bool], *, whole_group: bool
) -> Finding | None:
    """Finds copies of one message that go on after the Ack that should have ended them."""
    for exchange in exchanges:
        awaited = max(exchanges, key=attrgetter("acked_s")) if whole_group else exchange
        if (acked_at := awaited.acked_at) is None:
            continue
        needless = (copy for copy in exchange.copies if copy.at > acked_at and not excused(copy))
        if late := lossy.sustained_until(needless):
            whose = "every peer's Ack" if whole_group else "that node's Ack"
            since = format_duration(round(late.time - awaited.acked_s, 1))
            return Finding(
                f"node {exchange.origin} was still sending {exchange.text} to node "
                f"{exchange.peer}, {since} after it had {whose}",
                (acked_at, late.at),
            )
    return None


def _sent_unevenly(exchanges: list[_Exchange]) -> Finding | None:
    """Finds a peer that got clearly more copies of one message than another."""
    by_copies = sorted(exchanges, key=lambda each: len(each.copies))
    fewest, most = by_copies[0], by_copies[-1]
    if len(most.copies) - len(fewest.copies) <= _UNEVEN_COPIES:
        return None
    return Finding(
        f"node {most.origin} sent {most.text} {plural(len(most.copies), 'time')} to node "
        f"{most.peer} and {plural(len(fewest.copies), 'time')} to node {fewest.peer}, but with "
        "retransmit: group each retransmission goes to every peer",
        (fewest.copies[-1].at, most.copies[-1].at),
    )


@liveness("quiescence", needs=(nothing_withheld,))
def quiescence(history: History) -> CheckResult:
    """Once links stop losing messages, every message is acknowledged, so retransmission ends."""
    for each in _exchanges(history):
        waits = each.acked_at is None and each.origin in history.running
        if waits and lossy.is_near_end(history, each.copies[-1]):
            return Finding(
                f"node {each.origin} was still sending {each.text} to node {each.peer} when the "
                f"run ended, for want of an Ack. Node {each.peer} had received it "
                f"{plural(each.copies_received, 'time')} and sent {plural(each.acks_sent, 'Ack')} "
                "with its number",
                (each.copies[-1].at,),
            )
    return kept_if(_exchanges_by_message(history), "no Data was sent")


def _unless_timer_ticked(history: History, too_costly: Finding) -> CheckResult:
    """One ticker for all messages may tick just after a send, and then costs more by chance."""
    if any(
        each.acks_sent >= each.copies_received
        and _SOONEST_TIMER_S <= copy.time < each.acked_s + _QUEUED_S
        for each in _exchanges(history)
        for copy in each.copies[1:]
    ):
        return NotJudged("a timer ticked between a Data and its Ack")
    return too_costly


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["retransmit"] == "never":
        yield "one-shot sending"


_FORMULA = per_multicast("2(N−1)", lambda n: {"Data": n - 1, "Ack": n - 1})
_COST = formula_cost(_FORMULA, only_when_calm=True).on_finding(_unless_timer_ticked)

ALGORITHM = multicast_algorithm(
    __file__,
    title="Reliable multicast by acknowledgements",
    problem=lossy.LOSSY_MULTICAST,
    proto=DESCRIPTOR,
    model=replace(lossy.LOSSY_MODEL, breaches=_breaches),
    formula=_FORMULA,
    properties=(integrity, validity, quiescence, retransmission, _COST),
    params=Params,
    search=replace(SEARCH, runs={"calm": 100, "reordered": 300, "stalled": 80, "lossy": 600}),
)
