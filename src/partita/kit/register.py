"""Decides whether the operations on one register could each have happened at one instant.

This is the search behind `partita.kit.linearizability`, which is what most labs want. It knows
nothing of traces:

    write = Operation(began=1, ended=2, writes="a")
    stale_read = Operation(began=3, ended=4, sees="")
    assert witness([write, stale_read]) == [write, stale_read]

The search is Wing and Gong's, with Lowe's two improvements: it remembers where it has been, and it
places an operation only when a return forces it to. Appends would make it try every order of those
that overlap, so it takes their order from the reads that show it.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from partita.kit._operations import (
    Operation,
    Reads,
    readers_of_unique_values,
    with_appends_as_swaps,
    with_deadlines,
)

__all__ = ["STEPS", "Operation", "TooHard", "is_linearizable", "witness"]

STEPS = 1_000_000
STEPS_PER_OPERATION = 200
"""A search may take `STEPS` steps, and this many more for each operation."""


class TooHard(Exception):
    """The search ran out of steps, so the history is neither good nor bad."""


def is_linearizable(operations: Sequence[Operation], steps: int = STEPS) -> bool:
    """Returns True if some order explains the operations and keeps to their starts and ends.

    Raises TooHard if the search runs out of steps.
    """
    return _Search(operations, steps).dead_end() is None


def witness(operations: Sequence[Operation], steps: int = STEPS) -> list[Operation]:
    """Returns a few finished operations that no order explains, or none if some order does.

    They clash whatever the others did, and however late. Raises TooHard if the search runs out of
    steps.
    """
    if (dead_end := _Search(operations, steps).dead_end()) is None:
        return []
    begun = [each for each in operations if each.began < dead_end]
    unfinished = [replace(each, ended=None) for each in begun if not each.only_reads]

    def clashes(kept: list[Operation]) -> bool:
        sure = {each.began for each in kept}
        others = (each for each in unfinished if each.began not in sure)
        try:
            return not is_linearizable([*kept, *others], steps // 50)
        except TooHard:
            return False

    def needed(kept: list[Operation], spare: list[Operation]) -> list[Operation]:
        """Returns what must be added from `spare` for `kept` to clash (Junker's QuickXplain)."""
        if len(spare) == 1:
            return spare
        late, early = spare[: len(spare) // 2], spare[len(spare) // 2 :]
        old = [] if clashes(kept + late) else needed(kept + late, early)
        return old if old and clashes(kept + old) else old + needed(kept + old, late)

    finished = [each for each in begun if each.ended is not None and each.ended <= dead_end]
    found = needed([], sorted(finished, key=lambda each: -(each.ended or 0)))
    return sorted(found, key=lambda each: each.began)


class _State(NamedTuple):
    """A state of the search: how far one order of the operations has got."""

    returns: int
    """So many operations have returned, all of them placed."""
    early: int
    """A bit for each operation that is placed and has not returned."""
    value: str
    spent: int
    """A bit for each placed operation that has no end."""


class _Return(NamedTuple):
    """The return of one operation."""

    at: int
    bit: int
    under_way: list[tuple[int, Operation]]
    """Each operation that is under way there, with its bit. The next to return comes last."""


class _Search:
    def __init__(self, operations: Sequence[Operation], steps: int) -> None:
        self._steps = steps + STEPS_PER_OPERATION * len(operations)
        self._readers: dict[str, list[Operation]] = {}
        """Without appends it stays empty, so that a dead end is the earliest that there is."""
        if any(each.appends for each in operations):
            operations = list(with_appends_as_swaps(operations))
            self._readers = readers_of_unique_values(operations)
        ordered = sorted(with_deadlines(operations), key=lambda each: each.began)
        self._reads = Reads(ordered)
        self._invisible = {each.began for each in ordered if self._reads.is_invisible(each)}
        """By their starts."""
        endless = (each for each in ordered if each.ended is None)
        self._endless = [each for each in endless if each.began not in self._invisible]
        self._starts = [each.began for each in self._endless]
        self._returns = list(_returns([each for each in ordered if each.ended is not None]))

    def dead_end(self) -> int | None:
        """Returns the position of a return that no order gets past, if there is one."""
        stack, furthest = [_State(0, 0, self._reads.canonical(""), 0)], 0
        seen: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
        while stack:
            state = self._advanced(stack.pop())
            if state.returns == len(self._returns):
                return None
            furthest = max(furthest, self._returns[state.returns].at)
            before = seen[state.returns, state.early, state.value]
            self._spend(len(before))
            # It is no use to come here again with fewer operations in hand.
            if all(spent & ~state.spent for spent in before):
                before.append(state.spent)
                for choice in self._choices(state):
                    if (missed := self._missed_read(state.value, choice)) is None:
                        stack.append(choice)
                    else:
                        furthest = max(furthest, missed)
        return furthest

    def _missed_read(self, old_value: str, state: _State) -> int | None:
        """Returns the end of a read of the old value that is too late now, if there is one."""
        if state.value == old_value or old_value not in self._readers:
            return None
        position, _, under_way = self._returns[state.returns]
        early = {each.began for bit, each in under_way if state.early & bit}
        for reader in self._readers[old_value]:
            if reader.ended is not None and reader.ended >= position and reader.began not in early:
                return reader.ended
        return None

    def _advanced(self, state: _State) -> _State:
        """Goes on while there is nothing to choose. A read that fits is best placed at once."""
        returns, early, value, spent = state
        while returns < len(self._returns):
            _, due, under_way = self._returns[returns]
            self._spend(len(under_way))
            for bit, each in under_way:
                if (each.only_reads and each.after(value) is not None) or (
                    value is self._reads.unseen and each.began in self._invisible
                ):
                    early |= bit
            if not early & due:
                break
            returns, early = returns + 1, early ^ due
        return _State(returns, early, value, spent)

    def _choices(self, state: _State) -> Iterator[_State]:
        """Yields the states after placing one more operation, the likeliest last."""
        returns, early, value, spent = state
        position, due, under_way = self._returns[returns]
        invisible = sum(bit for bit, each in under_way if each.began in self._invisible)

        def placing(operation: Operation, after: str, early: int, spent: int) -> _State:
            if operation.writes is not None and operation.sees is None:
                early |= invisible  # Just before this write, they do no harm.
            return _State(returns, early, self._reads.canonical(after), spent)

        begun = bisect_left(self._starts, position)
        self._spend(begun)
        tried = set()
        for index, each in enumerate(self._endless[:begun]):
            alike = each.sees, each.writes, each.unlike, each.appends
            if not spent >> index & 1 and alike not in tried:
                tried.add(alike)
                after = each.after(value)
                if after is not None and (after != value or invisible & ~early):
                    yield placing(each, after, early, spent | 1 << index)
        for bit, each in under_way:
            can_wait = bit & invisible and bit != due
            if not (early & bit or can_wait) and (after := each.after(value)) is not None:
                yield placing(each, after, early | bit, spent)

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooHard


def _returns(operations: Sequence[Operation]) -> Iterator[_Return]:
    """Yields the returns in their order, and gives each operation a bit while it is under way.

    Bits are used again, so that a long history's numbers stay small.
    """
    bits: dict[int, int] = {}
    taken = begun = 0
    ends = [each.ended or 0 for each in operations]
    for index in sorted(range(len(operations)), key=ends.__getitem__):
        while begun < len(operations) and operations[begun].began < ends[index]:
            bits[begun] = ~taken & (taken + 1)  # The lowest bit that is free.
            taken |= bits[begun]
            begun += 1
        under_way = sorted(bits, key=ends.__getitem__, reverse=True)
        yield _Return(ends[index], bits[index], [(bits[i], operations[i]) for i in under_way])
        taken ^= bits.pop(index)
