"""The properties of a search by flooding, among all peers or only among super-peers."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from partita.kit import CheckResult, Finding, History, NotJudged, Property, Scenario, only_kept_if
from partita.problems.file_sharing.checks import any_complete_search, missed
from partita.problems.file_sharing.floods import Flood, floods_of
from partita.problems.file_sharing.ledger import Call, ledger_of, timed_property


class Overlay(Protocol):
    def links(self, node: int, search: Call) -> Iterable[int]:
        """Those to which the node had to send this search's Query, if they were up."""

    def index_of(self, holder: int, search: Call) -> int | None:
        """The node that had to answer for this holder."""


def round_s(scenario: Scenario) -> float:
    """The longest time from one sign of life to the next."""
    return float(scenario.params["heartbeat"] + scenario.params["timeout"])


def grace_s(scenario: Scenario) -> float:
    """After this long, both ends of a new link must use it."""
    return 2 * round_s(scenario)


def _flaw(name: str, history: History) -> Finding | None:
    return floods_of(history).flaws.get(name)


def _not_by_hits(history: History) -> Finding | None:
    ledger, floods = ledger_of(history), floods_of(history)
    if "reverse-path" in floods.flaws or "query-ids" in floods.flaws:
        return floods.flaws.get("reverse-path")
    for search, returned_at in ledger.finished("Search"):
        if ledger.layout.roles.get(search.node) == "super-peer":
            continue
        own = floods.of_search.get(search, ())
        told = {holder for f in own for holder, at in f.origin.told.items() if at < returned_at}
        if unheard := set(search.holders) - told - {search.node}:
            text = f"{search} named node {min(unheard)}, but no Hit for its Query had named it"
            return Finding(text, (search.at, returned_at))
    return None


def _any_sent(kind: str, history: History) -> bool:
    floods = (flood for each in floods_of(history).of_search.values() for flood in each)
    return any(send.type == kind for flood in floods for _, send in flood.hops)


def _rule(name: str, meaning: str) -> Property:
    promise = Property(name, meaning, partial(_flaw, name))
    return only_kept_if(promise, partial(_any_sent, "Query"), "no Query was sent")


RULES = (
    _rule(
        "query-ids",
        "A search is one flood, with an id of its own. Relays keep the id and the name.",
    ),
    _rule(
        "forward-once",
        "A node sends a `Query` at most once on each link, and never back to where it came from.",
    ),
    _rule(
        "ttl",
        "A `Query` starts with the parameter `ttl`, loses one at each relay, and is never sent "
        "with 0.",
    ),
    only_kept_if(
        Property(
            "reverse-path",
            "A node answers a `Query` once, each `Hit` retraces the `Query`'s path, and a search "
            "learns of other nodes' files only from its own hits.",
            _not_by_hits,
        ),
        partial(_any_sent, "Hit"),
        "no Hit was sent",
    ),
)


def _reach(
    history: History, overlay: Overlay, search: Call, until: int, floods: list[Flood]
) -> dict[int, int]:
    """The nodes that the Query had to reach, each with the one before it on a way there."""
    ledger = ledger_of(history)
    visits = [(node, v) for f in floods for (node, _), v in f.visits.items() if v.copies]
    if not all(ledger.up(node, until) for node, _ in visits):
        return {}  # Hits may have died with a relay, whatever other ways there were.
    spent = {node for node, v in visits if not v.sent and any(ttl < 2 for _, ttl in v.copies)}
    before, waiting = {search.node: search.node}, deque([(search.node, 0)])
    while waiting:
        node, hops = waiting.popleft()
        if hops < history.scenario.params["ttl"] and node not in spent:
            for other in overlay.links(node, search):
                if other not in before and ledger.up(other, search.at, until):
                    before[other] = node
                    waiting.append((other, hops + 1))
    return before


def _where_it_stopped(
    search: Call, floods: list[Flood], before: dict[int, int], goal: int, holder: int
) -> str:
    if goal == search.node:
        return "It is one of the searcher's own leaves"
    visits = {node: visit for flood in floods for (node, _), visit in flood.visits.items()}
    if told := [flood.origin.told[holder] for flood in floods if holder in flood.origin.told]:
        when = "only after" if search.returned_before(min(told)) else "before"
        return f"A Hit that names it came {when} the Search returned"
    node = goal
    while node != search.node and not (node in visits and visits[node].copies):
        node, goal = before[node], node
    if node != goal:
        return f"Node {node} did not send the Query to its neighbour, node {goal}"
    if holder not in visits[goal].answered:
        return f"The Query reached node {goal}, which sent no Hit that names it"
    heard = {at: n for n, visit in visits.items() if (at := visit.told.get(holder))}
    return f"Node {goal}'s Hit got no further than node {heard[max(heard)] if heard else goal}"


def completeness(meaning: str, overlay_of: Callable[[History], Overlay]) -> Property:
    def check(history: History) -> CheckResult:
        ledger = ledger_of(history)
        if floods_of(history).flaws:  # It would only show their sequel.
            return NotJudged("a flood broke its rules")
        for search, returned_at in ledger.finished("Search"):
            if not ledger.is_timely(0, returned_at):  # The overlay need not recover from that.
                continue
            sharing = ledger.sharing(search.name, search.at, returned_at)
            if not (absent := sorted(sharing.keys() - {search.node, *search.holders})):
                continue
            overlay, floods = overlay_of(history), floods_of(history).of_search.get(search, [])
            before = _reach(history, overlay, search, returned_at, floods)
            for holder in absent:
                if (goal := overlay.index_of(holder, search)) and goal in before:
                    why = _where_it_stopped(search, floods, before, goal, holder)
                    return missed(search, sharing[holder], why)
        return None

    promise = timed_property("completeness", meaning, check)
    return only_kept_if(promise, any_complete_search, "no search had to find a holder")
