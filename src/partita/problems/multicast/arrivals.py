"""Finds when a multicast first reached each node, whatever the peer messages look like."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver
from partita.problems.multicast.multicast_log import Multicast, multicast_log

_MOST_DEPTH = 8


def _strings(data: bytes, depth: int = 0) -> Iterator[bytes]:
    """Yields every string and bytes field of a message of any type, nested ones too."""
    for field in UnknownFieldSet(parse(Empty, data)):  # type: ignore[attr-defined]
        if isinstance(value := field.data, bytes):
            yield value
            if depth < _MOST_DEPTH:
                yield from _strings(value, depth + 1)


class Arrivals:
    """The travels of each multicast. A peer message carries one if it has a field with its text."""

    def __init__(self, history: History) -> None:
        self.reached: dict[tuple[int, Multicast], int] = {}
        """By node and multicast: where it first arrived. At its origin, where the call did."""
        self.left: dict[Multicast, int] = {}
        """Where each multicast was first sent to another node."""
        self._sends = history.peer_sends
        self._delivers = history.all(Deliver)
        messages = multicast_log(history).messages
        for message in messages:
            if message.call.served_at is not None:
                self.reached[message.sender.node, message] = message.call.served_at

        by_text = {message.text.encode(): message for message in messages}
        by_data: dict[bytes, list[Multicast]] = {}
        carried: dict[int, list[Multicast]] = {}
        for at, send in self._sends:
            if send.data not in by_data:
                by_data[send.data] = [by_text[s] for s in _strings(send.data) if s in by_text]
            carried[send.message] = [each for each in by_data[send.data] if each.call.at < at]
            for message in carried[send.message]:
                self.left.setdefault(message, at)
        for at, deliver in self._delivers:
            for message in carried.get(deliver.message, ()):
                self.reached.setdefault((deliver.node, message), at)

    def estimate(self, node: int, message: Multicast) -> int | None:
        """Returns where the multicast probably reached the node. It is for figures, not checks.

        A text that travels unreadably, as under encryption, is taken to be in the first message
        that its origin sent to this node after the call.
        """
        if message in self.left or node == message.sender.node:
            return self.reached.get((node, message))
        sends = self._sends_by_link.get((message.sender.node, node), [])
        index = bisect_right(sends, message.at)
        return self._arrival_by_send[sends[index]] if index < len(sends) else None

    @cached_property
    def _sends_by_link(self) -> dict[tuple[int, int], list[int]]:
        links = defaultdict(list)
        for at, send in self._sends:
            links[send.node, send.to].append(at)
        return links

    @cached_property
    def _arrival_by_send(self) -> dict[int, int | None]:
        first_arrival = {deliver.message: at for at, deliver in reversed(self._delivers)}
        return {at: first_arrival.get(send.message) for at, send in self._sends}


arrivals = per_history(Arrivals)


def anything_arrived(history: History, node: int, after: int, until: int) -> bool:
    """Returns True if any peer message reached the node between these two positions."""
    positions = _inputs_by_node(history)[node]
    return bisect_right(positions, after) < bisect_right(positions, until)


@per_history
def _inputs_by_node(history: History) -> defaultdict[int, list[int]]:
    inputs = defaultdict(list)
    for at, deliver in history.all(Deliver):
        inputs[deliver.node].append(at)
    return inputs
