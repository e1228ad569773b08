"""Checks `view-order` and `view-synchrony`, which suit any algorithm that reports views."""

from itertools import pairwise
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, kept_if, safety
from partita.kit.text import braced
from partita.problems.multicast.multicast_log import Member, multicast_log
from partita.problems.multicast.views import InstalledView, views_of


@safety("view-order")
def view_order(history: History) -> CheckResult:
    """There is one sequence of views. A node installs those that list it, by rising number, and
    skips none."""
    return check_views_consistent(history) or _skipped_view(history)


def check_views_consistent(history: History) -> CheckResult:
    """Checks the part of `view-order` that holds even where a node may skip views."""
    views = views_of(history)
    latest: dict[Member, InstalledView] = {}
    for view in views.installed:
        first, previous = views.sequence[view.number], latest.get(view.member)
        latest[view.member] = view
        installed = f"node {view.node} installed {view}"
        if view.node not in view.members:
            return Finding(f"{installed}, of which it is no member", (view.at,))
        if view.members != first.members:
            other = f"node {first.node} had {braced(sorted(first.members))} in that view"
            return Finding(f"{installed}, but {other}", (first.at, view.at))
        if previous and previous.number >= view.number:
            return Finding(f"{installed} when it already had {previous}", (previous.at, view.at))
    return kept_if(views.installed, "no view was installed")


def _skipped_view(history: History) -> Finding | None:
    views = views_of(history)
    for member, installed in views.by_member.items():
        own = {view.number: view for view in installed}
        missed = None
        for number, view in views.sequence.items():
            if number in own and missed:
                return Finding(
                    f"node {member.node} installed {own[number]} but never {missed}, which node "
                    f"{missed.node} installed",
                    (missed.at, own[number].at),
                )
            # A node that restarts may still be listed in views that its former self missed.
            begun = member.since < 0 or (installed and installed[0].number < number)
            if number not in own and member.node in view.members and begun:
                missed = view
    return None


class _ViewChange(NamedTuple):
    """One member's step from a view to its next."""

    old: InstalledView
    new: InstalledView


@safety("view-synchrony")
def view_synchrony(history: History) -> CheckResult:
    """Nodes that go from one view to the next delivered the same set of messages in it. A message
    is delivered only in a view that has its origin."""
    views = views_of(history)
    if views.early_deliveries:
        at, member, message = views.early_deliveries[0]
        text = f"node {member.node} delivered {message} before it had reported any view"
        return Finding(text, (at,))
    for view in views.installed:
        for message, at in view.delivered.items():
            if message.sender.node not in view.members:
                return Finding(
                    f"node {view.node} delivered {message} in {view}, of which its origin, node "
                    f"{message.sender.node}, is no member",
                    (view.at, at),
                )
    changes = [_ViewChange(*pair) for own in views.by_member.values() for pair in pairwise(own)]
    if not changes:
        return NotJudged("no node went from one view to the next")
    earliest: dict[tuple[int, int], _ViewChange] = {}
    for change in sorted(changes, key=lambda change: change.new.at):
        other = earliest.setdefault((change.old.number, change.new.number), change)
        if finding := _missing_delivery(change, other) or _missing_delivery(other, change):
            return finding
    return kept_if(multicast_log(history).deliveries, "no multicast was delivered")


def _missing_delivery(change: _ViewChange, witness: _ViewChange) -> Finding | None:
    """Finds a message that the witness delivered in the old view, and the other member did not."""
    old, new = change
    for message, at in witness.old.delivered.items():
        if message in old.delivered:
            continue
        positions = [at, witness.new.at, new.at]
        instead = "never delivered it"
        if message in old.member.delivered:
            instead = "delivered it in another view"
            positions.append(old.member.delivered[message])
        return Finding(
            f"nodes {witness.old.node} and {old.node} both went from {old} to {new}. Node "
            f"{witness.old.node} delivered {message} in view {old.number}, but node {old.node} "
            f"{instead}",
            tuple(sorted(positions)),
        )
    return None
