"""Each search's Queries and Hits, and the rules of a flood that they break.

A node may queue what it gets, so any copy that has reached it may be the one that it took first.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from partita.kit import Finding, History, parse, per_history
from partita.kit.text import name_nodes
from partita.kit.trace import Deliver, Inject, Invoke, Send
from partita.problems.file_sharing.ledger import Call, ledger_of, quoted
from partita.v1.file_sharing.flood_pb2 import Hit, Query


@dataclass(slots=True)
class Visit:
    """What one boot of one node has had to do with one flood."""

    copies: list[tuple[int, int]] = field(default_factory=list)
    """The sender and the ttl of each that came."""
    taken: list[tuple[int, int]] | None = None
    """Those of them that explain all that it has passed on."""
    sent: dict[int, int] = field(default_factory=dict)
    """By receiver, the position of its Query."""
    told: dict[int, int] = field(default_factory=dict)
    """By holder, the position at which a Hit first named it here."""
    answered: set[int] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Flood:
    id: str
    search: Call
    origin: Visit
    visits: defaultdict[tuple[int, int], Visit]
    """By node and boot."""
    hops: list[tuple[int, Send]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Query {quoted(self.id)}"


class Floods:
    def __init__(self, history: History) -> None:
        self.of_search: dict[Call, list[Flood]] = {}
        self.flaws: dict[str, Finding] = {}
        """The first for each property."""
        self._ledger = ledger = ledger_of(history)
        self._ttl: int = history.scenario.params["ttl"]
        self._has_all_calls = history.has_all_calls
        self._by_id: dict[str, Flood] = {}
        self._boots = Counter[int]()
        self._latest: dict[tuple[int, str], Call] = {}
        searches = {call.at: call for call in ledger.calls["Search"]}
        under_way: dict[int, tuple[Flood, int, Query | Hit]] = {}
        for position, event in history.merged(Send, Deliver, Invoke, Inject):
            if isinstance(event, Send):
                if event.type in ("Query", "Hit") and event.to != event.node:
                    under_way.update(self._send(position, event))
            elif isinstance(event, Deliver):
                if event.message in under_way:
                    self._receive(position, event.node, *under_way[event.message])
            elif search := searches.get(position):
                self._latest[search.node, search.name] = search
            elif isinstance(event, Inject) and event.fault.kind == "restart":
                self._boots[event.fault.node or 0] += 1

    def _flaw(self, name: str, send: Send, text: str, *positions: int) -> None:
        self.flaws.setdefault(name, Finding(f"node {send.node} {text}", positions))

    def _visit(self, flood: Flood, node: int) -> Visit:
        return flood.visits[node, self._boots[node]]

    def _receive(self, at: int, node: int, flood: Flood, sender: int, message: Query | Hit) -> None:
        visit = self._visit(flood, node)
        if isinstance(message, Query):
            visit.copies.append((sender, message.ttl))
        else:
            for holder in message.holders:
                visit.told.setdefault(holder, at)

    def _send(self, at: int, send: Send) -> dict[int, tuple[Flood, int, Query | Hit]]:
        message = parse(Query, send.data) if send.type == "Query" else parse(Hit, send.data)
        if isinstance(message, Query):
            if flood := self._by_id.get(message.id) or self._begin(at, send, message):
                self._query(at, send, flood, message)
        elif flood := self._by_id.get(message.id):
            self._hit(at, send, flood, message)
        elif self._has_all_calls:
            text = f"sent a Hit with the id {quoted(message.id)}, which no Query has had"
            self._flaw("reverse-path", send, text, at)
        if not flood:
            return {}
        flood.hops.append((at, send))
        return {send.message: (flood, send.node, message)}

    def _begin(self, at: int, send: Send, query: Query) -> Flood | None:
        search = self._latest.get((send.node, query.name))
        if not (search or self._ledger.knows_all_of(query.name)):
            return None  # It may be a search from before this load.
        earlier = self.of_search.get(search, []) if search else []
        heard = any(self._ledger.up(to, at) for flood in earlier for to in flood.origin.sent)
        if search is None or (heard and self._ledger.is_timely(search.at, at)):
            cause = "its Search had a Query already" if search else "its client had not asked"
            text = f"began a flood for {quoted(query.name)} with a new id, but {cause}"
            self._flaw("query-ids", send, f"{text}. A relay keeps the id and the name", at)
            return None
        visits = defaultdict(Visit, {(send.node, self._boots[send.node]): (origin := Visit())})
        self._by_id[query.id] = flood = Flood(query.id, search, origin, visits)
        self.of_search.setdefault(search, []).append(flood)
        return flood

    def _query(self, at: int, send: Send, flood: Flood, query: Query) -> None:
        visit, own = self._visit(flood, send.node), self._latest.get((send.node, query.name))
        begins = own and own not in self.of_search and not own.returned_before(at)
        if (
            query.name != flood.search.name
            or (begins and query.ttl == self._ttl)
            or not (visit.copies or visit is flood.origin)
        ):
            text = f"sent a Query for {quoted(query.name)} with the id {quoted(query.id)}"
            text += f", which is that of {flood.search}. Each search needs an id of its own"
            self._flaw("query-ids", send, text, flood.hops[0][0], at)
        elif send.to in visit.sent:
            text = f"sent {flood} to node {send.to} for a second time"
            self._flaw("forward-once", send, text, visit.sent[send.to], at)
        elif visit is not flood.origin:
            self._forward(at, send, flood, visit, query.ttl)
        elif query.ttl != self._ttl:
            text = f"sent its own {flood} with ttl {query.ttl}, but the parameter is {self._ttl}"
            self._flaw("ttl", send, text, at)
        visit.sent.setdefault(send.to, at)

    def _forward(self, at: int, send: Send, flood: Flood, visit: Visit, ttl: int) -> None:
        options = visit.taken or visit.copies
        fitting = [copy for copy in options if copy[1] == ttl + 1]
        if not (fitting and ttl):
            text = f"got {flood} with ttl {options[0][1]} and passed it on with ttl {ttl}"
            self._flaw("ttl", send, f"{text}. It must fall by one, and 0 is never sent", at)
        elif onward := [copy for copy in fitting if copy[0] != send.to]:
            visit.taken = onward
        else:
            text = f"sent {flood} back to node {send.to}, from which it had come"
            self._flaw("forward-once", send, text, at)

    def _hit(self, at: int, send: Send, flood: Flood, hit: Hit) -> None:
        visit = self._visit(flood, send.node)
        own = [holder for holder in hit.holders if holder not in visit.told]
        relays = len(own) < len(hit.holders)
        ways = sorted({sender for sender, _ in (relays and visit.taken) or visit.copies})
        is_index = self._ledger.layout.roles.get(send.node) == "super-peer"
        if visit is flood.origin:
            why = "but the search is its own"
        elif not ways:
            why = "but that Query had not reached it"
        elif send.to not in ways:
            why = f"but it took that Query from {name_nodes(ways)}"
        elif twice := visit.answered.intersection(own):
            why = f"and has now answered twice for node {min(twice)}"
        elif not is_index and (others := set(own) - {send.node}):
            why = f"naming node {min(others)}, of which no Hit for that Query had told it"
        else:
            visit.answered.update(own)
            return
        self._flaw("reverse-path", send, f"sent node {send.to} a Hit for {flood}, {why}", at)


floods_of = per_history(Floods)
