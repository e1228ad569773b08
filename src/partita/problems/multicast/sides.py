"""Works out from the faults alone which nodes have lost touch with each other."""

from collections.abc import Iterable

from partita.kit import Fault, History, per_history


class Sides:
    """The sets of nodes that are still in touch. They never merge again.

    A partition splits them, and a crash or a pause sets one node apart.
    """

    def __init__(self, nodes: Iterable[int]) -> None:
        self.all = [frozenset(nodes)]

    def split(self, fault: Fault) -> list[tuple[int, int]]:
        """Applies a fault, and returns the pairs of nodes that it parts, each in both orders."""
        groups = [fault.nodes] if fault.kind in ("crash", "pause") else fault.groups
        parted = []
        for group in map(frozenset, groups):
            halves = [(side & group, side - group) for side in self.all]
            self.all = [half for pair in halves for half in pair if half]
            parted += [(a, b) for inside, outside in halves for a in inside for b in outside]
        return sorted([*parted, *((b, a) for a, b in parted)])


@per_history
def final_sides(history: History) -> list[frozenset[int]]:
    """Returns the sides whose nodes are running at the end."""
    sides = Sides(history.nodes)
    for injected in history.faults():
        sides.split(injected.fault)
    return [side for side in sides.all if side.issubset(history.running)]
