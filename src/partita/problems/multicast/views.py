"""Reads who installed which view, what it delivered there, and the calls that ask for another."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from partita.kit import History, Scenario, group_by, last_before, per_history
from partita.kit.figures import Phase
from partita.kit.text import braced
from partita.problems.multicast.group import Group
from partita.problems.multicast.multicast_log import Delivery, Member, Multicast, multicast_log
from partita.v1.multicast.view_pb2 import View


@dataclass(slots=True, eq=False)
class InstalledView:
    """A view as one member installed it."""

    member: Member
    at: int
    """The position of its report."""
    number: int
    members: frozenset[int]
    delivered: dict[Multicast, int] = field(default_factory=dict)
    """What the member delivered in this view, with the position of each report."""

    @property
    def node(self) -> int:
        return self.member.node

    def is_majority(self, nodes: Iterable[int]) -> bool:
        """Returns True if these nodes include more than half of the view."""
        return 2 * len(self.members.intersection(nodes)) > len(self.members)

    def __str__(self) -> str:
        return f"view {self.number} {braced(sorted(self.members))}"


class Views:
    """The views that were installed in one run."""

    def __init__(self, history: History) -> None:
        log = multicast_log(history)
        self.installed: list[InstalledView] = []
        """All members' views, in the order of the trace."""
        self.by_member: dict[Member, list[InstalledView]] = {member: [] for member in log.members}
        self.early_deliveries: list[Delivery] = []
        """The deliveries that came before their member's first view."""
        boots_by_node = group_by(log.members, attrgetter("node"))
        for report in history.reports(View):
            if boots := boots_by_node[report.node]:
                member = boots[bisect_right(boots, report.at, key=attrgetter("since")) - 1]
                members = frozenset(report.message.members)
                view = InstalledView(member, report.at, report.message.number, members)
                self.installed.append(view)
                self.by_member[member].append(view)
        for delivery in log.deliveries:
            if current := last_before(self.by_member[delivery.member], delivery.at):
                current.delivered[delivery.message] = delivery.at
            else:
                self.early_deliveries.append(delivery)
        first = {view.number: view for view in reversed(self.installed)}
        self.sequence = dict(sorted(first.items()))
        """The first installation of each view, by rising number."""

    def newest(self, nodes: frozenset[int]) -> InstalledView | None:
        """Returns the highest view that any of these nodes installed."""
        own = (view for view in self.installed if view.node in nodes)
        return max(own, key=attrgetter("number"), default=None)


views_of = per_history(Views)


class ViewGroup(Group):
    """The group of those `nodes` that have a view, each from its first view on."""

    def __init__(self, history: History, nodes: Iterable[int]) -> None:
        super().__init__(history)
        self._nodes = set(nodes)
        self._views = views_of(history).by_member
        by_number = sorted(views_of(history).installed, key=attrgetter("number"))
        self._last_view = {message: view.number for view in by_number for message in view.delivered}

    def survives(self, member: Member) -> bool:
        return not member.crashed and member.node in self._nodes and bool(self._views[member])

    def is_recipient(self, member: Member, message: Multicast) -> bool:
        own, number = self._views[member], self._last_view.get(message)
        return bool(own) and (number is None or number >= own[0].number)


def view_phases(history: History) -> Iterator[Phase]:
    """Yields the figures that show each node's current view."""
    for view in views_of(history).installed:
        yield Phase(view.at, view.node, str(view), strong=True)


class MembershipCalls:
    """Each table gives, by node, the position of the first such call."""

    def __init__(self, history: History) -> None:
        self.joins: dict[int, int] = {}
        self.leaves: dict[int, int] = {}
        self.suspected: dict[int, int] = {}
        """Where any node was told to suspect this one."""
        self.suspicions: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """For each node, whom it suspects, from the call's return: then it is sure to know."""
        for call in history.calls("Join"):
            self.joins.setdefault(call.node, call.at)
        for call in history.calls("Leave"):
            self.leaves.setdefault(call.node, call.at)
        for call in history.calls("Suspect"):
            self.suspected.setdefault(call.request.node, call.at)
            if call.returned_at is not None:
                self.suspicions[call.node].setdefault(call.request.node, call.returned_at)


membership_calls = per_history(MembershipCalls)


def nodes_before(table: dict[int, int], position: int) -> set[int]:
    """Returns the nodes whose entry in a table of `MembershipCalls` is before this position."""
    return {node for node, at in table.items() if at < position}


def founders(scenario: Scenario) -> frozenset[int]:
    """Returns the members of the first view."""
    return frozenset(scenario.nodes).difference(scenario.workload.joins)
