"""Happened-before, for any problem that has events at nodes and messages between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property


class HappenedBefore:
    """Events are named by their positions in the trace.

    A cause may come later in the trace than its effect: a node can send a message before it reports
    having done so. Events in a cycle, or after a cause that is no event, get no place in `order`,
    and no question may be asked about them.
    """

    def __init__(self, nodes: Mapping[int, int], causes: Mapping[int, Sequence[int]]) -> None:
        """`nodes` gives each event's node, in each node's own order. `causes` gives what an event
        follows besides, such as the send of the message that it takes in."""
        self._nodes = nodes
        self._causes: dict[int, Sequence[int]] = {}
        last: dict[int, int] = {}
        for event, node in nodes.items():
            self._causes[event] = [*([last[node]] if node in last else ()), *causes.get(event, ())]
            last[node] = event
        self.order = list(self._causes_first())
        """Each event after all that happened before it."""
        self._lanes: dict[int, list[int]] = {}
        for event in self.order:
            self._lanes.setdefault(nodes[event], []).append(event)

    def edges(self) -> Iterator[tuple[int, int]]:
        """Each direct cause with its effect. Happened-before is the closure of these."""
        return ((cause, event) for event in self.order for cause in self._causes[event])

    def before(self, a: int, b: int) -> bool:
        node = self._nodes[a]
        return a != b and self._pasts[a][node] <= self._pasts[b].get(node, 0)

    def latest_known(self, event: int) -> dict[int, int]:
        """By node, the last of its events that is this one or happened before it."""
        return {node: self._lanes[node][count - 1] for node, count in self._pasts[event].items()}

    def first_unknown(self, event: int) -> Iterator[int]:
        """Of each other node, the first event that did not happen before this one."""
        past, own = self._pasts[event], self._nodes[event]
        for node, lane in self._lanes.items():
            if node != own and (count := past.get(node, 0)) < len(lane):
                yield lane[count]

    def cycle(self) -> list[int]:
        """Events of which each is a direct cause of the next, and the last of the first."""
        unplaced = self._causes.keys() - self.order
        for event in sorted(unplaced):
            path: list[int] = []
            while event in unplaced:
                unplaced.remove(event)
                path.append(event)
                causes = self._causes[event]
                event = next((cause for cause in causes if cause not in self._placed), event)
            if event in path:
                return path[path.index(event) :][::-1]
        return []

    @cached_property
    def _placed(self) -> frozenset[int]:
        return frozenset(self.order)

    def _causes_first(self) -> Iterable[int]:
        placed: set[int] = set()
        waiting: defaultdict[int, list[int]] = defaultdict(list)
        for first in self._nodes:
            tries = [first]
            while tries:
                event = tries.pop()
                for cause in self._causes[event]:
                    if cause not in placed:
                        waiting[cause].append(event)
                        break
                else:
                    placed.add(event)
                    yield event
                    tries += waiting.pop(event, ())

    @cached_property
    def _pasts(self) -> dict[int, dict[int, int]]:
        """For each event, how many of each node's events are it or happened before it."""
        pasts: dict[int, dict[int, int]] = {}
        for event in self.order:
            node, causes = self._nodes[event], self._causes[event]
            pasts[event] = past = dict(pasts[causes[0]]) if causes else {}
            for cause in causes[1:]:
                for other, count in pasts[cause].items():
                    if count > past.get(other, 0):
                        past[other] = count
            past[node] = past.get(node, 0) + 1
        return pasts
