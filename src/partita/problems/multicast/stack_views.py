"""What a stack's membership layer promises: views that are consistent, and right in the end."""

from partita.kit import CheckResult, Finding, History, NotJudged, Property, settle_time
from partita.problems.multicast.stack_layers import settle_s
from partita.problems.multicast.view_checks import inconsistent_views
from partita.problems.multicast.views import braced, views
from partita.problems.multicast.withheld import nothing_withheld


def _inconsistent(history: History) -> CheckResult:
    if not views(history).stays:
        return NotJudged("no view was installed")
    return inconsistent_views(history)


VIEW_CONSISTENCY = Property(
    "view-consistency",
    "A node installs only views of which it is a member, with rising numbers, and two views with "
    "the same number have the same members.",
    _inconsistent,
)


def _unsettled(history: History) -> CheckResult:
    params = history.scenario.params
    whole_s = settle_time(history.scenario, settle_s(params))
    # A node that the machine held up looks dead to the others.
    stalled_s = sum(e.seconds for e in history.stalls if history.is_late(e, whole_s))
    if stalled_s >= 2 * params["heartbeat"]:
        return NotJudged("the machine stalled near the end, so live nodes may have looked dead")
    latest, live = {view.node: view for view in views(history).stays}, history.running
    for node in live:
        if not (view := latest.get(node)):
            return Finding(f"node {node} never reported a View")
        said, first = f"node {node} ended in {view}", latest[live[0]]
        if view.members != set(live):
            return Finding(f"{said}, but the nodes that were up are {braced(live)}", (view.at,))
        if view.number != first.number:
            return Finding(f"{said}, but node {first.node} in {first}", (first.at, view.at))
        if history.is_late(history.events[view.at], whole_s / 3):
            text = f"node {node} installed {view} long after the last fault: views keep changing"
            return Finding(text, (view.at,))
    return None if live else NotJudged("no node was up at the end")


VIEW_CONVERGENCE = Property(
    "view-convergence",
    "In the end, the nodes that are up stay in one view, and they are its members.",
    _unsettled,
    at_end=True,
    needs=(nothing_withheld,),
)
