"""Decides which members of a changing group must go on after crashes and partitions."""

from collections.abc import Iterable, Iterator

from partita.kit import Fault, History, parse, per_history
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.group import Group, nothing_withheld
from partita.problems.multicast.multicast_log import Member
from partita.problems.multicast.views import (
    InstalledView,
    ViewGroup,
    founders,
    membership_calls,
    views_of,
)
from partita.v1.multicast.multicast_pb2 import Delivery
from partita.v1.multicast.view_pb2 import View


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


def primary_partitions(history: History) -> Iterator[tuple[frozenset[int], InstalledView]]:
    """Yields the side that is able to go on, if any, with its newest view."""
    if nothing_withheld(history) is not None:  # A link that is held up for good can block a flush.
        return
    calls = membership_calls(history)
    for side in final_sides(history):
        view = views_of(history).newest(side)
        if view and view.is_majority(side):
            staying = (side & view.members).difference(calls.leaves)
            # Another side may have used the leavers' votes for a view without these nodes.
            unrivalled = staying and staying.isdisjoint(calls.suspected)
            if view.is_majority(staying) or unrivalled:
                yield side, view


def primary_group(history: History) -> Group:
    """Returns the group of the members that go on."""
    if not history.from_boot:
        return _GroupInLoad(history)
    nodes = {node for side, view in primary_partitions(history) for node in side & view.members}
    return ViewGroup(history, nodes.difference(membership_calls(history).leaves))


class _GroupInLoad(Group):
    """The members in a load: those that deliver or send a text, and all in a view with them.

    If none does, earlier suspicions may have blocked the group for good.
    """

    def __init__(self, history: History) -> None:
        super().__init__(history)
        active = {report.node for report in history.reports(Delivery)}
        active |= {message.sender.node for message in arrivals(history).left}
        self._members = set(active)
        for report in history.reports_before:
            if report.type == "View" and report.node in active:
                self._members.update(parse(View, report.data).members)
        if history.has_all_calls:
            self._members |= founders(history.scenario)

    def survives(self, member: Member) -> bool:
        return not member.crashed and member.node in self._members


def group_unchanged_in_load(history: History) -> str | None:
    """A need of a property that a load can judge only if the group stays as it was."""
    if history.from_boot:
        return None
    if views_of(history).installed or history.calls("Join", "Leave", "Suspect"):
        return "the group changed during a load, which does not see its earlier views"
    return None
