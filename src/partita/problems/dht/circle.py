"""The members of a ring on their circle of ids, and the tables that they ought to have."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from partita.problems.dht.config import RingConfig
from partita.v1.dht.dht_pb2 import Table


class Circle:
    """A sorted set of members, which says who owns a key and what each table should hold."""

    def __init__(self, config: RingConfig, members: Iterable[int]) -> None:
        self.config = config
        self.size = 1 << config.bits
        self.members = sorted(members)

    def __contains__(self, node: int) -> bool:
        return bool(self.members) and self.owner(node) == node

    def add(self, node: int) -> None:
        insort(self.members, node)

    def discard(self, node: int) -> None:
        if node in self:
            del self.members[bisect_left(self.members, node)]

    def distance(self, start: int, end: int) -> int:
        """Returns the distance clockwise. From a place to itself it is the whole circle."""
        return (end - start - 1) % self.size + 1

    def owner(self, key: int) -> int:
        return self.members[bisect_left(self.members, key % self.size) % len(self.members)]

    def members_from(self, key: int, count: int) -> list[int]:
        """Returns the key's owner and the members after it, none of them twice."""
        members, first = self.members, bisect_left(self.members, key % self.size)
        return [members[(first + step) % len(members)] for step in range(min(count, len(members)))]

    def holders(self, key: int) -> list[int]:
        return self.members_from(key, self.config.copies)

    def predecessor(self, node: int) -> int:
        return self.members[bisect_left(self.members, node) - 1]

    def successors(self, node: int) -> list[int]:
        return self.members_from(node, self.config.successors + 1)[1:] or [node]

    def fingers(self, node: int) -> list[int]:
        indexes = range(0 if self.config.linear else self.config.bits)
        return [self.owner(node + (1 << index)) for index in indexes]

    def table(self, node: int) -> Table:
        return Table(
            predecessor=self.predecessor(node),
            successors=self.successors(node),
            fingers=self.fingers(node),
        )

    def has_neighbours(self, node: int, table: Table) -> bool:
        """Returns True if the neighbours are right. A list may wrap round a small ring."""
        listed = list(dict.fromkeys(table.successors))
        if len(listed) > 1 and listed[-1] == node:
            listed.pop()
        return table.predecessor == self.predecessor(node) and listed == self.successors(node)

    def has_fingers(self, node: int, table: Table) -> bool:
        return self.config.linear or list(table.fingers) == self.fingers(node)
