"""Each call, and the versions of each document."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from operator import attrgetter

from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Deliver, Invoke, Return, Send
from partita.problems.three_tier.tiers import host_of, is_of_a_load, tiers_of
from partita.v1.three_tier import three_tier_pb2 as pb

_QUOTED_CHARS = 40


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    rpc: str
    subject: str
    """A URL, or the word of a search."""
    servers: tuple[int, ...]
    """The data nodes that it needs. None if it names a server that there is not."""
    text: str = ""
    returned_at: int | None = None
    aborted: bool = False
    page: pb.Page | None = None
    stored_at: int | None = None
    """Where its Update first reached its data node."""

    @property
    def until(self) -> float:
        return inf if self.returned_at is None else self.returned_at

    @property
    def last(self) -> int:
        return self.at if self.returned_at is None else self.returned_at

    def __str__(self) -> str:
        what = f"{quoted(self.text)} at " * (self.rpc == "Store") + quoted(self.subject)
        return f"node {self.node}'s {self.rpc} {'for' if self.rpc == 'Search' else 'of'} {what}"


def _later(one: Call, other: Call) -> Call:
    return one if one.at > other.at else other


class Versions:
    """The Stores of one URL, in the order in which they began."""

    def __init__(self, stores: list[Call]) -> None:
        self._stores, self._began = stores, [store.at for store in stores]
        self._latest_end = list(accumulate((store.until for store in stores), max))
        done = sorted((each for each in stores if each.page is not None), key=attrgetter("until"))
        self._ended = [store.until for store in done]
        self._newest = list(accumulate(done, _later))

    def finished_before(self, read: Call) -> Call | None:
        """The last to begin of those. It has replaced all that had finished by then."""
        count = bisect_left(self._ended, read.at)
        return self._newest[count - 1] if count else None

    def visible_to(self, read: Call) -> Iterator[Call]:
        floor = newest.at if (newest := self.finished_before(read)) else -1
        for index in reversed(range(bisect_left(self._began, read.until))):
            if self._latest_end[index] < floor:
                return
            if self._stores[index].until >= floor:
                yield self._stores[index]


class Calls:
    def __init__(self, history: History) -> None:
        self.tiers = tiers_of(history.scenario.nodes)
        self.by_id: dict[int, Call] = {}
        self.stores: dict[str, Call] = {}
        """By text."""
        self.strays: list[tuple[int, Call, Send]] = []
        """Updates that went to another node than their URL names."""
        self._servers = {str(node): (node,) for node in self.tiers.data}
        carried: dict[int, Call] = {}
        for at, event in history.merged(Invoke, Return, Abort, Send, Deliver):
            if isinstance(event, Invoke):
                self.by_id[event.call] = self._call(at, event)
            elif isinstance(event, Return) and (call := self.by_id.get(event.call)):
                call.returned_at, call.page = at, parse(pb.Page, event.data)
            elif isinstance(event, Abort) and (call := self.by_id.get(event.call)):
                call.aborted = True
            elif isinstance(event, Send) and event.type == "Update":
                if call := self.stores.get(parse(pb.Update, event.data).document.text):
                    if event.to in call.servers:
                        carried[event.message] = call
                    elif event.to != event.node:
                        self.strays.append((at, call, event))
            elif isinstance(event, Deliver) and (call := carried.get(event.message)):
                call.stored_at = call.stored_at or at
        self.all = list(self.by_id.values())
        by_url: defaultdict[str, list[Call]] = defaultdict(list)
        for call in sorted(self.all, key=attrgetter("at")):
            if call.rpc == "Store" and call.servers:
                by_url[call.subject].append(call)
        self.versions = {url: Versions(stores) for url, stores in by_url.items()}
        self._has_all_calls = history.has_all_calls
        self._own_urls = {call.subject for call in self.all if is_of_a_load(call.subject)}

    def knows_all_stores(self, url: str) -> bool:
        """False for a document that may have been stored before a load."""
        return self._has_all_calls or url in self._own_urls

    def _call(self, at: int, invoke: Invoke) -> Call:
        if invoke.rpc == "Search":
            query = parse(pb.Query, invoke.data)
            servers = self._servers.get(str(query.server), ()) if query.server else self.tiers.data
            return Call(at, invoke.node, "Search", query.word, servers)
        document = parse(pb.Document, invoke.data)  # An Address reads as one with no text.
        servers = self._servers.get(host_of(document.url), ())
        call = Call(at, invoke.node, invoke.rpc, document.url, servers, document.text)
        if invoke.rpc == "Store":
            self.stores[call.text] = call
        return call


calls_of = per_history(Calls)
