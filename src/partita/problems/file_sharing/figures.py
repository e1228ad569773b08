"""What reports and sweeps show of file sharing."""

from collections import Counter
from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Edge, Figure, Phase, Reading
from partita.kit.text import plural
from partita.problems.file_sharing.floods import floods_of
from partita.problems.file_sharing.ledger import Call, Ledger, ledger_of

_SEARCH_MESSAGES = ("Lookup", "Listing", "Query", "Hit")


def link(ledger: Ledger, at: int, node: int, to: int, text: str) -> Edge:
    """One of the overlay, which lasts until either end crashes."""
    ends = [ledger.crash_after(node, at), ledger.crash_after(to, at)]
    return Edge(at, min(filter(None, ends), default=None), node, to, text)


def end_of(ledger: Ledger, call: Call) -> int | None:
    return call.returned_at or ledger.crash_after(call.node, call.at)


def _phases(ledger: Ledger) -> Iterator[Phase]:
    searches, open_at = ledger.calls["Search"], Counter[int]()
    ends = [(end, call.node, -1) for call in searches if (end := end_of(ledger, call))]
    for at, node, change in sorted([*((call.at, call.node, 1) for call in searches), *ends]):
        if ledger.up(node, at):
            open_at[node] += change
            yield Phase(at, node, "searches" if open_at[node] else "", strong=True)
        else:
            open_at[node] = 0


def _downloads(history: History, ledger: Ledger) -> Iterator[Edge]:
    began: dict[tuple[int, int], int] = {}
    for position, send in history.peer_sends:
        if send.type == "Fetch":
            began[send.node, send.call] = position
        elif send.type == "Chunk" and (at := began.get((send.to, -send.call))):
            yield Edge(at, position + 1, send.node, send.to, "download", "strong")


def figures(history: History) -> Iterator[Figure]:
    ledger = ledger_of(history)
    yield from _phases(ledger)
    yield from _downloads(history, ledger)
    for search, returned_at in ledger.finished("Search"):
        yield Caption(returned_at, plural(len(search.holders), "holder"))
        time_s = history.events[search.at].time
        yield Reading("Holders found", "search", time_s, len(search.holders), style="dots")


def query_paths(history: History) -> Iterator[Edge]:
    """Each hop stays until its search returns, so the whole path can be seen at once."""
    ledger = ledger_of(history)
    for search, floods in floods_of(history).of_search.items():
        end = end_of(ledger, search)
        for at, send in (hop for flood in floods for hop in flood.hops):
            until = end and max(end, at + 1)
            if send.type == "Query":
                yield Edge(at, until, send.node, send.to, "query", "strong")
            else:
                yield Edge(at, until, send.node, send.to, "hit", "dashed")


def measures(history: History) -> dict[str, float]:
    """A search succeeds if it names a holder that is up. Those whose own node crashed are left
    out, as are those for a file that nobody published or that all have withdrawn."""
    ledger, found, outcomes = ledger_of(history), {}, []
    if searches := ledger.calls["Search"]:
        sent = sum(send.type in _SEARCH_MESSAGES for _, send in history.peer_sends)
        found["messages per search"] = sent / len(searches)
    for search in searches:
        end, name = search.returned_at or ledger.last, search.name
        offers = [p for p in ledger.publications.get(name, ()) if p.at < end]
        holders = {p.node for p in offers if not ledger.withdrawn(p.node, name, end, end)}
        if holders and ledger.up(search.node, search.at, end):
            alive = {p.node for p in offers if p.node in holders and ledger.up(p.node, p.at, end)}
            outcomes.append(not alive.isdisjoint(search.holders))
    if outcomes:
        found["searches that succeed (%)"] = 100 * sum(outcomes) / len(outcomes)
    return found
