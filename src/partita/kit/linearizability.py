"""Whether the operations on one register could each have happened at one instant.

The search is Wing and Gong's, with Lowe's two improvements: it remembers where it has been, and it
places an operation only when a return forces it to. Keys are independent, so check them one by one.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

STEPS = 1_000_000
STEPS_PER_OPERATION = 200
"""A check may take the first, and the second more for each operation."""


class TooHard(Exception):
    """The search ran out of steps, so the history is neither good nor bad."""


@dataclass(frozen=True, slots=True)
class Operation:
    """A read `sees`, a write `writes`, a swap does both. The register is empty at first."""

    began: int
    ended: int | None
    """Positions in one order, all different. With no end, it takes effect at any time or never."""
    sees: str | None = None
    writes: str | None = None
    unlike: str | None = None
    """All that a failed swap may have learnt: the register did not hold this."""
    appends: str = ""

    @property
    def only_reads(self) -> bool:
        return self.writes is None and not self.appends

    def after(self, value: str) -> str | None:
        """What it leaves in a register that holds `value`. None if it cannot happen there."""
        if self.sees not in (None, value) or self.unlike == value:
            return None
        return (value if self.writes is None else self.writes) + self.appends


def is_linearizable(operations: Sequence[Operation], steps: int = STEPS) -> bool:
    """Raises TooHard."""
    return _Search(operations, steps).dead_end() is None


def witness(operations: Sequence[Operation], steps: int = STEPS) -> list[Operation]:
    """Few finished operations that no order explains, whatever the others did and whenever after
    their start. Empty if the history is linearizable. Raises TooHard."""
    if (dead_end := _Search(operations, steps).dead_end()) is None:
        return []
    begun = [each for each in operations if each.began < dead_end]
    doubted = [replace(each, ended=None) for each in begun if not each.only_reads]

    def clash(kept: list[Operation]) -> bool:
        sure = {each.began for each in kept}
        others = (each for each in doubted if each.began not in sure)
        try:
            return not is_linearizable([*kept, *others], steps // 50)
        except TooHard:
            return False

    def needed(kept: list[Operation], spare: list[Operation]) -> list[Operation]:
        """Junker's QuickXplain: what `kept`, which has no clash, needs of `spare` to have one."""
        if len(spare) == 1:
            return spare
        late, early = spare[: len(spare) // 2], spare[len(spare) // 2 :]
        old = [] if clash(kept + late) else needed(kept + late, early)
        return old if old and clash(kept + old) else old + needed(kept + old, late)

    finished = [each for each in begun if each.ended is not None and each.ended <= dead_end]
    found = needed([], sorted(finished, key=lambda each: -(each.ended or 0)))
    return sorted(found, key=lambda each: each.began)


class _Place(NamedTuple):
    """How far one order has got."""

    returns: int
    """So many operations have returned, all of them placed."""
    early: int
    """A bit for each operation that is placed and has not returned."""
    value: str
    spent: int
    """A bit for each placed operation that has no end."""


class _Search:
    def __init__(self, operations: Sequence[Operation], steps: int) -> None:
        self._steps = steps + STEPS_PER_OPERATION * len(operations)
        ordered = sorted(_with_deadlines(operations), key=lambda each: each.began)
        self._endless = [each for each in ordered if each.ended is None]
        self._starts = [each.began for each in self._endless]
        self._returns = list(_returns([each for each in ordered if each.ended is not None]))

    def dead_end(self) -> int | None:
        """The first return that no order gets past."""
        stack, furthest = [_Place(0, 0, "", 0)], 0
        seen: defaultdict[tuple[int, int, str], list[int]] = defaultdict(list)
        while stack:
            place = self._hurried(stack.pop())
            if place.returns == len(self._returns):
                return None
            furthest = max(furthest, place.returns)
            before = seen[place.returns, place.early, place.value]
            self._spend(len(before))
            # It is no use to come here again with fewer operations in hand.
            if all(spent & ~place.spent for spent in before):
                before.append(place.spent)
                stack += self._choices(place)
        return self._returns[furthest][0]

    def _hurried(self, place: _Place) -> _Place:
        """Go as far as there is nothing to choose. A read that fits is best placed at once."""
        returns, early, value, spent = place
        while returns < len(self._returns):
            _, due, under_way = self._returns[returns]
            self._spend(len(under_way))
            for bit, each in under_way:
                if each.only_reads and each.after(value) is not None:
                    early |= bit
            if not early & due:
                break
            returns, early = returns + 1, early ^ due
        return _Place(returns, early, value, spent)

    def _choices(self, place: _Place) -> Iterator[_Place]:
        """The likeliest last."""
        returns, early, value, spent = place
        position, _, under_way = self._returns[returns]
        self._spend(begun := bisect_left(self._starts, position))
        tried = set()
        for index, each in enumerate(self._endless[:begun]):
            alike = each.sees, each.writes, each.unlike, each.appends
            if not spent >> index & 1 and alike not in tried:
                tried.add(alike)
                if (after := each.after(value)) is not None and after != value:
                    yield _Place(returns, early, after, spent | 1 << index)
        for bit, each in under_way:
            if not early & bit and (after := each.after(value)) is not None:
                yield _Place(returns, early | bit, after, spent)

    def _spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooHard


def _returns(
    operations: Sequence[Operation],
) -> Iterator[tuple[int, int, list[tuple[int, Operation]]]]:
    """Each return's position and bit, with all that is under way there, the next to return last.

    Bits are used again, so that a long history's numbers stay small.
    """
    bits: dict[int, int] = {}
    taken = begun = 0
    ends = [each.ended or 0 for each in operations]
    for index in sorted(range(len(operations)), key=ends.__getitem__):
        while begun < len(operations) and operations[begun].began < ends[index]:
            bits[begun] = ~taken & (taken + 1)
            taken, begun = taken | bits[begun], begun + 1
        under_way = sorted(bits, key=ends.__getitem__, reverse=True)
        yield ends[index], bits[index], [(bits[each], operations[each]) for each in under_way]
        taken ^= bits.pop(index)


def _with_deadlines(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Operations with no end are what makes a search hard, and most can be rid of that.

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
