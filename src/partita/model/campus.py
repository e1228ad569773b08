"""Generates random networks of routers, hosts and LANs, with the cases that trip routing up."""

from collections.abc import Sequence
from itertools import combinations

from partita.model.choices import Stream

_ROUTERS_IN = {"spur": 1, "shared": 2, "fork": 2, "fork to router": 3, "diamond": 3}


class Campus:
    """A random network, grown from its first router in small parts. The last ids are hosts."""

    def __init__(self, choices: Stream, ids: Sequence[int]) -> None:
        self.links: list[tuple[int, int, int]] = []
        """Two ends and a weight."""
        self.lans: list[tuple[list[int], int]] = []
        """Members and a weight."""
        self._choices, self._heaviest = choices, choices.pick([1, 3])
        self._joined: set[frozenset[int]] = set()
        count = len(ids) - choices.between(len(ids) // 5, len(ids) // 3)
        self._routers, self.hosts = ids[:count], ids[count:]
        placed = 1
        while placed < count:
            part = choices.pick([p for p, size in _ROUTERS_IN.items() if placed + size <= count])
            new = ids[placed : placed + _ROUTERS_IN[part]]
            self._grow(part, choices.pick(ids[:placed]), new)
            placed += len(new)
        for _ in range(choices.between(0, count // 3 + 1)):
            if pair := self._unlinked_pair():
                self._link(*pair, self._weight())
        for host in self.hosts:
            self._attach(host)

    def _grow(self, part: str, old: int, new: Sequence[int]) -> None:
        if part == "spur":
            self._link(old, new[0], self._weight())
        elif part == "shared":
            self._lan([old, *new])
        elif part == "diamond":  # Two paths of equal cost.
            first, second = self._weight(), self._weight()
            for middle, near, far in ((new[0], first, second), (new[1], second, first)):
                self._link(old, middle, near)
                self._link(middle, new[2], far)
        else:  # Two ways onto one LAN.
            for router in new[:2]:
                self._link(old, router, self._weight())
            self._lan(list(new))

    def _attach(self, host: int) -> None:
        choices = self._choices
        if self.lans and choices.chance(0.6):
            members, _ = choices.pick(self.lans)
            members.append(host)
        elif choices.chance(0.5) and (pair := self._unlinked_pair()):
            self._lan([*pair, host])
        elif choices.chance(0.6):
            self._lan([choices.pick(self._routers), host])
        else:
            self._link(choices.pick(self._routers), host, 1)

    def _unlinked_pair(self) -> tuple[int, int] | None:
        """Draws two routers, and returns None if they are the same or linked already."""
        a, b = self._choices.pick(self._routers), self._choices.pick(self._routers)
        return None if a == b or frozenset((a, b)) in self._joined else (a, b)

    def _weight(self) -> int:
        return self._choices.between(1, self._heaviest)

    def _link(self, a: int, b: int, weight: int) -> None:
        self.links.append((a, b, weight))
        self._joined.add(frozenset((a, b)))

    def _lan(self, members: list[int]) -> None:
        self.lans.append((members, self._weight()))
        self._joined.update(map(frozenset, combinations(members, 2)))
