"""Who installed which view and what it delivered there, from `View` and `Delivery` reports."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from partita.kit import History, parse, per_history
from partita.kit.figures import Phase
from partita.kit.trace import Report
from partita.problems.multicast.audience import Audience
from partita.problems.multicast.ledger import Delivered, Member, Multicast, ledger
from partita.v1.multicast.view_pb2 import View

_LISTED_NODES = 12


def braced(nodes: Iterable[int]) -> str:
    ids = [*map(str, sorted(nodes))]
    return "{" + ", ".join(ids[:_LISTED_NODES] + ["…"] * (len(ids) > _LISTED_NODES)) + "}"


@dataclass(slots=True, eq=False)
class Stay:
    """One member's time in one view."""

    member: Member
    at: int
    """The position of its report."""
    number: int
    members: frozenset[int]
    delivered: dict[Multicast, int] = field(default_factory=dict)
    """With the position of each report."""

    @property
    def node(self) -> int:
        return self.member.node

    def is_majority(self, nodes: Iterable[int]) -> bool:
        return 2 * len(self.members.intersection(nodes)) > len(self.members)

    def __str__(self) -> str:
        return f"view {self.number} {braced(self.members)}"


class Views:
    def __init__(self, history: History) -> None:
        book = ledger(history)
        self.stays: list[Stay] = []
        """In the order of the trace."""
        self.of: dict[Member, list[Stay]] = {member: [] for member in book.members}
        self.viewless: list[Delivered] = []
        """Deliveries before their member's first view."""
        boots = defaultdict(list)
        for member in book.members:
            boots[member.node].append(member)
        for position, report in history.all(Report):
            if report.type == "View" and (own := boots.get(report.node)):
                member = own[bisect_right(own, position, key=lambda each: each.since) - 1]
                view = parse(View, report.data)
                self.stays.append(Stay(member, position, view.number, frozenset(view.members)))
                self.of[member].append(self.stays[-1])
        for each in book.deliveries:
            stays = self.of[each.member]
            if index := bisect_right(stays, each.at, key=lambda stay: stay.at):
                stays[index - 1].delivered[each.message] = each.at
            else:
                self.viewless.append(each)
        first = {stay.number: stay for stay in reversed(self.stays)}
        self.sequence = dict(sorted(first.items()))
        """By rising number: the first installation of each view."""

    def newest(self, nodes: frozenset[int]) -> Stay | None:
        """The highest view that any of them installed."""
        own = (stay for stay in self.stays if stay.node in nodes)
        return max(own, key=lambda stay: stay.number, default=None)


views = per_history(Views)


class ViewAudience(Audience):
    """It binds the nodes in `bound` that have a view, each from its first view on."""

    def __init__(self, history: History, bound: Iterable[int]) -> None:
        super().__init__(history)
        self._views, self._bound = views(history), set(bound)
        by_number = sorted(self._views.stays, key=lambda stay: stay.number)
        self._last_view = {each: stay.number for stay in by_number for each in stay.delivered}

    def survives(self, member: Member) -> bool:
        return not member.crashed and member.node in self._bound and bool(self._views.of[member])

    def owes(self, member: Member, message: Multicast) -> bool:
        stays, number = self._views.of[member], self._last_view.get(message)
        return bool(stays) and (number is None or number >= stays[0].number)


def view_phases(history: History) -> Iterator[Phase]:
    for stay in views(history).stays:
        yield Phase(stay.at, stay.node, str(stay), strong=True)
