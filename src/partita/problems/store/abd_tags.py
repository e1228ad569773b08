"""Follows how ABD's tags spread: a value may be shown only once no majority can miss it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    NotJudged,
    Sent,
    in_order,
    last_before,
    per_history,
    safety,
)
from partita.kit.figures import Figure, Reading
from partita.kit.quorums import is_majority
from partita.kit.text import name_nodes, quoted
from partita.problems.store.requests import requests_of, writes_of
from partita.v1.store.abd_pb2 import Reply, Update


class _Rise(NamedTuple):
    """A moment at which a node sent or received a higher counter for a key than before."""

    at: int
    time: float
    counter: int


class _Tags:
    """The tags that messages carried. Only counters count, so ties may be broken in any way."""

    def __init__(self, history: History) -> None:
        self.counters: dict[str, int] = {}
        """By value, the lowest counter that it was sent with."""
        self.rises: defaultdict[tuple[str, int], list[_Rise]] = defaultdict(list)
        """By key and node."""
        keys = {value: key for key, value in writes_of(history)}
        events: list[Sent[Reply | Update] | Delivered[Reply | Update]] = in_order(
            history.sends(Reply),
            history.sends(Update),
            history.deliveries(Reply),
            history.deliveries(Update),
        )
        for event in events:
            copy = event.message.copy
            value, counter = copy.value, copy.tag.counter
            if value in keys:
                self.counters[value] = min(counter, self.counters.get(value, counter))
                rises = self.rises[keys[value], event.node]
                if not rises or counter > rises[-1].counter:
                    rises.append(_Rise(event.at, event.time, counter))

    def had_reached(self, node: int, key: str, value: str, by: int) -> bool:
        """Returns True if the node had seen that value's counter, or a higher one, by then."""
        rise = last_before(self.rises.get((key, node), []), by)
        return rise is not None and rise.counter >= self.counters[value]


_tags_of = per_history(_Tags)


@safety("majority")
def majority(history: History) -> CheckResult:
    """No `Put` returns, and no `Get` returns a value, until that value or one whose counter is as
    high has reached a majority."""
    tags, tested = _tags_of(history), False
    for request in requests_of(history):
        for answer in request.answers:
            key, value = request.key, request.shown(answer)
            if (key, value) not in writes_of(history) or value not in tags.counters:
                continue
            tested = True
            holders = [
                node
                for node in sorted(history.nodes)
                if node == answer.node or tags.had_reached(node, key, value, answer.at)
            ]
            if not is_majority(history, holders):
                return Finding(
                    f"{request.describe(answer)} at {answer.time:.3f}s, when {quoted(value)} or a "
                    f"newer value had reached only {name_nodes(holders)} of {len(history.nodes)}. "
                    "That is no majority, so a later read could miss it",
                    (request.at, answer.at),
                )
    return None if tested else NotJudged("no answer showed a value that had been sent")


def figures(history: History) -> Iterator[Figure]:
    for (key, node), rises in sorted(_tags_of(history).rises.items()):
        for rise in rises:
            yield Reading(f"Tag of {key} (counter)", f"node {node}", rise.time, rise.counter)
