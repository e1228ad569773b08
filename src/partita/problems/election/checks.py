"""The properties of an election, read from the nodes' Leader reports."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Injected,
    NotJudged,
    Property,
    Reported,
    Scenario,
    in_order,
    kept_if,
    liveness,
    parse,
    safety,
    settle_time,
    still_sending,
)
from partita.kit.text import name_nodes
from partita.v1.election.election_pb2 import Leader

_OWN_PROTOCOL_QUIET_S = 2.0
_MOST_LEADERS_NAMED = 4


class _Vote(NamedTuple):
    """A node named a leader."""

    node: int
    leader: int
    events: tuple[int, ...]
    """The position of the report. One from before the start of a load has none."""


def _vote(report: Reported[Leader]) -> _Vote:
    return _Vote(report.node, report.message.id, (report.at,))


def _votes_before_load(history: History) -> list[_Vote]:
    return [_Vote(each.node, parse(Leader, each.data).id, ()) for each in history.reports_before]


def _final_votes(history: History) -> dict[int, _Vote]:
    """Returns whom each running node last named since it booted, and where it first did so."""
    votes = {vote.node: vote for vote in _votes_before_load(history)}
    events: list[Reported[Leader] | Injected]
    events = in_order(history.reports(Leader), history.faults("crash"))
    for event in events:
        if isinstance(event, Injected):
            votes.pop(event.node, None)
        elif event.node not in votes or votes[event.node].leader != event.message.id:
            votes[event.node] = _vote(event)
    return {node: votes[node] for node in history.running if node in votes}


@safety("agreement")
def agreement_always(history: History) -> CheckResult:
    """No node ever names any id but the highest."""
    highest = max(history.nodes)
    votes = [*_votes_before_load(history), *map(_vote, history.reports(Leader))]
    for node, leader, events in votes:
        if leader != highest:
            text = f"node {node} named {leader} as leader, but the highest id is {highest}"
            return Finding(text, events)
    return kept_if(votes, "no node named a leader")


@liveness("agreement", from_boot=False)
def agreement_once_settled(history: History) -> CheckResult:
    """Once the cluster has settled, every live node names the highest live id."""
    votes = _final_votes(history)
    if not votes:
        return NotJudged("no live node named a leader")
    highest = max(history.running)
    misled = defaultdict[int, list[int]](list)
    for vote in votes.values():
        if vote.leader != highest:
            misled[vote.leader].append(vote.node)
    if not misled:
        return None
    claims = ", and ".join(
        f"{name_nodes(nodes)} {'names' if len(nodes) == 1 else 'name'} {leader}"
        for leader, nodes in list(misled.items())[:_MOST_LEADERS_NAMED]
    )
    events = tuple(at for nodes in misled.values() for node in nodes for at in votes[node].events)
    return Finding(f"in the end {claims} as leader, but the highest live id is {highest}", events)


def termination(
    settle_s: Callable[[Scenario], float], election_messages: Collection[str] = ()
) -> Property:
    """Returns the property that an election ends, given the types that only one under way sends."""

    @liveness("termination", from_boot=False)
    def election_ends(history: History) -> CheckResult:
        """Every live node reports a Leader, and then the election is over."""
        if not history.running:
            return NotJudged("no node was up at the end")
        votes = _final_votes(history)
        if silent := [node for node in history.running if node not in votes]:
            restarted = {restart.node for restart in history.faults("restart")}
            when = " after the restart" if restarted.issuperset(silent) else ""
            return Finding(f"{name_nodes(silent)} never reported a Leader{when}")
        quiet_s = _quiet_s(history.scenario, settle_s(history.scenario))
        if finding := still_sending(history, quiet_s, "the election never ends", election_messages):
            return finding
        for node, leader, events in votes.values():
            if any(history.is_late(history.events[at], quiet_s) for at in events):
                text = f"node {node} still changes its mind at the end of the run, to {leader}"
                return Finding(text, events)
        return None

    return election_ends


def _quiet_s(scenario: Scenario, settle_s: float) -> float:
    """Returns for how long at the end of a run the election must have been over."""
    quiet_s = settle_time(scenario, settle_s) / 5
    return min(quiet_s, _OWN_PROTOCOL_QUIET_S) if scenario.own_protocol else quiet_s
