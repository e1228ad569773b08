"""Lamport's happened-before relation, for any events at nodes with messages between them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property


class HappenedBefore:
    """Answers which events happened before which. An event is named by its position in the trace.

    A cause may come later in the trace than its effect: a node can send a message before it reports
    having done so. Events in a cycle, or after a cause that is no event, get no place in `order`,
    and no question may be asked about them.
    """

    def __init__(self, nodes: Mapping[int, int], causes: Mapping[int, Sequence[int]]) -> None:
        """Builds the relation from each node's own order and the causes between nodes.

        `nodes` gives each event's node, in each node's own order. `causes` gives what an event
        follows besides, such as the send of the message that it takes in.
        """
        self._nodes = nodes
        self._causes: dict[int, Sequence[int]] = {}
        latest: dict[int, int] = {}
        for event, node in nodes.items():
            previous = [latest[node]] if node in latest else []
            self._causes[event] = [*previous, *causes.get(event, ())]
            latest[node] = event
        self.order = list(self._topological_order())
        """The events, each after all that happened before it."""
        self._events_by_node: dict[int, list[int]] = {}
        for event in self.order:
            self._events_by_node.setdefault(nodes[event], []).append(event)

    def edges(self) -> Iterator[tuple[int, int]]:
        """Yields each direct cause with its effect. Happened-before is the closure of these."""
        return ((cause, event) for event in self.order for cause in self._causes[event])

    def before(self, a: int, b: int) -> bool:
        """Returns True if `a` happened before `b`."""
        node, clocks = self._nodes[a], self._vector_clocks
        return a != b and clocks[a][node] <= clocks[b].get(node, 0)

    def latest_known(self, event: int) -> dict[int, int]:
        """Returns, by node, the last of its events that is this one or happened before it."""
        clock = self._vector_clocks[event]
        return {node: self._events_by_node[node][count - 1] for node, count in clock.items()}

    def first_unknown(self, event: int) -> Iterator[int]:
        """Yields the first event of each other node that did not happen before this one."""
        clock, own_node = self._vector_clocks[event], self._nodes[event]
        for node, events in self._events_by_node.items():
            if node != own_node and (count := clock.get(node, 0)) < len(events):
                yield events[count]

    def cycle(self) -> list[int]:
        """Returns a cycle of events, each a direct cause of the next, or [] if there is none."""
        placed = set(self.order)
        unvisited = self._causes.keys() - placed
        for event in sorted(unvisited):
            path: list[int] = []
            while event in unvisited:
                unvisited.remove(event)
                path.append(event)
                event = next((cause for cause in self._causes[event] if cause not in placed), event)
            if event in path:
                return path[path.index(event) :][::-1]
        return []

    def _topological_order(self) -> Iterable[int]:
        placed: set[int] = set()
        waiting_for: defaultdict[int, list[int]] = defaultdict(list)
        for next_event in self._nodes:
            candidates = [next_event]
            while candidates:
                event = candidates.pop()
                for cause in self._causes[event]:
                    if cause not in placed:
                        waiting_for[cause].append(event)
                        break
                else:
                    placed.add(event)
                    yield event
                    candidates += waiting_for.pop(event, ())

    @cached_property
    def _vector_clocks(self) -> dict[int, dict[int, int]]:
        """For each event, how many of each node's events are that event or happened before it."""
        clocks: dict[int, dict[int, int]] = {}
        for event in self.order:
            node, causes = self._nodes[event], self._causes[event]
            clock = dict(clocks[causes[0]]) if causes else {}
            for cause in causes[1:]:
                for other, count in clocks[cause].items():
                    if count > clock.get(other, 0):
                        clock[other] = count
            clock[node] = clock.get(node, 0) + 1
            clocks[event] = clock
        return clocks
