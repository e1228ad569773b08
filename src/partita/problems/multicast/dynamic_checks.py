"""Which views there may be and must be: `majority`, `view-accuracy` and `membership`."""

from collections.abc import Iterator
from itertools import pairwise

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse
from partita.kit.text import name_nodes
from partita.kit.trace import Report
from partita.problems.multicast.arrivals import arrivals
from partita.problems.multicast.audience import Audience
from partita.problems.multicast.dynamic_calls import before, requests
from partita.problems.multicast.dynamic_workload import founders
from partita.problems.multicast.ledger import Member
from partita.problems.multicast.sides import final_sides
from partita.problems.multicast.views import Stay, ViewAudience, braced, views
from partita.problems.multicast.withheld import nothing_withheld
from partita.v1.multicast.view_pb2 import View


def _minority_acts(history: History) -> CheckResult:
    book, calls = views(history), requests(history)
    for old, new in pairwise(book.sequence.values()):
        kept = old.members & (new.members | before(calls.leaves, new.at))
        if not old.is_majority(kept):
            return Finding(
                f"node {new.node} installed {new} after {old}. Only {len(kept)} of those "
                f"{len(old.members)} members stayed or had asked to leave, which is no majority",
                (old.at, new.at),
            )
    tested = len(book.sequence) > 1
    for stay in book.stays:
        known = calls.known[stay.node]
        if stay.is_majority(stay.members - known.keys()):
            continue
        tested = True
        for message, position in stay.delivered.items():
            lost = before(known, message.at) & stay.members
            if message.sender is stay.member and not stay.is_majority(stay.members - lost):
                return Finding(
                    f"node {stay.node} suspected {name_nodes(sorted(lost))}, which left it no "
                    f"majority of {stay}. Its client multicast {message} after that, and the node "
                    "still delivered it",
                    (max(known[node] for node in lost), message.at, position),
                )
    return None if tested else NotJudged("the view never changed, and no node lost its majority")


MAJORITY = Property(
    "majority",
    "More than half of a view's members are in the next view or have asked to leave. A node that "
    "suspects half of its view or more does not deliver, in that view, what its client multicasts "
    "from then on.",
    _minority_acts,
)


def _groundless(history: History) -> CheckResult:
    book, calls, first = views(history), requests(history), founders(history.scenario)
    sequence = list(book.sequence.values())
    for view in sequence[:1]:
        if view.members != first:
            text = f"node {view.node} began with {view}, but the founders are {braced(first)}"
            return Finding(text, (view.at,))
    admitted = set(first)
    for old, new in pairwise(sequence):
        installed, shown = f"node {new.node} installed {new}", (old.at, new.at)
        excused = before(calls.leaves, new.at) | before(calls.suspected, new.at)
        if dropped := sorted(old.members - new.members - excused):
            return Finding(
                f"{installed} without node {dropped[0]}, which had not asked to leave, and which "
                "no node had been told to suspect",
                shown,
            )
        for node in sorted(new.members - old.members):
            if node in admitted:
                return Finding(f"{installed}, which takes the former member {node} back", shown)
            if node not in before(calls.joins, new.at):
                return Finding(f"{installed}, but node {node} had not asked to join", shown)
        admitted |= new.members
    return None if sequence else NotJudged("no view was installed")


VIEW_ACCURACY = Property(
    "view-accuracy",
    "The first view holds the founders. A node comes in only once, after its `Join`, and is left "
    "out only after its `Leave` or after some node was told to suspect it.",
    _groundless,
)


def _going_on(history: History) -> Iterator[tuple[frozenset[int], Stay]]:
    """The side that is able to go on, if any, with its newest view."""
    book, calls = views(history), requests(history)
    if nothing_withheld(history) is not None:  # A link that is held up for good can block a flush.
        return
    for side in final_sides(history):
        view = book.newest(side)
        if view and view.is_majority(side):
            staying = (side & view.members).difference(calls.leaves)
            # Another side may have used the leavers' votes for a view without these nodes.
            unrivalled = staying and staying.isdisjoint(calls.suspected)
            if view.is_majority(staying) or unrivalled:
                yield side, view


class _Active(Audience):
    """The members in a load: those that deliver or send a text, and all in a view with them.

    If none does, earlier suspicions may have blocked the group for good.
    """

    def __init__(self, history: History) -> None:
        super().__init__(history)
        active = {e.node for _, e in history.all(Report) if e.type == "Delivery"}
        active |= {message.sender.node for message in arrivals(history).left}
        self._members = set(active)
        for report in history.reports_before:
            if report.type == "View" and report.node in active:
                self._members.update(parse(View, report.data).members)
        if history.has_all_calls:
            self._members |= founders(history.scenario)

    def survives(self, member: Member) -> bool:
        return not member.crashed and member.node in self._members


def one_view(history: History) -> str | None:
    """A need of a property that a load can judge only if the group stays as it was."""
    if history.from_boot:
        return None
    calls = requests(history)
    if views(history).stays or calls.joins or calls.leaves or calls.suspected:
        return "the group changed during a load, which does not see its earlier views"
    return None


def primary(history: History) -> Audience:
    """The members that go on."""
    if not history.from_boot:
        return _Active(history)
    bound = {node for side, view in _going_on(history) for node in side & view.members}
    return ViewAudience(history, bound.difference(requests(history).leaves))


def _unsettled(history: History) -> CheckResult:
    book, calls, running = views(history), requests(history), set(history.running)
    for position, call in history.open_calls:
        if call.rpc != "Multicast" and call.node in running:
            return Finding(f"{call.rpc} at node {call.node} never returned", (position,))
    if silent := (founders(history.scenario) & running) - {stay.node for stay in book.stays}:
        return Finding(f"node {min(silent)} is a founder, but never reported a view")
    admitted = {node for view in book.sequence.values() for node in view.members}
    going_on = list(_going_on(history))
    for side, view in going_on:
        ended = f"{name_nodes(sorted(side & view.members))} could go on, but ended in {view}"
        if lost := sorted(view.members - side):
            why = "is cut off" if lost[0] in running else "is down"
            shown = (view.at, calls.suspected.get(lost[0], view.at))
            return Finding(f"{ended}, although node {lost[0]} {why}", shown)
        if late := view.members - {stay.node for stay in book.stays if stay.number == view.number}:
            text = f"node {view.node} installed {view}, but {name_nodes(sorted(late))} never did"
            return Finding(text, (view.at,))
        for node in sorted(view.members & calls.leaves.keys()):
            shown = (view.at, calls.leaves[node])
            return Finding(f"{ended}, although node {node} had asked to leave", shown)
        for node in sorted((side & calls.joins.keys()) - admitted):
            shown = (view.at, calls.joins[node])
            return Finding(f"{ended}, although node {node} had asked to join", shown)
    return None if going_on else NotJudged("no side was able to go on")


MEMBERSHIP = Property(
    "membership",
    "If a side that goes on remains, its members all end in one view. That has none that crashed, "
    "were cut off or asked to leave, and each joiner on that side has been let in.",
    _unsettled,
    at_end=True,
)
