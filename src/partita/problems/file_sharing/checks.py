"""What every way of sharing files promises, whatever its messages for a search are."""

from collections import defaultdict

from google.protobuf.descriptor import ServiceDescriptor

from partita.kit import (
    CheckResult,
    Finding,
    History,
    Model,
    NotJudged,
    Property,
    calls_return,
    only_kept_if,
    parse,
)
from partita.kit.overlay import knowledge
from partita.kit.text import plural
from partita.kit.trace import Deliver, Inject, Return, Send
from partita.problems.file_sharing.ledger import Call, Ledger, ledger_of, quoted, timed_property
from partita.v1.file_sharing.file_sharing_pb2 import Chunk, Fetch


def _invented(history: History) -> Finding | None:
    ledger = ledger_of(history)
    for search, returned_at in ledger.finished("Search"):
        for holder in search.holders if ledger.knows_all_of(search.name) else ():
            if not ledger.published(holder, search.name, returned_at):
                text = f"{search} named node {holder}, whose client had not published that file"
                return Finding(text, (search.at, returned_at))
    return None


def _named_after_leaving(history: History) -> Finding | None:
    ledger = ledger_of(history)
    first_crash = ledger.crashes[0][0] if ledger.crashes else ledger.last
    for search, returned_at in ledger.finished("Search"):
        for holder in search.holders:
            leave = ledger.withdrawn(holder, search.name, search.at, returned_at)
            if leave and leave.returned_before(first_crash) and ledger.is_timely(0, returned_at):
                text = f"{search} named node {holder}, whose Leave had returned before it began"
                return Finding(text, (leave.returned_at or leave.at, search.at, returned_at))
    return None


def _served_after_leaving(history: History) -> Finding | None:
    """A transfer that was under way may be finished."""
    ledger, opened = ledger_of(history), dict[tuple[int, int], tuple[int, str]]()
    for position, send in history.peer_sends if ledger.leaves else ():
        if send.type == "Fetch" and not (fetch := parse(Fetch, send.data)).offset:
            opened[send.node, send.call] = position, fetch.name
        elif send.type == "Chunk" and (send.to, -send.call) in opened:
            asked_at, name = opened[send.to, -send.call]
            leave = ledger.withdrawn(send.node, name, asked_at, position)
            if leave and parse(Chunk, send.data).found:
                text = f"node {send.node} began to send {quoted(name)} to node {send.to}"
                text += ", though its Leave had returned before it was asked"
                return Finding(text, (leave.returned_at or leave.at, asked_at, position))
    return None


def _asked_after_a_leave(history: History) -> bool:
    ledger = ledger_of(history)
    first_crash = ledger.crashes[0][0] if ledger.crashes else ledger.last
    return any(
        leave.returned_before(min(search.at, first_crash))
        and ledger.published(leave.node, search.name, leave.at)
        and ledger.is_timely(0, returned_at)
        for leaves in ledger.leaves.values()
        for leave in leaves
        for search, returned_at in ledger.finished("Search")
    )


def any_holder_found(history: History) -> bool:
    """Some search named a holder other than the searcher."""
    searches = ledger_of(history).finished("Search")
    return any(set(search.holders) - {search.node} for search, _ in searches)


def any_complete_search(history: History) -> bool:
    """Some search inside the model named every other live holder, and there was one."""
    ledger = ledger_of(history)
    for search, returned_at in ledger.finished("Search"):
        others = ledger.sharing(search.name, search.at, returned_at).keys() - {search.node}
        if others and others <= set(search.holders) and ledger.is_timely(search.at, returned_at):
            return True
    return False


def nothing_found(history: History) -> str | None:
    """Why a load shows nothing of the searches. It cannot tell who is to blame for the overlay."""
    if history.from_boot or history.all(Inject) or any_holder_found(history):
        return None
    if _unavailable(history):
        return "no search found a holder, and a load cannot tell what became of the overlay"
    return None


def missed(search: Call, publish: Call, why: str) -> Finding:
    return Finding(
        f"{search} did not name node {publish.node}, which had published that file before and "
        f"was up. {why}",
        (publish.returned_at or publish.at, search.at, search.returned_at or search.at),
    )


def _unavailable(history: History) -> Finding | None:
    ledger = ledger_of(history)
    for search, returned_at in ledger.finished("Search"):
        sharing = ledger.sharing(search.name, search.at, returned_at)
        if sharing and sharing.keys().isdisjoint({search.node, *search.holders}):
            return missed(search, next(iter(sharing.values())), "It found no live holder at all")
    return None


