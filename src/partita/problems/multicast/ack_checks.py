"""When a message is sent again, and to whom: the properties of `ack-multicast` alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, Property, Span, parse, per_history
from partita.kit.quiet import Quiet
from partita.kit.text import format_duration, plural
from partita.kit.trace import Inject
from partita.problems.multicast.ledger import quoted
from partita.problems.multicast.lossy import Sent, arrivals_of, goes_on, habit, sends_of
from partita.problems.multicast.withheld import nothing_withheld
from partita.v1.multicast.ack_multicast_pb2 import Ack, Data

_SOONEST_TIMER_S = 0.05
_QUEUED_S = 0.25
"""How long an Ack may wait at a node before a timer that ignores it is to blame."""
_UNEVEN_COPIES = 2
_BRIEF_PAUSE_S = 0.5
"""A pause up to this long lets only a few copies pile up."""
_LONGEST_QUEUE_S = 25.0
_NEEDLESS_FOR_S = 3.0
"""How long copies must go on after an Ack to show that it was ignored."""


@dataclass(slots=True)
class Exchange:
    """One message on its way to one peer."""

    origin: int
    peer: int
    text: str
    copies: list[Sent] = field(default_factory=list)
    received: int = 0
    answered: int = 0
    acked_at: int | None = None
    """The position at which its first Ack reached the origin."""
    acked_s: float = inf


def _read(history: History) -> list[list[Exchange]]:
    """For each message, its exchanges."""
    messages: defaultdict[tuple[int, int], dict[int, Exchange]] = defaultdict(dict)
    for position, send in sends_of(history, "Data"):
        data = parse(Data, send.data)
        peers = messages[send.node, data.number]
        if send.to not in peers:
            peers[send.to] = Exchange(send.node, send.to, quoted(data.text))
        peers[send.to].copies.append((position, send))
    for _, _, send in arrivals_of(history, "Data"):
        if each := messages[send.node, parse(Data, send.data).number].get(send.to):
            each.received += 1
    for _, send in sends_of(history, "Ack"):
        if each := messages[send.to, parse(Ack, send.data).number].get(send.node):
            each.answered += 1
    for position, time_s, send in reversed(arrivals_of(history, "Ack")):
        if each := messages[send.to, parse(Ack, send.data).number].get(send.node):
            each.acked_at, each.acked_s = position, time_s
    return [list(peers.values()) for peers in messages.values() if peers]


_messages = per_history(_read)


def _exchanges(history: History) -> Iterator[Exchange]:
    return (each for message in _messages(history) for each in message)


def _backlogs(history: History) -> list[Span]:
    """The times during and after a long pause, when an Ack may wait behind thousands of copies."""
    spans, paused_s = [], dict[int | None, float]()
    for _, inject in history.all(Inject):
        if inject.fault.kind == "pause":
            paused_s[inject.fault.node] = inject.time
        elif inject.fault.kind == "resume":
            since_s = paused_s.pop(inject.fault.node, -inf)
            if inject.time - since_s > _BRIEF_PAUSE_S:
                spans.append((since_s, inject.time + _LONGEST_QUEUE_S))
    return [*spans, *((since_s, inf) for since_s in paused_s.values())]


def _outside(copies: Iterable[Sent], spans: list[Span]) -> Iterator[Sent]:
    return (copy for copy in copies if not any(a <= copy[1].time <= b for a, b in spans))


def _needless(
    message: list[Exchange], backlogs: list[Span], quiet: Quiet | None, *, whole_group: bool
) -> Finding | None:
    for each in message:
        last = max(message, key=lambda other: other.acked_s) if whole_group else each
        if last.acked_at is None:
            continue
        after_ack = (copy for copy in each.copies if copy[0] > last.acked_at)
        if quiet:  # A program's copies pile up in its own queue while its calls are slow or fail.
            after_ack = (c for c in after_ack if quiet.between(c[1].time - _QUEUED_S, c[1].time))
        if late := habit(_outside(after_ack, backlogs)):
            whose = "every peer's Ack" if whole_group else "that node's Ack"
            since = format_duration(round(late[-1][1].time - last.acked_s, 1))
            return Finding(
                f"node {each.origin} was still sending {each.text} to node {each.peer}, "
                f"{since} after it had {whose}",
                (last.acked_at, late[-1][0]),
            )
    return None


def _uneven(message: list[Exchange]) -> Finding | None:
    """A round may be under way at the end, so a small difference shows nothing."""
    fewest, *_, most = sorted(message * 2, key=lambda each: len(each.copies))
    if len(most.copies) - len(fewest.copies) <= _UNEVEN_COPIES:
        return None
    return Finding(
        f"node {most.origin} sent {most.text} {plural(len(most.copies), 'time')} to node "
        f"{most.peer} and {plural(len(fewest.copies), 'time')} to node {fewest.peer}, but with "
        "retransmit: group each retransmission goes to every peer",
        (fewest.copies[-1][0], most.copies[-1][0]),
    )


def _misdirected(history: History) -> CheckResult:
    backlogs, whole_group = _backlogs(history), history.scenario.params["retransmit"] == "group"
    quiet = Quiet(history, _SOONEST_TIMER_S) if history.of_program else None
    for message in _messages(history):
        if finding := _needless(message, backlogs, quiet, whole_group=whole_group):
            return finding
        steady = not backlogs and message[0].origin in history.running
        if whole_group and steady and (finding := _uneven(message)):
            return finding
    acked_s = min((each.acked_s for each in _exchanges(history)), default=inf)
    if acked_s == inf:
        return NotJudged("no Ack reached its origin")
    if any(
        since_s < acked_s + _NEEDLESS_FOR_S and history.events[-1].time < until_s
        for since_s, until_s in backlogs
    ):
        return NotJudged("after a long pause, Acks may have waited in a queue until the run ended")
    return None


RETRANSMISSION = Property(
    "retransmission",
    "With `selective`, a node stops sending a message to a peer that has acknowledged it. With "
    "`group`, it sends to every peer until all have.",
    _misdirected,
    at_end=True,
)


def _restless(history: History) -> CheckResult:
    for each in _exchanges(history):
        position, last = each.copies[-1]
        waits = each.acked_at is None and each.origin in history.running
        if waits and goes_on(history, last):
            return Finding(
                f"node {each.origin} was still sending {each.text} to node {each.peer} when the "
                f"run ended, for want of an Ack. Node {each.peer} had received it "
                f"{plural(each.received, 'time')} and sent {plural(each.answered, 'Ack')} with its "
                "number",
                (position,),
            )
    return None if _messages(history) else NotJudged("no Data was sent")


QUIESCENCE = Property(
    "quiescence",
    "Once links stop losing messages, every message is acknowledged, so retransmission ends.",
    _restless,
    at_end=True,
    needs=(nothing_withheld,),
)


def _ack_was_awaited(history: History) -> bool:
    """A timer found an Ack missing that was only under way, or waiting in a queue."""
    return any(
        each.answered >= each.received and _SOONEST_TIMER_S <= copy.time < each.acked_s + _QUEUED_S
        for each in _exchanges(history)
        for _, copy in each.copies[1:]
    )


def sparing_timers(cost: Property) -> Property:
    """One ticker for all messages may tick just after a send, and then costs more by chance."""

    def check(history: History) -> CheckResult:
        ruling = cost.check(history)
        if isinstance(ruling, Finding) and _ack_was_awaited(history):
            return NotJudged("a timer ticked between a Data and its Ack")
        return ruling

    return replace(cost, check=check)
