"""Tells which node is the primary when, by what it reports and by what it does."""

from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Reported,
    Sent,
    in_order,
    per_history,
    safety,
)
from partita.kit.figures import Figure, Phase
from partita.v1.store.primary_backup_pb2 import Primary, Update


class Takeover(NamedTuple):
    """The moment at which a node first showed that it is the primary."""

    at: int
    time: float
    node: int
    how: str
    rival: "Takeover | None"
    """An earlier takeover whose node was still up."""


@per_history
def takeovers(history: History) -> list[Takeover]:
    claims = [each for each in history.reports(Primary) if each.message.id == each.node]
    events: list[Reported[Primary] | Sent[Update] | Injected] = in_order(
        claims, _first_updates(history), history.faults("crash")
    )
    found, serving = [], dict[int, Takeover]()
    for event in events:
        if isinstance(event, Injected):
            serving.pop(event.node, None)
        elif event.node not in serving:
            how = "reported itself primary"
            if isinstance(event, Sent):
                how = "sent the first Update for a request"
            rival = next(iter(serving.values()), None)
            serving[event.node] = Takeover(event.at, event.time, event.node, how, rival)
            found.append(serving[event.node])
    return found


def _first_updates(history: History) -> list[Sent[Update]]:
    """Returns each request's first Update. Only that shows a primary: a backup may pass one on."""
    first: dict[tuple[int, int], Sent[Update]] = {}
    for sent in history.sends(Update):
        request = sent.message.command.request
        first.setdefault((request.session, request.sequence), sent)
    return list(first.values())


@safety("one-primary")
def one_primary(history: History) -> CheckResult:
    """No node becomes the primary until the last one has crashed. A node is the primary once it
    has reported so, or has sent the first `Update` for some request."""
    for later in takeovers(history):
        if first := later.rival:
            return Finding(
                f"nodes {first.node} and {later.node} were primaries at the same time. "
                f"Node {first.node} {first.how} at {first.time:.3f}s, and had not crashed when "
                f"node {later.node} {later.how} at {later.time:.3f}s",
                (first.at, later.at),
            )
    return None if takeovers(history) else NotJudged("no node acted as the primary")


def figures(history: History) -> Iterator[Figure]:
    return (Phase(each.at, each.node, "primary", strong=True) for each in takeovers(history))


def measures(history: History) -> dict[str, float]:
    return {"primaries": len(takeovers(history))}
