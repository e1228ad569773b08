"""Which messages are delivered: `integrity`, `validity` and `agreement`."""

from bisect import bisect_right
from collections import defaultdict

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    in_loads_too,
    unfinished_calls,
)
from partita.kit.text import name_nodes
from partita.kit.trace import Deliver
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.audience import Audience, AudienceOf
from partita.problems.multicast.ledger import Member, Multicast, ledger
from partita.problems.multicast.withheld import nothing_withheld


def _unfounded(history: History) -> CheckResult:
    book = ledger(history)
    if book.flaws:
        return book.flaws[0]
    inputs = defaultdict(list)
    for position, deliver in history.all(Deliver):
        inputs[deliver.node].append(position)
    for position, member, message in book.deliveries:
        own = inputs[member.node]
        unheard = bisect_right(own, message.at) == bisect_right(own, position)
        if unheard and member.node != message.sender.node:
            return Finding(
                f"node {member.node} delivered {message}, but nothing had reached it since the "
                f"client of node {message.sender.node} multicast that",
                (message.at, position),
            )
    return None if book.deliveries else NotJudged("no multicast was delivered")


INTEGRITY = Property(
    "integrity",
    "A node delivers only what a client has multicast, with the right origin, and at most once.",
    _unfounded,
)


def _live(history: History, audience: Audience) -> list[Member]:
    return [member for member in ledger(history).members if audience.is_live(member)]


def _lacking(live: list[Member], audience: Audience, message: Multicast) -> list[Member]:
    return [m for m in live if message not in m.delivered and audience.owes(m, message)]


def _missing(
    history: History, message: Multicast, lacking: list[Member], premise: str, at: int
) -> Finding:
    nodes = sorted(member.node for member in lacking)
    text = f"{premise}, but {name_nodes(nodes)} never delivered it"
    first = next((node for node in nodes if node != message.sender.node), None)
    if first is None:
        return Finding(f"{text}. A node delivers its own messages too", (at,))
    if history.scenario.own_protocol:
        return Finding(text, (at,))
    if (reached := arrivals(history).reached.get((first, message))) is not None:
        return Finding(f"{text}. It did reach node {first}", (at, reached))
    return Finding(f"{text}. No message with that text reached node {first}", (at,))


def validity(audience_of: AudienceOf) -> Property:
    def check(history: History) -> CheckResult:
        live = _live(history, audience := audience_of(history))
        messages = sorted((each for member in live for each in member.sent), key=lambda m: m.at)
        if not all(message.returned for message in messages):
            return unfinished_calls(history) or NotJudged("a call of Multicast was cut short")
        for message in messages:
            if lacking := _lacking(live, audience, message):
                premise = f"node {message.sender.node} multicast {message}"
                return _missing(history, message, lacking, premise, message.at)
        return None if messages else NotJudged("no node that stayed in the group had multicast")

    promise = Property(
        "validity",
        "If a node stays up, its calls of Multicast return, and every node that stays up delivers "
        "those messages.",
        check,
        at_end=True,
        needs=(nothing_withheld,),
    )
    return in_loads_too(promise)


def agreement(audience_of: AudienceOf) -> Property:
    def check(history: History) -> CheckResult:
        live = _live(history, audience := audience_of(history))
        witnesses = {message: member for member in reversed(live) for message in member.delivered}
        for message in ledger(history).messages:
            if message in witnesses and (lacking := _lacking(live, audience, message)):
                witness, sender = witnesses[message], message.sender
                whose = f" from node {sender.node}, which crashed" if sender.crashed else ""
                premise = f"node {witness.node} delivered {message}{whose}"
                return _missing(history, message, lacking, premise, witness.delivered[message])
        if len(live) < 2:
            return NotJudged("fewer than two nodes stayed in the group")
        return None if witnesses else NotJudged("no node that stayed up delivered anything")

    promise = Property(
        "agreement",
        "All or none: what one node that stays up delivers, all that stay up deliver, even if its "
        "origin crashed.",
        check,
        at_end=True,
        needs=(nothing_withheld,),
    )
    return in_loads_too(promise)


VALIDITY = validity(Audience)
AGREEMENT = agreement(Audience)
