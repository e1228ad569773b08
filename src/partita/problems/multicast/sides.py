"""Who has lost touch with whom, from the faults alone."""

from collections.abc import Iterable

from partita.kit import Fault, History, per_history
from partita.kit.trace import Inject


class Sides:
    """A partition splits them, and a crash or a pause sets one node apart. They never merge."""

    def __init__(self, nodes: Iterable[int]) -> None:
        self.all = [frozenset(nodes)]

    def split(self, fault: Fault) -> list[tuple[int, int]]:
        """The pairs that this fault parts, each in both orders."""
        groups = [fault.nodes] if fault.kind in ("crash", "pause") else fault.groups
        parted = []
        for group in map(frozenset, groups):
            halves = [(side & group, side - group) for side in self.all]
            self.all = [half for pair in halves for half in pair if half]
            parted += [(a, b) for inside, outside in halves for a in inside for b in outside]
        return sorted([*parted, *((b, a) for a, b in parted)])


@per_history
def final_sides(history: History) -> list[frozenset[int]]:
    """Those whose nodes are running at the end."""
    sides, running = Sides(history.scenario.nodes), set(history.running)
    for _, inject in history.all(Inject):
        sides.split(inject.fault)
    return [side for side in sides.all if side <= running]
