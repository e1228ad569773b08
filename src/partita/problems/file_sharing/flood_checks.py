"""The properties of a search by flooding, among all peers or only among super-peers."""

from collections import deque
from collections.abc import Iterable
from typing import Protocol

from partita.kit import CheckResult, Finding, History, NotJudged, Scenario, kept_if, safety
from partita.problems.file_sharing.calls import FileCall, calls_of
from partita.problems.file_sharing.checks import completeness_if_tested, missed
from partita.problems.file_sharing.floods import Flood, floods_of
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.uptimes import is_timely, uptimes_of
from partita.v1.file_sharing.flood_pb2 import Hit, Query


class Overlay(Protocol):
    """What `missed_holder` must know of an algorithm's links."""

    def links(self, node: int, search: FileCall) -> Iterable[int]:
        """Returns those to which the node had to send this search's Query, if they were up."""

    def index_of(self, holder: int, search: FileCall) -> int | None:
        """Returns the node that had to answer for this holder."""


def round_s(scenario: Scenario) -> float:
    """Returns the longest time from one sign of life to the next."""
    return float(scenario.params["heartbeat"] + scenario.params["timeout"])


def settled_by_s(history: History, search: FileCall) -> float:
    """Returns the time by which a link must have been made for both ends to use it in a search."""
    return history.events[search.at].time - 2 * round_s(history.scenario)


@safety("query-ids")
def query_ids(history: History) -> CheckResult:
    """A search is one flood, with an id of its own. Relays keep the id and the name."""
    return floods_of(history).findings.get("query-ids") or _kept_if_sent(history, Query)


@safety("forward-once")
def forward_once(history: History) -> CheckResult:
    """A node sends a `Query` at most once on each link, and never back to where it came from."""
    return floods_of(history).findings.get("forward-once") or _kept_if_sent(history, Query)


@safety("ttl")
def ttl(history: History) -> CheckResult:
    """A `Query` starts with the parameter `ttl`, loses one at each relay, and is never sent
    with 0."""
    return floods_of(history).findings.get("ttl") or _kept_if_sent(history, Query)


@safety("reverse-path")
def reverse_path(history: History) -> CheckResult:
    """A node answers a `Query` once, each `Hit` retraces the `Query`'s path, and a search
    learns of other nodes' files only from its own hits."""
    findings = floods_of(history).findings
    if "reverse-path" in findings:
        return findings["reverse-path"]
    if "query-ids" not in findings and (finding := _holder_without_hit(history)):
        return finding
    return _kept_if_sent(history, Hit)


RULES = (query_ids, forward_once, ttl, reverse_path)


def _kept_if_sent(history: History, kind: type[Query | Hit]) -> NotJudged | None:
    return kept_if(kind in floods_of(history).kinds_sent, f"no {kind.__name__} was sent")


def _holder_without_hit(history: History) -> Finding | None:
    roles = layout_of(history.scenario).roles
    for search in calls_of(history).finished_searches:
        if roles.get(search.node) == "super-peer":
            continue
        told = {
            holder
            for flood in floods_of(history).by_search.get(search, ())
            for holder, at in flood.origin.told_at.items()
            if at < search.last
        }
        if unheard := set(search.holders) - told - {search.node}:
            text = f"{search} named node {min(unheard)}, but no Hit for its Query had named it"
            return Finding(text, search.marks)
    return None


def missed_holder(history: History, overlay: Overlay) -> CheckResult:
    """Finds a live holder that a search left out, though its flood had to reach the holder."""
    if floods_of(history).findings:  # This would only show their consequences.
        return NotJudged("a flood broke its rules")
    calls = calls_of(history)
    for search in calls.finished_searches:
        if not is_timely(history, 0, search.last):  # The overlay need not recover from that.
            continue
        sharing = calls.sharing_during(search)
        if not (absent := sorted(sharing.keys() - {search.node, *search.holders})):
            continue
        floods = floods_of(history).by_search.get(search, [])
        parents = _must_reach(history, overlay, search, floods)
        for holder in absent:
            if (goal := overlay.index_of(holder, search)) and goal in parents:
                why = _where_it_stopped(search, floods, parents, goal, holder)
                return missed(search, sharing[holder], why)
    return completeness_if_tested(history)


def _must_reach(
    history: History, overlay: Overlay, search: FileCall, floods: list[Flood]
) -> dict[int, int]:
    """Returns the nodes that the Query had to reach, each with the one before it on a way there."""
    uptimes = uptimes_of(history)
    visits = [(node, v) for f in floods for (node, _), v in f.visits.items() if v.copies]
    if not all(uptimes.is_up(node, search.last) for node, _ in visits):
        return {}  # Hits may have died with a relay, whatever other ways there were.
    out_of_ttl = {n for n, v in visits if not v.sent_at and any(copy.ttl < 2 for copy in v.copies)}
    parents, waiting = {search.node: search.node}, deque([(search.node, 0)])
    while waiting:
        node, hops = waiting.popleft()
        if hops < history.params["ttl"] and node not in out_of_ttl:
            for other in overlay.links(node, search):
                if other not in parents and uptimes.is_up(other, search.at, search.last):
                    parents[other] = node
                    waiting.append((other, hops + 1))
    return parents


def _where_it_stopped(
    search: FileCall, floods: list[Flood], parents: dict[int, int], goal: int, holder: int
) -> str:
    """Says how far the Query got towards `goal`, which answers for the holder, or its Hit back."""
    if goal == search.node:
        return "It is one of the searcher's own leaves"
    visits = {node: visit for flood in floods for (node, _), visit in flood.visits.items()}
    if told_at := [at for flood in floods if (at := flood.origin.told_at.get(holder))]:
        when = "only after" if search.returned_before(min(told_at)) else "before"
        return f"A Hit that names it came {when} the Search returned"
    node = goal
    while node != search.node and not (node in visits and visits[node].copies):
        node, goal = parents[node], node
    if node != goal:
        return f"Node {node} did not send the Query to its neighbour, node {goal}"
    if holder not in visits[goal].answered:
        return f"The Query reached node {goal}, which sent no Hit that names it"
    heard = {at: n for n, visit in visits.items() if (at := visit.told_at.get(holder))}
    return f"Node {goal}'s Hit got no further than node {heard[max(heard)] if heard else goal}"
