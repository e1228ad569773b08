"""Follows each search's Queries and Hits, and finds the rules of a flood that they break.

A node may queue what it gets, so any copy that has reached it may be the one that it took first.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from partita.kit import Delivered, Finding, History, Sent, dispatch, per_history
from partita.kit.text import name_nodes, quoted
from partita.problems.file_sharing.calls import FileCall, calls_of
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.messages import sends_to_others
from partita.problems.file_sharing.uptimes import is_timely, uptimes_of
from partita.v1.file_sharing.flood_pb2 import Hit, Query


class QueryCopy(NamedTuple):
    """One copy of a Query that reached a node."""

    sender: int
    ttl: int


@dataclass(slots=True)
class Visit:
    """What one boot of one node has had to do with one flood."""

    copies: list[QueryCopy] = field(default_factory=list)
    taken: list[QueryCopy] | None = None
    """The copies that explain all that it has passed on."""
    sent_at: dict[int, int] = field(default_factory=dict)
    """By receiver, the position of its Query."""
    told_at: dict[int, int] = field(default_factory=dict)
    """By holder, the position at which a Hit first named it here."""
    answered: set[int] = field(default_factory=set)
    """The holders that its own Hits have named."""


@dataclass(slots=True, eq=False)
class Flood:
    """All Queries and Hits with one id."""

    id: str
    search: FileCall
    origin: Visit
    visits: defaultdict[tuple[int, int], Visit]
    """By node and boot."""
    hops: list[Sent[Query | Hit]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Query {quoted(self.id)}"


class Floods:
    def __init__(self, history: History) -> None:
        self.by_search: dict[FileCall, list[Flood]] = {}
        self.findings: dict[str, Finding] = {}
        """The first for each property."""
        self.kinds_sent: set[type] = set()
        """Which of Query and Hit were sent in some flood."""
        self._history, self._calls = history, calls_of(history)
        self._roles = layout_of(history.scenario).roles
        self._ttl: int = history.params["ttl"]
        self._by_id: dict[str, Flood] = {}
        self._by_message: dict[Sent[Any], Flood] = {}
        self._boots = Counter[int]()
        self._latest_searches: dict[tuple[int, str], FileCall] = {}
        """By node and name."""
        dispatch(
            (sends_to_others(history, Query, Hit), self._on_send),
            (history.deliveries(Query), self._on_delivery),
            (history.deliveries(Hit), self._on_delivery),
            (self._calls.searches, self._on_search),
            (history.faults("restart"), lambda restart: self._boots.update([restart.node])),
        )

    def _on_search(self, search: FileCall) -> None:
        self._latest_searches[search.node, search.name] = search

    def _find(self, name: str, sent: Sent[Any], text: str, *earlier: int) -> None:
        self.findings.setdefault(name, Finding(f"node {sent.node} {text}", (*earlier, sent.at)))

    def _visit(self, flood: Flood, node: int) -> Visit:
        return flood.visits[node, self._boots[node]]

    def _on_delivery(self, delivered: Delivered[Query | Hit]) -> None:
        if not (flood := self._by_message.get(delivered.sent)):
            return
        visit, message = self._visit(flood, delivered.node), delivered.message
        if isinstance(message, Query):
            visit.copies.append(QueryCopy(delivered.sender, message.ttl))
        else:
            for holder in message.holders:
                visit.told_at.setdefault(holder, delivered.at)

    def _on_send(self, sent: Sent[Any]) -> None:
        flood = self._by_id.get(sent.message.id)
        if isinstance(sent.message, Query):
            if flood := flood or self._begin(sent):
                self._check_query(sent, flood)
        elif flood:
            self._check_hit(sent, flood)
        elif self._history.has_all_calls:
            text = f"sent a Hit with the id {quoted(sent.message.id)}, which no Query has had"
            self._find("reverse-path", sent, text)
        if flood:
            flood.hops.append(sent)
            self.kinds_sent.add(type(sent.message))
            self._by_message[sent] = flood

    def _begin(self, sent: Sent[Query]) -> Flood | None:
        """Returns the flood that a Query with a new id begins, if the node may begin one."""
        query, uptimes = sent.message, uptimes_of(self._history)
        search = self._latest_searches.get((sent.node, query.name))
        if not (search or self._calls.knows_all_of(query.name)):
            return None  # It may be a search from before this load.
        earlier = self.by_search.get(search, []) if search else []
        heard = any(uptimes.is_up(to, sent.at) for each in earlier for to in each.origin.sent_at)
        if search is None or (heard and is_timely(self._history, search.at, sent.at)):
            cause = "its Search had a Query already" if search else "its client had not asked"
            text = f"began a flood for {quoted(query.name)} with a new id, but {cause}"
            self._find("query-ids", sent, f"{text}. A relay keeps the id and the name")
            return None
        origin = Visit()
        visits = defaultdict(Visit, {(sent.node, self._boots[sent.node]): origin})
        flood = self._by_id[query.id] = Flood(query.id, search, origin, visits)
        self.by_search.setdefault(search, []).append(flood)
        return flood

    def _check_query(self, sent: Sent[Query], flood: Flood) -> None:
        query, visit = sent.message, self._visit(flood, sent.node)
        own = self._latest_searches.get((sent.node, query.name))
        begins_own = own and own not in self.by_search and not own.returned_before(sent.at)
        if (
            query.name != flood.search.name
            or (begins_own and query.ttl == self._ttl)
            or not (visit.copies or visit is flood.origin)
        ):
            text = f"sent a Query for {quoted(query.name)} with the id {quoted(query.id)}"
            text += f", which is that of {flood.search}. Each search needs an id of its own"
            self._find("query-ids", sent, text, flood.hops[0].at)
        elif sent.to in visit.sent_at:
            text = f"sent {flood} to node {sent.to} for a second time"
            self._find("forward-once", sent, text, visit.sent_at[sent.to])
        elif visit is not flood.origin:
            self._check_relay(sent, flood, visit)
        elif query.ttl != self._ttl:
            text = f"sent its own {flood} with ttl {query.ttl}, but the parameter is {self._ttl}"
            self._find("ttl", sent, text)
        visit.sent_at.setdefault(sent.to, sent.at)

    def _check_relay(self, sent: Sent[Query], flood: Flood, visit: Visit) -> None:
        ttl, options = sent.message.ttl, visit.taken or visit.copies
        fitting = [copy for copy in options if copy.ttl == ttl + 1]
        if not (fitting and ttl):
            text = f"got {flood} with ttl {options[0].ttl} and passed it on with ttl {ttl}"
            self._find("ttl", sent, f"{text}. It must fall by one, and 0 is never sent")
        elif onward := [copy for copy in fitting if copy.sender != sent.to]:
            visit.taken = onward
        else:
            text = f"sent {flood} back to node {sent.to}, from which it had come"
            self._find("forward-once", sent, text)

    def _check_hit(self, sent: Sent[Hit], flood: Flood) -> None:
        visit, holders = self._visit(flood, sent.node), sent.message.holders
        own = [holder for holder in holders if holder not in visit.told_at]
        relays = len(own) < len(holders)
        copies = visit.taken if relays and visit.taken else visit.copies
        ways_back = sorted({copy.sender for copy in copies})
        is_index = self._roles.get(sent.node) == "super-peer"
        if visit is flood.origin:
            why = "but the search is its own"
        elif not ways_back:
            why = "but that Query had not reached it"
        elif sent.to not in ways_back:
            why = f"but it took that Query from {name_nodes(ways_back)}"
        elif twice := visit.answered.intersection(own):
            why = f"and has now answered twice for node {min(twice)}"
        elif not is_index and (others := set(own) - {sent.node}):
            why = f"naming node {min(others)}, of which no Hit for that Query had told it"
        else:
            visit.answered.update(own)
            return
        self._find("reverse-path", sent, f"sent node {sent.to} a Hit for {flood}, {why}")


floods_of = per_history(Floods)
