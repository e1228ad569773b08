"""What reports and sweeps show of file sharing."""

from collections import Counter
from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Edge, Figure, Phase, Reading
from partita.kit.text import plural
from partita.problems.file_sharing.calls import FileCall, calls_of
from partita.problems.file_sharing.floods import floods_of
from partita.problems.file_sharing.messages import requests_by_reply
from partita.problems.file_sharing.uptimes import uptimes_of
from partita.v1.file_sharing.file_sharing_pb2 import Chunk, Fetch
from partita.v1.file_sharing.flood_pb2 import Query

_SEARCH_MESSAGES = ("Lookup", "Listing", "Query", "Hit")


def link(history: History, at: int, node: int, to: int, text: str) -> Edge:
    """Returns a link of the overlay, which lasts until either end crashes."""
    crashes = [uptimes_of(history).crash_after(end, at) for end in (node, to)]
    return Edge(at, min(filter(None, crashes), default=None), node, to, text)


def end_of(history: History, call: FileCall) -> int | None:
    """Returns the position at which the call returned, or its node crashed."""
    return call.returned_at or uptimes_of(history).crash_after(call.node, call.at)


def _phases(history: History) -> Iterator[Phase]:
    searches, open_searches = calls_of(history).searches, Counter[int]()
    changes = [(search.at, search.node, 1) for search in searches]
    changes += [(end, each.node, -1) for each in searches if (end := end_of(history, each))]
    for at, node, change in sorted(changes):
        if uptimes_of(history).is_up(node, at):
            open_searches[node] += change
            yield Phase(at, node, "searches" if open_searches[node] else "", strong=True)
        else:
            open_searches[node] = 0


def figures(history: History) -> Iterator[Figure]:
    yield from _phases(history)
    for chunk, fetch in requests_by_reply(history, Fetch, Chunk).items():
        if chunk.node != chunk.to:
            yield Edge(fetch.at, chunk.at + 1, chunk.node, chunk.to, "download", "strong")
    for search in calls_of(history).finished_searches:
        yield Caption(search.last, plural(len(search.holders), "holder"))
        time_s = history.events[search.at].time
        yield Reading("Holders found", "search", time_s, len(search.holders), style="dots")


def query_paths(history: History) -> Iterator[Edge]:
    """Yields each hop of a flood. It stays until its search returns, to show the whole path."""
    for search, floods in floods_of(history).by_search.items():
        end = end_of(history, search)
        for hop in (hop for flood in floods for hop in flood.hops):
            until = None if end is None else max(end, hop.at + 1)
            if isinstance(hop.message, Query):
                yield Edge(hop.at, until, hop.node, hop.to, "query", "strong")
            else:
                yield Edge(hop.at, until, hop.node, hop.to, "hit", "dashed")


def measures(history: History) -> dict[str, float]:
    searches, found = calls_of(history).searches, {}
    if searches:
        sent = sum(1 for _, send in history.peer_sends if send.type in _SEARCH_MESSAGES)
        found["messages per search"] = sent / len(searches)
    if successes := list(_successes(history)):
        found["searches that succeed (%)"] = 100 * successes.count(True) / len(successes)
    return found


def _successes(history: History) -> Iterator[bool]:
    """Yields for each search whether it named a holder that is up.

    Those whose own node crashed are left out, as are those for a file that nobody published or that
    all have withdrawn.
    """
    calls, uptimes = calls_of(history), uptimes_of(history)
    for search in calls.searches:
        end = search.returned_at or len(history.events) - 1
        offers = [
            publish
            for publish in calls.publishes.get(search.name, ())
            if publish.at < end and not calls.withdrawn(publish.node, search.name, end, end)
        ]
        if offers and uptimes.is_up(search.node, search.at, end):
            yield any(p.node in search.holders and uptimes.is_up(p.node, p.at, end) for p in offers)
