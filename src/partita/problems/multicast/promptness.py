"""A message waits for its causes and for nothing else.

No delay is too long to be legal, so this is judged as liveness is. The workload withholds some
messages for good, and by the end each node must have delivered all that does not depend on them.
"""

from collections import defaultdict
from itertools import takewhile
from operator import itemgetter

from partita.kit import CheckResult, Finding, History, NotJudged, Property
from partita.kit.trace import Deliver
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.audience import Audience
from partita.problems.multicast.ledger import Member, Multicast, ledger

Past = dict[Member, int]
"""How many of each member's multicasts."""


def _possible_causes(history: History) -> dict[Multicast, Past]:
    """All that a right solution might make each message wait for.

    A node may stamp a message at any time until it leaves, and may count another as delivered at
    any time between its arrival and the report.
    """
    book, routes, end = ledger(history), arrivals(history), len(history.events)
    steps: list[tuple[int, Member | None, Multicast]] = [
        (routes.left.get(message, end), None, message) for message in book.messages
    ]
    for position, member, message in book.deliveries:
        if member is not message.sender:
            reached = routes.reached.get((member.node, message), position)
            steps.append((min(reached, position), member, message))
    known: defaultdict[Member, Past] = defaultdict(dict)
    pasts: dict[Multicast, Past] = {}
    for _, learner, message in sorted(steps, key=itemgetter(0)):
        if message not in pasts:
            pasts[message] = known[message.sender] | {message.sender: message.number - 1}
        if learner:
            own = known[learner]
            for sender, count in (*pasts[message].items(), (message.sender, message.number)):
                own[sender] = max(count, own.get(sender, 0))
    return pasts


def _held_needlessly(history: History) -> CheckResult:
    landed = {deliver.message for _, deliver in history.all(Deliver)}
    if landed >= history.send_by_number.keys() and not history.scenario.workload.withhold:
        return NotJudged("no message was held up for good")  # Then `validity` covers it.
    book, audience = ledger(history), Audience(history)
    reached, pasts = arrivals(history).reached, _possible_causes(history)
    for member in filter(audience.is_live, book.members):
        has = member.delivered.__contains__
        whole = {sender: len(list(takewhile(has, sender.sent))) for sender in book.members}
        for message in book.messages:
            position = reached.get((member.node, message), member.since)
            if position <= member.since or has(message):
                continue
            if not message.ordered:
                why = "it is unordered and so waits for nothing"
            elif all(whole[sender] >= count for sender, count in pasts[message].items()):
                why = "the node had delivered all that could have caused it"
            else:
                continue
            return Finding(
                f"node {member.node} had {message} from node {message.sender.node} and never "
                f"delivered it, though {why}. Other messages may take any time to come",
                (message.at, position),
            )
    if landed >= history.send_by_number.keys():
        return NotJudged("no message was held up for good")
    return None


PROMPTNESS = Property(
    "promptness",
    "A message waits only for its causes, and an unordered one for nothing, even while other "
    "messages are held up for good.",
    _held_needlessly,
    at_end=True,
)
