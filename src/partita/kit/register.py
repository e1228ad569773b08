"""Decides whether the operations on one register could each have happened at one instant.

This is the search behind `partita.kit.linearizability`, which is what most labs want. It knows
nothing of traces:

    write = Operation(began=1, ended=2, writes="a")
    stale_read = Operation(began=3, ended=4, sees="")
    assert witness([write, stale_read]) == [write, stale_read]

The search is Wing and Gong's, with Lowe's two improvements: it remembers where it has been, and it
places an operation only when a return forces it to.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

STEPS = 1_000_000
STEPS_PER_OPERATION = 200
"""A search may take `STEPS` steps, and this many more for each operation."""


class TooHard(Exception):
    """The search ran out of steps, so the history is neither good nor bad."""


@dataclass(frozen=True, slots=True)
class Operation:
    """One operation on a register, which holds the empty string at first.

    A read `sees`, a write `writes`, and a compare-and-swap that succeeded does both.
    """

    began: int
    """When it was called. All starts and ends are different positions in one order."""
    ended: int | None
    """When it returned. With None, it takes effect at any time after its start, or never."""
    sees: str | None = None
    """The value that the register must have held."""
    writes: str | None = None
    """The value that it leaves there."""
    unlike: str | None = None
    """A value that the register cannot have held, for a failed swap that learnt no more."""
    appends: str = ""
    """What it adds to the end of the value."""

    @property
    def only_reads(self) -> bool:
        return self.writes is None and not self.appends

    def after(self, value: str) -> str | None:
        """Returns what it leaves in a register that holds `value`, or None if it cannot happen."""
        if self.sees not in (None, value) or self.unlike == value:
            return None
        return (value if self.writes is None else self.writes) + self.appends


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
        ordered = sorted(_with_deadlines(operations), key=lambda each: each.began)
        self._endless = [each for each in ordered if each.ended is None]
        self._starts = [each.began for each in self._endless]
        self._returns = list(_returns([each for each in ordered if each.ended is not None]))

    def dead_end(self) -> int | None:
        """Returns the position of the first return that no order gets past, if any."""
        stack, furthest = [_State(0, 0, "", 0)], 0
        seen: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
        while stack:
            state = self._advanced(stack.pop())
            if state.returns == len(self._returns):
                return None
            furthest = max(furthest, state.returns)
            before = seen[state.returns, state.early, state.value]
            self._spend(len(before))
            # It is no use to come here again with fewer operations in hand.
            if all(spent & ~state.spent for spent in before):
                before.append(state.spent)
                stack += self._choices(state)
        return self._returns[furthest].at

    def _advanced(self, state: _State) -> _State:
        """Goes on while there is nothing to choose. A read that fits is best placed at once."""
        returns, early, value, spent = state
        while returns < len(self._returns):
            _, due, under_way = self._returns[returns]
            self._spend(len(under_way))
            for bit, each in under_way:
                if each.only_reads and each.after(value) is not None:
                    early |= bit
            if not early & due:
                break
            returns, early = returns + 1, early ^ due
        return _State(returns, early, value, spent)

    def _choices(self, state: _State) -> Iterator[_State]:
        """Yields the states after placing one more operation, the likeliest last."""
        returns, early, value, spent = state
        position, _, under_way = self._returns[returns]
        begun = bisect_left(self._starts, position)
        self._spend(begun)
        tried = set()
        for index, each in enumerate(self._endless[:begun]):
            alike = each.sees, each.writes, each.unlike, each.appends
            if not spent >> index & 1 and alike not in tried:
                tried.add(alike)
                if (after := each.after(value)) is not None and after != value:
                    yield _State(returns, early, after, spent | 1 << index)
        for bit, each in under_way:
            if not early & bit and (after := each.after(value)) is not None:
                yield _State(returns, early | bit, after, spent)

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


def _with_deadlines(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Yields an equivalent history with fewer endless operations, which make a search hard.

    One whose value nobody saw may as well not have happened. The only writer of a value that was
    seen did happen, and before that reader returned.
    """
    finished = [each for each in operations if each.ended is not None]
    endless = [each for each in operations if each.ended is None and not each.only_reads]
    yield from finished
    if any(each.unlike is not None or each.appends for each in operations):
        yield from endless  # These show a write without naming its value.
        return
    writers = Counter(["", *(each.writes for each in operations)])
    unseen = defaultdict(list)
    for each in endless:
        unseen[each.writes].append(each)
    readers = sorted(finished, key=lambda each: -(each.ended or 0))
    while readers:
        reader = readers.pop()
        for writer in unseen.pop(reader.sees, ()):
            sure = writers[writer.writes] == 1 and writer.began < (reader.ended or writer.began)
            readers.append(replace(writer, ended=reader.ended) if sure else writer)
            yield readers[-1]
