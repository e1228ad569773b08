"""Operations on a register, and what their values tell the search for an order beforehand."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise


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


class Reads:
    """What the reads of a history see, which tells the search what need not be tried."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._has_unlike = any(each.unlike is not None for each in operations)
        named = {value for each in operations for value in (each.sees, each.unlike)}
        self._values = sorted(value for value in named if value is not None)
        self._text = "".join(_longest(self._values))
        self.unseen = self._text + "?"
        """Stands for every value that no read sees, whatever is appended to it."""

    def canonical(self, value: str) -> str:
        """Returns the value, or `unseen` if it makes no difference which it is."""
        index = bisect_left(self._values, value)
        is_start = index < len(self._values) and self._values[index].startswith(value)
        return value if is_start else self.unseen

    def is_invisible(self, operation: Operation) -> bool:
        """Returns True for a write or append that does nothing but leave an unseen value."""
        if operation.only_reads or operation.sees is not None or self._has_unlike:
            return False
        if operation.writes is None:
            return operation.appends not in self._text
        return self.canonical(operation.writes + operation.appends) is self.unseen


def with_deadlines(operations: Sequence[Operation]) -> Iterator[Operation]:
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


def _longest(values: Iterable[str]) -> list[str]:
    """Returns the values that are not the start of another."""
    return [a for a, b in pairwise([*sorted(set(values)), ""]) if not b.startswith(a)]


def with_appends_as_swaps(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Yields an equivalent history, in which an append names what it saw if a read shows that."""
    starts = Counter(["", *(o.writes + o.appends for o in operations if o.writes is not None)])
    pieces = Counter(each.appends for each in operations if each.appends and each.writes is None)
    seen = (each.sees for each in operations if each.sees and each.ended is not None)
    before: dict[str, str] = {}
    for value in _longest(seen):
        for start, end in pairwise(_only_split(value, starts, pieces)):
            before[value[start:end]] = value[:start]
    for each in operations:
        if each.appends in before and each.writes is None and each.sees is None:
            old = before[each.appends]
            yield replace(each, sees=old, writes=old + each.appends, appends="")
        else:
            yield each


def _only_split(value: str, starts: Counter[str], pieces: Counter[str]) -> list[int]:
    """Returns where each part ends, if just one write and one row of appends make this value."""
    ways = Counter(
        {len(start): count for start, count in starts.items() if value.startswith(start)}
    )
    lengths, came_from = {len(piece) for piece in pieces}, {}
    for start in range(len(value)):
        for end in (start + length for length in lengths if ways[start]):
            if end <= len(value) and (count := pieces[value[start:end]]):
                ways[end] += ways[start] * count
                came_from[end] = start
    ends = [len(value)] if ways[len(value)] == 1 else []
    while ends and ends[-1] in came_from:
        ends.append(came_from[ends[-1]])
    return ends[::-1]


def readers_of_unique_values(operations: Sequence[Operation]) -> dict[str, list[Operation]]:
    """Returns the operations that see each value which cannot come back once it is gone."""
    writers = Counter(["", *(o.writes + o.appends for o in operations if o.writes is not None)])
    endings = tuple({each.appends for each in operations if each.appends and each.writes is None})
    readers = defaultdict(list)
    for each in operations:
        if each.sees is not None and writers[each.sees] == 1 and not each.sees.endswith(endings):
            readers[each.sees].append(each)
    return readers