def _wrong_copy(ledger: Ledger, download: Call, content: bytes, came: int | None) -> str:
    """`came` counts the bytes of the file that holders had sent this node, if any had replied."""
    originals = [call.content or b"" for call in ledger.publications.get(download.name, ())]
    if not originals:
        return "a file that nobody had published" if ledger.knows_all_of(download.name) else ""
    if len(content) not in map(len, originals):
        return f"{plural(len(content), 'byte')}, but the file has {len(originals[0]):,}"
    if content not in originals:
        original = next(each for each in originals if len(each) == len(content))
        offset = next(i for i, byte in enumerate(content) if byte != original[i])
        return f"bytes that differ from the file's, first at offset {offset:,}"
    if came is None or came < len(content):
        return f"the file, though only {plural(came or 0, 'byte')} had come in a publisher's Chunks"
    return ""


def _bad_transfer(history: History) -> Finding | None:
    ledger, most = ledger_of(history), history.scenario.params["chunk"]
    downloads = {returned_at: call for call, returned_at in ledger.finished("Download")}
    asked: dict[tuple[int, int], str] = {}
    under_way: dict[int, tuple[str, int]] = {}
    came: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for position, event in history.merged(Send, Deliver, Return):
        if isinstance(event, Deliver) and event.message in under_way:
            name, size = under_way[event.message]
            came[event.node][name] = came[event.node].get(name, 0) + size
        elif isinstance(event, Send) and event.type == "Fetch":
            asked[event.node, event.call] = parse(Fetch, event.data).name
        elif isinstance(event, Send) and event.type == "Chunk":
            chunk, name = parse(Chunk, event.data), asked.get((event.to, -event.call), "")
            if len(chunk.data) > most:
                text = f"node {event.node} sent a Chunk of {len(chunk.data):,} bytes"
                return Finding(f"{text} of {quoted(name)}, but `chunk` is {most:,}", (position,))
            if ledger.published(event.node, name, position):
                under_way[event.message] = name, len(chunk.data)
        elif (call := downloads.get(position)) and call.content is not None:
            own = ledger.published(call.node, call.name, position)
            had = len(call.content) if own else came[call.node].get(call.name)
            if why := _wrong_copy(ledger, call, call.content, had):
                return Finding(f"{call} returned {why}", (call.at, position))
    return None


def _gave_up(history: History) -> CheckResult:
    ledger, tested = ledger_of(history), False
    for download, returned_at in ledger.finished("Download"):
        sharing = ledger.sharing(download.name, download.at, returned_at)
        able = [node for node in download.holders if node in sharing]
        if able and download.content is not None:
            tested = True
        elif able and ledger.is_timely(download.at, returned_at):
            size = plural(len(sharing[able[0]].content or b""), "byte")
            return Finding(
                f"{download} returned `found` false, but of its holders {download.holders}, "
                f"node {able[0]} was up and shared that file ({size})",
                (download.at, returned_at),
            )
    return None if tested else NotJudged("no download had to find its file")


AVAILABILITY = only_kept_if(
    Property(
        "availability",
        "Whatever else fails, a search finds a holder if one is up.",
        _unavailable,
        at_end=True,
    ),
    any_holder_found,
    "no search had a holder to find",
)


def common(model: Model, service: ServiceDescriptor) -> tuple[Property, ...]:
    return (
        only_kept_if(
            Property(
                "integrity", "A search names only peers that have published the file.", _invented
            ),
            lambda history: any(search.holders for search in ledger_of(history).calls["Search"]),
            "no search named a holder",
        ),
        only_kept_if(
            Property(
                "download",
                "A download that finds the file returns exactly its bytes. They came straight from "
                "its publishers, at most `chunk` in a message.",
                _bad_transfer,
            ),
            lambda history: any(
                c.content is not None for c in ledger_of(history).calls["Download"]
            ),
            "no download found its file",
        ),
        knowledge(model, service, "holders", "neighbours", "super_peers"),
        calls_return("liveness", "Every call at a live node returns."),
        timed_property(
            "fallback",
            "A download finds the file if one of its holders is up and shares it.",
            _gave_up,
        ),
        only_kept_if(
            timed_property(
                "withdrawal",
                "No search that begins after a peer's `Leave` has returned names it, unless some "
                "node had crashed by that return. The peer begins no new transfer.",
                lambda history: _named_after_leaving(history) or _served_after_leaving(history),
            ),
            _asked_after_a_leave,
            "no search had to leave out a peer that had left",
        ),
    )
