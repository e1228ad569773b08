"""Checks that the views of a stack's membership layer are consistent, and right in the end."""

from partita.kit import CheckResult, Finding, History, NotJudged, liveness, safety, settle_time
from partita.kit.text import braced
from partita.problems.multicast.stack_layers import settle_s
from partita.problems.multicast.view_checks import check_views_consistent
from partita.problems.multicast.views import views_of
from partita.problems.multicast.withheld import nothing_withheld


@safety("view-consistency")
def view_consistency(history: History) -> CheckResult:
    """A node installs only views of which it is a member, with rising numbers, and two views with
    the same number have the same members."""
    return check_views_consistent(history)


@liveness("view-convergence", needs=(nothing_withheld,))
def view_convergence(history: History) -> CheckResult:
    """In the end, the nodes that are up stay in one view, and they are its members."""
    settling_s = settle_time(history.scenario, settle_s(history.params))
    stalled_s = sum(stall.seconds for stall in history.stalls if history.is_late(stall, settling_s))
    if stalled_s >= 2 * history.params["heartbeat"]:
        return NotJudged("the machine stalled near the end, so live nodes may have looked dead")
    live = history.running
    latest = {view.node: view for view in views_of(history).installed}
    for node in live:
        if not (view := latest.get(node)):
            return Finding(f"node {node} never reported a View")
        ended, first = f"node {node} ended in {view}", latest[live[0]]
        if view.members != set(live):
            return Finding(f"{ended}, but the nodes that were up are {braced(live)}", (view.at,))
        if view.number != first.number:
            return Finding(f"{ended}, but node {first.node} in {first}", (first.at, view.at))
        if history.is_late(history.events[view.at], settling_s / 3):
            text = f"node {node} installed {view} long after the last fault: views keep changing"
            return Finding(text, (view.at,))
    return None if live else NotJudged("no node was up at the end")
