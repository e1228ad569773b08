"""How ABD's tags spread: a value may be shown only once no majority can miss it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse, per_history
from partita.kit.figures import Figure, Reading
from partita.kit.text import name_nodes
from partita.kit.trace import Deliver, Send
from partita.problems.store.requests import quoted, requests_of, writes_of
from partita.v1.store.abd_pb2 import Reply, Update

_CARRIERS: dict[str, type[Reply | Update]] = {"Reply": Reply, "Update": Update}


class _Rise(NamedTuple):
    at: int
    counter: int


class _Spread(NamedTuple):
    counters: dict[str, int]
    """By value, the lowest that it was sent with."""
    rises: dict[tuple[str, int], list[_Rise]]
    """By key and node: each time that it sent or received a higher counter than before."""


@per_history
def _spread(history: History) -> _Spread:
    """Only counters are compared, so that a solution may break ties as it likes."""
    keys = {value: key for key, value in writes_of(history)}
    counters, rises = dict[str, int](), defaultdict[tuple[str, int], list[_Rise]](list)
    carried: dict[int, tuple[str, int]] = {}
    for at, event in history.merged(Send, Deliver):
        assert isinstance(event, Send | Deliver)
        if isinstance(event, Send) and (kind := _CARRIERS.get(event.type)):
            message: Reply | Update = parse(kind, event.data)
            value, counter = message.copy.value, message.copy.tag.counter
            if value in keys:
                carried[event.message] = keys[value], counter
                counters[value] = min(counter, counters.get(value, counter))
        if event.message in carried:
            key, counter = carried[event.message]
            own = rises[key, event.node]
            if not own or counter > own[-1].counter:
                own.append(_Rise(at, counter))
    return _Spread(counters, dict(rises))


def _shown_too_soon(history: History) -> CheckResult:
    (counters, rises), nodes = _spread(history), history.scenario.nodes

    def has(node: int, key: str, counter: int, by: int) -> bool:
        own = rises.get((key, node), [])
        count = bisect_left(own, by, key=lambda rise: rise.at)
        return count > 0 and own[count - 1].counter >= counter

    tested = False
    for asked in requests_of(history):
        for answer in asked.answers:
            key, value = asked.request.key, asked.shown(answer)
            if (key, value) not in writes_of(history) or value not in counters:
                continue
            tested = True
            holders = [
                node
                for node in sorted(nodes)
                if node == answer.node or has(node, key, counters[value], answer.at)
            ]
            if 2 * len(holders) <= len(nodes):
                return Finding(
                    f"{asked} {asked.outcome(answer)} at node {answer.node} at "
                    f"{history.events[answer.at].time:.3f}s, when {quoted(value)} or a newer "
                    f"value had reached only {name_nodes(holders)} of {len(nodes)}. That is no "
                    "majority, so a later read could miss it",
                    (asked.at, answer.at),
                )
    return None if tested else NotJudged("no answer showed a value that had been sent")


MAJORITY = Property(
    "majority",
    "No `Put` returns, and no `Get` returns a value, until that value or one whose counter is as "
    "high has reached a majority.",
    _shown_too_soon,
)


def figures(history: History) -> Iterator[Figure]:
    for (key, node), rises in sorted(_spread(history).rises.items()):
        for at, counter in rises:
            yield Reading(
                f"Tag of {key} (counter)", f"node {node}", history.events[at].time, counter
            )
