"""Checks which messages are delivered: `integrity`, `validity` and `agreement`."""

from operator import attrgetter

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    in_loads_too,
    kept_if,
    liveness,
    safety,
    unfinished_calls,
)
from partita.kit.text import name_nodes
from partita.problems.multicast.arrivals import anything_arrived, arrivals
from partita.problems.multicast.group import Group, group_of, nothing_withheld
from partita.problems.multicast.multicast_log import Member, Multicast, multicast_log


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A node delivers only what a client has multicast, with the right origin, and at most once."""
    log = multicast_log(history)
    if log.bad_reports:
        return log.bad_reports[0]
    for at, member, message in log.deliveries:
        node, origin = member.node, message.sender.node
        if node != origin and not anything_arrived(history, node, message.at, at):
            return Finding(
                f"node {node} delivered {message}, but nothing had reached it since the "
                f"client of node {origin} multicast that",
                (message.at, at),
            )
    return kept_if(log.deliveries, "no multicast was delivered")


@in_loads_too
@liveness("validity", needs=(nothing_withheld,))
def validity(history: History) -> CheckResult:
    """If a node stays up, its calls of Multicast return, and every node that stays up delivers
    those messages."""
    group = group_of(history)
    live = _live_members(history, group)
    messages = sorted((each for member in live for each in member.sent), key=attrgetter("at"))
    if not all(message.call.returned for message in messages):
        return unfinished_calls(history) or NotJudged("a call of Multicast was cut short")
    for message in messages:
        if lacking := _members_without(message, live, group):
            premise = f"node {message.sender.node} multicast {message}"
            return _never_delivered(history, message, lacking, premise, message.at)
    return kept_if(messages, "no node that stayed in the group had multicast")


@in_loads_too
@liveness("agreement", needs=(nothing_withheld,))
def agreement(history: History) -> CheckResult:
    """All or none: what one node that stays up delivers, all that stay up deliver, even if its
    origin crashed."""
    group = group_of(history)
    live = _live_members(history, group)
    witnesses = {message: member for member in reversed(live) for message in member.delivered}
    for message in multicast_log(history).messages:
        if message in witnesses and (lacking := _members_without(message, live, group)):
            witness = witnesses[message]
            premise = f"node {witness.node} delivered {message}"
            if message.sender.crashed:
                premise += f" from node {message.sender.node}, which crashed"
            at = witness.delivered[message]
            return _never_delivered(history, message, lacking, premise, at)
    if len(live) < 2:
        return NotJudged("fewer than two nodes stayed in the group")
    return kept_if(witnesses, "no node that stayed up delivered anything")


def _live_members(history: History, group: Group) -> list[Member]:
    return [member for member in multicast_log(history).members if group.is_live(member)]


def _members_without(message: Multicast, members: list[Member], group: Group) -> list[Member]:
    return [m for m in members if message not in m.delivered and group.is_recipient(m, message)]


def _never_delivered(
    history: History, message: Multicast, lacking: list[Member], premise: str, at: int
) -> Finding:
    """Returns the finding for a missing message, with a hint at how far it got."""
    nodes = sorted(member.node for member in lacking)
    text = f"{premise}, but {name_nodes(nodes)} never delivered it"
    peer = next((node for node in nodes if node != message.sender.node), None)
    if peer is None:
        return Finding(f"{text}. A node delivers its own messages too", (at,))
    if history.scenario.own_protocol:
        return Finding(text, (at,))
    if (reached_at := arrivals(history).reached.get((peer, message))) is not None:
        return Finding(f"{text}. It did reach node {peer}", (at, reached_at))
    return Finding(f"{text}. No message with that text reached node {peer}", (at,))
