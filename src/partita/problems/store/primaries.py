"""Which node is the primary when, by what it reports and by what it does."""

from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse, per_history
from partita.kit.figures import Figure, Phase
from partita.kit.trace import Inject, Report, Send
from partita.v1.store.primary_backup_pb2 import Primary, Update


class Takeover(NamedTuple):
    at: int
    node: int
    deed: str
    rival: "Takeover | None"
    """An earlier one whose node was still up."""


@per_history
def takeovers(history: History) -> list[Takeover]:
    """Only a request's first Update shows a primary: a backup may pass one on."""
    found, serving, requests = [], dict[int, Takeover](), set[tuple[int, int]]()
    for at, event in history.merged(Send, Report, Inject):
        if isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
            serving.pop(event.fault.node, None)
            continue
        if isinstance(event, Report) and parse(Primary, event.data).id == event.node:
            deed = "reported itself primary"
        elif isinstance(event, Send) and event.type == "Update":
            request = parse(Update, event.data).command.request
            if (request.session, request.sequence) in requests:
                continue
            requests.add((request.session, request.sequence))
            deed = "sent the first Update for a request"
        else:
            continue
        if event.node not in serving:
            serving[event.node] = Takeover(at, event.node, deed, next(iter(serving.values()), None))
            found.append(serving[event.node])
    return found


def _two_primaries(history: History) -> CheckResult:
    for later in takeovers(history):
        if first := later.rival:
            first_s, later_s = history.events[first.at].time, history.events[later.at].time
            return Finding(
                f"nodes {first.node} and {later.node} were primaries at the same time. "
                f"Node {first.node} {first.deed} at {first_s:.3f}s, and had not crashed when "
                f"node {later.node} {later.deed} at {later_s:.3f}s",
                (first.at, later.at),
            )
    return None if takeovers(history) else NotJudged("no node acted as the primary")


ONE_PRIMARY = Property(
    "one-primary",
    "No node becomes the primary until the last one has crashed. A node is the primary once it "
    "has reported so, or has sent the first `Update` for some request.",
    _two_primaries,
)


def figures(history: History) -> Iterator[Figure]:
    return (Phase(each.at, each.node, "primary", strong=True) for each in takeovers(history))


def measures(history: History) -> dict[str, float]:
    return {"primaries": len(takeovers(history))}
