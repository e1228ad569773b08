"""Checks the order of deliveries. Messages that the client marks unordered take no part."""

from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, kept_if, safety
from partita.problems.multicast.group import group_of
from partita.problems.multicast.multicast_log import Delivery, Member, Multicast, multicast_log


@safety("fifo-order")
def fifo_order(history: History) -> CheckResult:
    """A node delivers a message only after the earlier ones from the same origin."""
    return _check_causes_first(history, _fifo_causes)


@safety("causal-order")
def causal_order(history: History) -> CheckResult:
    """A node delivers a message only after all that its origin had multicast or delivered when
    the client called."""
    return _check_causes_first(history, _all_causes)


@safety("total-order")
def total_order(history: History) -> CheckResult:
    """There is one order of all messages, and the deliveries of every node that does not crash
    follow it."""
    group = group_of(history)
    orders = {
        member: [message for message in member.delivered if message.ordered]
        for member in multicast_log(history).members
        if group.survives(member)
    }
    witnesses = {pair: member for member, order in orders.items() for pair in pairwise(order)}
    graph = TopologicalSorter[Multicast]()
    for first, second in witnesses:
        graph.add(second, first)
    try:
        graph.prepare()
    except CycleError as error:
        _, cycle = error.args
        return _explain_cycle(orders, [_OrderedPair(witnesses[p], *p) for p in pairwise(cycle)])
    if sum(len(order) > 1 for order in orders.values()) < 2:
        return NotJudged("no two nodes delivered two messages each")
    return None


def _fifo_causes(message: Multicast) -> list[Multicast]:
    return [message.previous] if message.previous else []


def _all_causes(message: Multicast) -> list[Multicast]:
    return _fifo_causes(message) + message.heard


def _check_causes_first(
    history: History, causes: Callable[[Multicast], Iterable[Multicast]]
) -> CheckResult:
    """Checks that each delivery follows its direct causes, and so every chain of them."""
    group = group_of(history)
    tested = False
    for delivery in multicast_log(history).deliveries:
        for cause in causes(delivery.message):
            tested = True
            cause_at = delivery.member.delivered.get(cause)
            is_missing = cause_at is None or cause_at > delivery.at
            if is_missing and group.is_recipient(delivery.member, cause):
                return _delivered_too_early(delivery, cause)
    return kept_if(tested, "no message that was delivered had to follow another")


def _delivered_too_early(delivery: Delivery, cause: Multicast) -> Finding:
    at, member, message = delivery
    sender = message.sender
    if cause.sender is sender:
        why = f"multicast {cause} first"
        positions = [cause.at, message.at, at]
    else:
        why = f"had delivered {cause} when it multicast {message}"
        positions = [sender.delivered[cause], message.at, at]
    how = "without"
    if cause in member.delivered:
        how = "before"
        positions.append(member.delivered[cause])
    return Finding(
        f"node {member.node} delivered {message} {how} {cause}, but node {sender.node} {why}",
        tuple(positions),
    )


class _OrderedPair(NamedTuple):
    """Two messages in the order in which one member delivered them."""

    member: Member
    first: Multicast
    second: Multicast

    def __str__(self) -> str:
        return f"node {self.member.node} delivered {self.first} before {self.second}"

    @property
    def positions(self) -> tuple[int, int]:
        return self.member.delivered[self.first], self.member.delivered[self.second]


class _Swap(NamedTuple):
    """Two members delivered the same two messages in opposite orders."""

    one: _OrderedPair
    other: _OrderedPair


def _explain_cycle(orders: dict[Member, list[Multicast]], cycle: list[_OrderedPair]) -> Finding:
    """Describes the earliest swap between two members, or the cycle if no two disagree."""
    if swap := min(_swaps(orders), key=lambda swap: max(swap.one.positions), default=None):
        pairs = list(swap)
        text = f"{swap.one}, but {swap.other}"
    else:
        pairs = _shortened(cycle)
        text = ", ".join(map(str, pairs)) + ", and no one order has all of these"
    return Finding(text, tuple(sorted(at for pair in pairs for at in pair.positions)))


def _swaps(orders: dict[Member, list[Multicast]]) -> Iterator[_Swap]:
    """Yields, for each two members that disagree, the first two messages on which they do."""
    for a, b in combinations(orders, 2):
        shared_by_a = (message for message in orders[a] if message in b.delivered)
        shared_by_b = (message for message in orders[b] if message in a.delivered)
        for x, y in zip(shared_by_a, shared_by_b, strict=True):
            if x is not y:
                yield _Swap(_OrderedPair(a, x, y), _OrderedPair(b, y, x))
                break


def _shortened(cycle: list[_OrderedPair]) -> list[_OrderedPair]:
    """Returns a cycle in which no member appears twice."""
    path: list[_OrderedPair] = []
    for step in cycle:
        index = next((i for i, old in enumerate(path) if old.member is step.member), None)
        if index is None:
            path.append(step)
            continue
        old, member = path[index], step.member
        if member.delivered[old.first] >= member.delivered[step.second]:
            return [_OrderedPair(member, step.first, old.second), *path[index + 1 :]]
        path[index:] = [_OrderedPair(member, old.first, step.second)]
    return path
