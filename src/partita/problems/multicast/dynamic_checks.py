"""Checks which views there may be and must be: `majority`, `view-accuracy` and `membership`."""

from itertools import pairwise

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    first_finding,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import braced, name_nodes
from partita.problems.multicast.primary_partition import primary_partitions
from partita.problems.multicast.views import (
    InstalledView,
    founders,
    membership_calls,
    nodes_before,
    views_of,
)


@safety("majority")
def majority(history: History) -> CheckResult:
    """More than half of a view's members are in the next view or have asked to leave. A node that
    suspects half of its view or more does not deliver, in that view, what its client multicasts
    from then on."""
    views, calls = views_of(history), membership_calls(history)
    for old, new in pairwise(views.sequence.values()):
        kept = old.members & (new.members | nodes_before(calls.leaves, new.at))
        if not old.is_majority(kept):
            return Finding(
                f"node {new.node} installed {new} after {old}. Only {len(kept)} of those "
                f"{len(old.members)} members stayed or had asked to leave, which is no majority",
                (old.at, new.at),
            )
    tested = len(views.sequence) > 1
    for view in views.installed:
        suspicions = calls.suspicions[view.node]
        if view.is_majority(view.members - suspicions.keys()):
            continue
        tested = True
        for message, at in view.delivered.items():
            lost = nodes_before(suspicions, message.at) & view.members
            if message.sender is view.member and not view.is_majority(view.members - lost):
                last_suspicion_at = max((suspicions[node] for node in lost), default=view.at)
                return Finding(
                    f"node {view.node} suspected {name_nodes(sorted(lost))}, which left it no "
                    f"majority of {view}. Its client multicast {message} after that, and the node "
                    "still delivered it",
                    (last_suspicion_at, message.at, at),
                )
    return kept_if(tested, "the view never changed, and no node lost its majority")


@safety("view-accuracy")
def view_accuracy(history: History) -> CheckResult:
    """The first view holds the founders. A node comes in only once, after its `Join`, and is left
    out only after its `Leave` or after some node was told to suspect it."""
    if not (sequence := list(views_of(history).sequence.values())):
        return NotJudged("no view was installed")
    calls, first = membership_calls(history), sequence[0]
    admitted = set(founders(history.scenario))
    if first.members != admitted:
        began = f"node {first.node} began with {first}"
        return Finding(f"{began}, but the founders are {braced(sorted(admitted))}", (first.at,))
    for old, new in pairwise(sequence):
        installed, shown = f"node {new.node} installed {new}", (old.at, new.at)
        excused = nodes_before(calls.leaves, new.at) | nodes_before(calls.suspected, new.at)
        if dropped := old.members - new.members - excused:
            return Finding(
                f"{installed} without node {min(dropped)}, which had not asked to leave, and which "
                "no node had been told to suspect",
                shown,
            )
        for node in sorted(new.members - old.members):
            if node in admitted:
                return Finding(f"{installed}, which takes the former member {node} back", shown)
            if node not in nodes_before(calls.joins, new.at):
                return Finding(f"{installed}, but node {node} had not asked to join", shown)
        admitted |= new.members
    return None


@liveness("membership")
def membership(history: History) -> CheckResult:
    """If a side that goes on remains, its members all end in one view. That has none that crashed,
    were cut off or asked to leave, and each joiner on that side has been let in."""
    running = set(history.running)
    for at, call in history.open_calls:
        if call.rpc != "Multicast" and call.node in running:
            return Finding(f"{call.rpc} at node {call.node} never returned", (at,))
    with_a_view = {view.node for view in views_of(history).installed}
    if silent := (founders(history.scenario) & running) - with_a_view:
        return Finding(f"node {min(silent)} is a founder, but never reported a view")
    if not (partitions := list(primary_partitions(history))):
        return NotJudged("no side was able to go on")
    return first_finding(_wrong_final_view(history, side, view) for side, view in partitions)


def _wrong_final_view(
    history: History, side: frozenset[int], view: InstalledView
) -> Finding | None:
    views, calls = views_of(history), membership_calls(history)
    ended = f"{name_nodes(sorted(side & view.members))} could go on, but ended in {view}"
    if lost := view.members - side:
        node = min(lost)
        why = "is cut off" if node in history.running else "is down"
        shown = (view.at, calls.suspected.get(node, view.at))
        return Finding(f"{ended}, although node {node} {why}", shown)
    installers = {each.node for each in views.installed if each.number == view.number}
    if late := view.members - installers:
        text = f"node {view.node} installed {view}, but {name_nodes(sorted(late))} never did"
        return Finding(text, (view.at,))
    if leavers := view.members & calls.leaves.keys():
        node = min(leavers)
        shown = (view.at, calls.leaves[node])
        return Finding(f"{ended}, although node {node} had asked to leave", shown)
    admitted = {node for each in views.sequence.values() for node in each.members}
    if joiners := (side & calls.joins.keys()) - admitted:
        node = min(joiners)
        shown = (view.at, calls.joins[node])
        return Finding(f"{ended}, although node {node} had asked to join", shown)
    return None
