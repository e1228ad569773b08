"""When a message first reached a node, whatever the algorithm's peer messages look like."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Send, Serve
from partita.problems.multicast.ledger import Multicast, ledger

_MOST_DEPTH = 8


def _strings(data: bytes, depth: int = 0) -> Iterator[bytes]:
    """Every string and bytes field of a message of any type, at any depth."""
    for field in UnknownFieldSet(parse(Empty, data)):  # type: ignore[attr-defined]
        if isinstance(value := field.data, bytes):
            yield value
            if depth < _MOST_DEPTH:
                yield from _strings(value, depth + 1)


class Arrivals:
    """A peer message carries a multicast if one of its fields is that text."""

    def __init__(self, history: History) -> None:
        self.reached: dict[tuple[int, Multicast], int] = {}
        """By node: the first Deliver that carried it, or at its origin the Serve of the call."""
        self.left: dict[Multicast, int] = {}
        """The first Send that carried it to another node."""
        self._sends, self._delivers = history.peer_sends, history.all(Deliver)
        messages = ledger(history).messages
        served = {serve.call: position for position, serve in history.all(Serve)}
        for message in messages:
            if message.call in served:
                self.reached[message.sender.node, message] = served[message.call]

        by_text = {message.text.encode(): message for message in messages}
        by_data: dict[bytes, list[Multicast]] = {}
        carried: dict[int, list[Multicast]] = {}
        for position, send in self._sends:
            if send.data not in by_data:
                by_data[send.data] = [by_text[s] for s in _strings(send.data) if s in by_text]
            carried[send.message] = [each for each in by_data[send.data] if each.at < position]
            for message in carried[send.message]:
                self.left.setdefault(message, position)
        for position, deliver in self._delivers:
            for message in carried.get(deliver.message, ()):
                self.reached.setdefault((deliver.node, message), position)

    def estimate(self, node: int, message: Multicast) -> int | None:
        """For figures. A text that travels unreadably, as under encryption, is taken to be in the
        first message that its origin sent to this node after the call."""
        if message in self.left or node == message.sender.node:
            return self.reached.get((node, message))
        sends = self._by_link.get((message.sender.node, node), [])
        index = bisect_right(sends, message.at, key=itemgetter(0))
        return self._landed.get(sends[index][1].message) if index < len(sends) else None

    @cached_property
    def _by_link(self) -> dict[tuple[int, int], list[tuple[int, Send]]]:
        links = defaultdict(list)
        for position, send in self._sends:
            links[send.node, send.to].append((position, send))
        return links

    @cached_property
    def _landed(self) -> dict[int, int]:
        return {deliver.message: position for position, deliver in reversed(self._delivers)}


arrivals = per_history(Arrivals)
