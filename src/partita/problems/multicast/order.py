"""In which order messages are delivered. Those that the client marks unordered take no part."""

from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, Property
from partita.problems.multicast.audience import Audience, AudienceOf
from partita.problems.multicast.ledger import Member, Multicast, ledger


def _overtaken(
    history: History, audience: Audience, causes: Callable[[Multicast], Iterable[Multicast]]
) -> CheckResult:
    """Direct causes are enough: a node that keeps to them keeps to every chain of them."""
    tested = False
    for position, member, message in ledger(history).deliveries:
        for cause in causes(message):
            tested = True
            late = member.delivered.get(cause)
            if (late is None or late > position) and audience.owes(member, cause):
                sender = message.sender
                if cause.sender is sender:
                    why, shown = f"multicast {cause} first", cause.at
                else:
                    why = f"had delivered {cause} when it multicast {message}"
                    shown = sender.delivered[cause]
                return Finding(
                    f"node {member.node} delivered {message} "
                    f"{'without' if late is None else 'before'} {cause}, "
                    f"but node {sender.node} {why}",
                    (shown, message.at, position, *filter(None, [late])),
                )
    return None if tested else NotJudged("no message that was delivered had to follow another")


def _previous(message: Multicast) -> list[Multicast]:
    return [message.previous] if message.previous else []


def fifo_order(audience_of: AudienceOf) -> Property:
    return Property(
        "fifo-order",
        "A node delivers a message only after the earlier ones from the same origin.",
        lambda history: _overtaken(history, audience_of(history), _previous),
    )


def causal_order(audience_of: AudienceOf) -> Property:
    return Property(
        "causal-order",
        "A node delivers a message only after all that its origin had multicast or delivered when "
        "the client called.",
        lambda history: _overtaken(history, audience_of(history), lambda m: _previous(m) + m.heard),
    )


class _Before(NamedTuple):
    member: Member
    first: Multicast
    second: Multicast

    def __str__(self) -> str:
        return f"node {self.member.node} delivered {self.first} before {self.second}"

    @property
    def events(self) -> tuple[int, int]:
        return self.member.delivered[self.first], self.member.delivered[self.second]


def _swaps(orders: dict[Member, list[Multicast]]) -> Iterator[list[_Before]]:
    """For each two members that disagree, their first pair of messages in opposite orders."""
    for a, b in combinations(orders, 2):
        ours = (message for message in orders[a] if message in b.delivered)
        theirs = (message for message in orders[b] if message in a.delivered)
        for x, y in zip(ours, theirs, strict=True):
            if x is not y:
                yield [_Before(a, x, y), _Before(b, y, x)]
                break


def _shortened(cycle: list[_Before]) -> list[_Before]:
    """A cycle in which no member appears twice."""
    path: list[_Before] = []
    for step in cycle:
        index = next((i for i, old in enumerate(path) if old.member is step.member), None)
        if index is None:
            path.append(step)
            continue
        old, member = path[index], step.member
        if member.delivered[old.first] >= member.delivered[step.second]:
            return [_Before(member, step.first, old.second), *path[index + 1 :]]
        path[index:] = [_Before(member, old.first, step.second)]
    return path


def _no_common_order(history: History, audience: Audience) -> CheckResult:
    orders = {
        member: [message for message in member.delivered if message.ordered]
        for member in ledger(history).members
        if audience.survives(member)
    }
    steps = {pair: member for member, order in orders.items() for pair in pairwise(order)}
    graph = TopologicalSorter[Multicast]()
    for first, second in steps:
        graph.add(second, first)
    try:
        graph.prepare()
    except CycleError as error:
        swap = min(_swaps(orders), key=lambda pair: max(pair[0].events), default=None)
        cycle = swap or _shortened([_Before(steps[p], *p) for p in pairwise(error.args[1])])
        text = ", but ".join(map(str, swap)) if swap else ", ".join(map(str, cycle))
        events = sorted(position for step in cycle for position in step.events)
        return Finding(text + ("" if swap else ", and no one order has all of these"), (*events,))
    if sum(len(order) > 1 for order in orders.values()) < 2:
        return NotJudged("no two nodes delivered two messages each")
    return None


def total_order(audience_of: AudienceOf) -> Property:
    return Property(
        "total-order",
        "There is one order of all messages, and the deliveries of every node that does not crash "
        "follow it.",
        lambda history: _no_common_order(history, audience_of(history)),
    )


FIFO_ORDER = fifo_order(Audience)
CAUSAL_ORDER = causal_order(Audience)
TOTAL_ORDER = total_order(Audience)
