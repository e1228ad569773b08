"""Checks that a message waits for its causes and for nothing else.

No delay is too long to be legal, so this is judged as liveness is. The workload withholds some
messages for good, and by the end each node must have delivered all that does not depend on them.
"""

from collections import defaultdict
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, liveness
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.group import Group
from partita.problems.multicast.multicast_log import Member, Multicast, multicast_log

VectorClock = dict[Member, int]
"""A count of each member's multicasts."""


class _Step(NamedTuple):
    """A message left its origin or, if there is a `receiver`, may have been delivered there."""

    at: int
    message: Multicast
    receiver: Member | None = None


@liveness("promptness")
def promptness(history: History) -> CheckResult:
    """A message waits only for its causes, and an unordered one for nothing, even while other
    messages are held up for good."""
    all_arrived = history.delivered_at.keys() >= history.send_by_number.keys()
    validity_covers_it = all_arrived and not history.scenario.workload.withhold
    if not validity_covers_it and (finding := _held_back_needlessly(history)):
        return finding
    return NotJudged("no message was held up for good") if all_arrived else None


def _held_back_needlessly(history: History) -> Finding | None:
    log, reached = multicast_log(history), arrivals(history).reached
    causes = _possible_causes(history)
    for member in filter(Group(history).is_live, log.members):
        delivered = {sender: _delivered_prefix(member, sender) for sender in log.members}
        for message in log.messages:
            reached_at = reached.get((member.node, message), member.since)
            if reached_at <= member.since or message in member.delivered:
                continue
            if not message.ordered:
                why = "it is unordered and so waits for nothing"
            elif all(delivered[sender] >= count for sender, count in causes[message].items()):
                why = "the node had delivered all that could have caused it"
            else:
                continue
            return Finding(
                f"node {member.node} had {message} from node {message.sender.node} and never "
                f"delivered it, though {why}. Other messages may take any time to come",
                (message.at, reached_at),
            )
    return None


def _delivered_prefix(member: Member, sender: Member) -> int:
    """Counts the sender's multicasts up to the first that the member did not deliver."""
    return len(list(takewhile(member.delivered.__contains__, sender.sent)))


def _possible_causes(history: History) -> dict[Multicast, VectorClock]:
    """Returns all that a right solution might make each message wait for.

    A node may stamp a message at any time until it leaves, and may count another as delivered at
    any time between its arrival and the report.
    """
    log, travels, end = multicast_log(history), arrivals(history), len(history.events)
    steps = [_Step(travels.left.get(message, end), message) for message in log.messages]
    for at, member, message in log.deliveries:
        if member is not message.sender:
            reached_at = travels.reached.get((member.node, message), at)
            steps.append(_Step(min(reached_at, at), message, member))
    clocks: defaultdict[Member, VectorClock] = defaultdict(dict)
    causes: dict[Multicast, VectorClock] = {}
    for _, message, receiver in sorted(steps, key=attrgetter("at")):
        if message not in causes:
            causes[message] = clocks[message.sender] | {message.sender: message.number - 1}
        if receiver:
            clock = clocks[receiver]
            for sender, count in (*causes[message].items(), (message.sender, message.number)):
                clock[sender] = max(count, clock.get(sender, 0))
    return causes
