"""Each user's operation with the data nodes that it needs, and the versions of each document."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any

from partita.kit import Call, History, Sent, group_by, in_order, per_history
from partita.kit.client_nodes import CallSpan
from partita.kit.text import quoted
from partita.problems.three_tier.tiers import host_of, is_of_a_load, tiers_of
from partita.v1.three_tier import three_tier_pb2 as pb


@dataclass(slots=True, eq=False)
class Operation(CallSpan):
    """A call of Store, Fetch or Search."""

    rpc: str
    subject: str
    """A URL, or the word of a search."""
    servers: tuple[int, ...]
    """The data nodes that it needs. It is empty if the call names a server that there is not."""
    text: str = ""
    """The text of a Store's document."""
    page: pb.Page | None = None
    stored_at: int | None = None
    """Where its Update first reached its data node."""

    def __str__(self) -> str:
        if self.rpc == "Store":
            return f"node {self.node}'s Store of {quoted(self.text)} at {quoted(self.subject)}"
        if self.rpc == "Search":
            return f"node {self.node}'s Search for {quoted(self.subject)}"
        return f"node {self.node}'s Fetch of {quoted(self.subject)}"


class Versions:
    """The Stores of one URL, in the order in which they began."""

    def __init__(self, stores: list[Operation]) -> None:
        self._stores = stores
        self._began = [store.at for store in stores]
        self._latest_end = list(accumulate((store.until for store in stores), max))
        done = sorted((each for each in stores if each.page is not None), key=attrgetter("until"))
        self._ended = [store.until for store in done]
        self._newest = list(accumulate(done, partial(max, key=attrgetter("at"))))

    def finished_before(self, read: Operation) -> Operation | None:
        """Returns the last to begin of the Stores that returned before the read began.

        It has replaced every Store that had returned by its own start.
        """
        count = bisect_left(self._ended, read.at)
        return self._newest[count - 1] if count else None

    def visible_to(self, read: Operation) -> Iterator[Operation]:
        """Yields the Stores whose document the read may see, the latest first."""
        newest = self.finished_before(read)
        replaced_before = newest.at if newest else -1
        for index in reversed(range(bisect_left(self._began, read.until))):
            if self._latest_end[index] < replaced_before:
                return
            if self._stores[index].until >= replaced_before:
                yield self._stores[index]


class Operations:
    """All operations of a run. An Update is matched with its Store by the document's text."""

    def __init__(self, history: History) -> None:
        self.tiers = tiers_of(history.nodes)
        self._servers_by_host = {str(node): (node,) for node in self.tiers.data}
        self.all = [self._operation(call) for call in history.calls()]
        self.store_by_text = {each.text: each for each in self.all if each.rpc == "Store"}
        self.misdirected: list[tuple[Sent[pb.Update], Operation]] = []
        """The Updates that went to another node than their URL names, each with its Store."""
        for sent in history.sends_to_peers(pb.Update):
            store = self._store_of(sent)
            if store and sent.to not in store.servers:
                self.misdirected.append((sent, store))
        for delivered in history.deliveries(pb.Update):
            store = self._store_of(delivered.sent)
            if store and delivered.sent.to in store.servers and store.stored_at is None:
                store.stored_at = delivered.at
        stores = in_order(each for each in self.all if each.rpc == "Store" and each.servers)
        by_url = group_by(stores, lambda store: store.subject)
        self.versions = {url: Versions(stores) for url, stores in by_url.items()}
        self._has_all_calls = history.has_all_calls
        self._own_urls = {each.subject for each in self.all if is_of_a_load(each.subject)}

    def with_pages(self, *rpcs: str) -> Iterator[tuple[Operation, pb.Page]]:
        """Yields the operations that returned, of these rpcs or of any, each with its page."""
        for each in self.all:
            if each.page is not None and (not rpcs or each.rpc in rpcs):
                yield each, each.page

    def knows_all_stores(self, url: str) -> bool:
        """Returns False for a document that may have been stored before a load."""
        return self._has_all_calls or url in self._own_urls

    def _store_of(self, sent: Sent[pb.Update]) -> Operation | None:
        store = self.store_by_text.get(sent.message.document.text)
        return store if store and store.at < sent.at else None

    def _operation(self, call: Call[Any, pb.Page]) -> Operation:
        request = call.request
        servers: tuple[int, ...]
        if call.rpc != "Search":
            subject, servers = request.url, self._servers_by_host.get(host_of(request.url), ())
        elif request.server:
            subject, servers = request.word, self._servers_by_host.get(str(request.server), ())
        else:
            subject, servers = request.word, self.tiers.data
        operation = Operation(call.at, call.node, call.rpc, subject, servers, page=call.response)
        operation.returned_at, operation.aborted = call.returned_at, call.aborted
        if call.rpc == "Store":
            operation.text = request.text
        return operation


operations_of = per_history(Operations)
