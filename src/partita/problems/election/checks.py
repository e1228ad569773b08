"""What every election promises, read from the nodes' Leader reports."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Property,
    Scenario,
    parse,
    settle_time,
)
from partita.kit.text import name_nodes, tally
from partita.kit.trace import Inject, Report
from partita.v1.election.election_pb2 import Leader

Settle = Callable[[Scenario], float]
_OWN_PROTOCOL_QUIET_S = 2.0


class _Belief(NamedTuple):
    leader: int
    events: tuple[int, ...]
    """The report that began it. A load has none for a belief from before its start."""


def _beliefs(history: History) -> dict[int, _Belief]:
    """For each node, whom it last named since it booted, and where it first did so."""
    beliefs = {
        report.node: _Belief(parse(Leader, report.data).id, ()) for report in history.reports_before
    }
    for position, event in history.merged(Report, Inject):
        if isinstance(event, Report):
            leader = parse(Leader, event.data).id
            if event.node not in beliefs or beliefs[event.node].leader != leader:
                beliefs[event.node] = _Belief(leader, (position,))
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            beliefs.pop(event.fault.node or 0, None)
    return {node: beliefs[node] for node in history.running if node in beliefs}


def _disagreement(history: History) -> CheckResult:
    highest, wrong = max(history.running, default=0), defaultdict(list)
    beliefs = _beliefs(history)
    for node, (leader, _) in beliefs.items():
        if leader != highest:
            wrong[leader].append(node)
    if not wrong:
        return None if beliefs else NotJudged("no live node named a leader")
    camps = ", and ".join(
        f"{name_nodes(nodes)} {'names' if len(nodes) == 1 else 'name'} {leader}"
        for leader, nodes in list(wrong.items())[:4]
    )
    shown = tuple(at for nodes in wrong.values() for node in nodes for at in beliefs[node].events)
    return Finding(f"in the end {camps} as leader, but the highest live id is {highest}", shown)


def _wrong_report(history: History) -> CheckResult:
    highest = max(history.scenario.nodes)
    reports: list[tuple[Report, tuple[int, ...]]] = [(each, ()) for each in history.reports_before]
    reports += [(report, (position,)) for position, report in history.all(Report)]
    for report, shown in reports:
        if (leader := parse(Leader, report.data).id) != highest:
            message = (
                f"node {report.node} named {leader} as leader, but the highest id is {highest}"
            )
            return Finding(message, shown)
    return None if reports else NotJudged("no node named a leader")


SETTLED_AGREEMENT = Property(
    "agreement",
    "Once the cluster has settled, every live node names the highest live id.",
    _disagreement,
    at_end=True,
    from_boot=False,
)
ALWAYS_AGREEMENT = Property(
    "agreement", "No node ever names any id but the highest.", _wrong_report
)


def _quiet_s(scenario: Scenario, settle_s: Settle) -> float:
    """For how long at the end of a run the election must have been over."""
    quiet_s = settle_time(scenario, settle_s(scenario)) / 5
    return min(quiet_s, _OWN_PROTOCOL_QUIET_S) if scenario.own_protocol else quiet_s


def termination(settle_s: Settle, campaign: Collection[str]) -> Property:
    """`campaign` holds the messages that only an election under way would send."""

    def check(history: History) -> CheckResult:
        if not history.running:
            return NotJudged("no node was up at the end")
        beliefs, window_s = _beliefs(history), _quiet_s(history.scenario, settle_s)
        if silent := [node for node in history.running if node not in beliefs]:
            return Finding(f"{name_nodes(silent)} never reported a Leader{_since(history, silent)}")
        votes = [pair for pair in history.peer_sends if pair[1].type in campaign]
        if late := [pair for pair in votes if history.is_late(pair[1], window_s)]:
            return Finding(
                f"the election never ends: after the cluster had had its time to settle, "
                f"the last {window_s:g}s still saw {tally(late)}",
                (late[0][0],),
            )
        for node, (leader, shown) in beliefs.items():
            if any(history.is_late(history.events[at], window_s) for at in shown):
                message = f"node {node} still changes its mind at the end of the run, to {leader}"
                return Finding(message, shown)
        return None

    meaning = "Every live node reports a Leader, and then the election is over."
    return Property("termination", meaning, check, at_end=True, from_boot=False)


def _since(history: History, nodes: list[int]) -> str:
    restarted = {e.fault.node for _, e in history.all(Inject) if e.fault.kind == "restart"}
    return " after the restart" if restarted.issuperset(nodes) else ""
