"""The properties that every way of sharing files has, whatever its messages for a search are."""

from collections import Counter
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    Model,
    NotJudged,
    Property,
    Returned,
    Sent,
    calls_return,
    in_order,
    kept_if,
    liveness,
    safety,
)
from partita.kit.overlay import knowledge
from partita.kit.text import plural, quoted
from partita.problems.file_sharing.calls import FileCall, FileCalls, calls_of
from partita.problems.file_sharing.messages import requests_by_reply
from partita.problems.file_sharing.uptimes import is_timely, uptimes_of
from partita.v1.file_sharing.file_sharing_pb2 import Chunk, Fetch


def common(model: Model, service: ServiceDescriptor) -> tuple[Property, ...]:
    """Returns the shared properties, for the algorithm with this model and these peer rpcs."""
    return (
        integrity,
        download,
        knowledge(model, service, "holders", "neighbours", "super_peers"),
        calls_return("liveness", "Every call at a live node returns."),
        fallback,
        withdrawal,
    )


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A search names only peers that have published the file."""
    calls = calls_of(history)
    for search in calls.finished_searches:
        if not calls.knows_all_of(search.name):
            continue
        for holder in search.holders:
            if not calls.published(holder, search.name, search.last):
                text = f"{search} named node {holder}, whose client had not published that file"
                return Finding(text, search.marks)
    return kept_if(any(search.holders for search in calls.searches), "no search named a holder")


@safety("download")
def download(history: History) -> CheckResult:
    """A download that finds the file returns exactly its bytes. They came straight from its
    publishers, at most `chunk` in a message."""
    calls, most = calls_of(history), history.params["chunk"]
    fetches = requests_by_reply(history, Fetch, Chunk)
    from_publishers: dict[Sent[Chunk], str] = {}
    received = Counter[tuple[int, str]]()
    events: list[Sent[Chunk] | Delivered[Chunk] | Returned[Any, Any]] = in_order(
        history.sends(Chunk), history.deliveries(Chunk), history.returns("Download")
    )
    for event in events:
        if isinstance(event, Sent):
            name = fetches[event].message.name if event in fetches else ""
            if (size := len(event.message.data)) > most:
                text = f"node {event.node} sent a Chunk of {size:,} bytes of {quoted(name)}"
                return Finding(f"{text}, but `chunk` is {most:,}", (event.at,))
            if calls.published(event.node, name, event.at):
                from_publishers[event] = name
        elif isinstance(event, Delivered):
            if event.sent in from_publishers:
                received[event.node, from_publishers[event.sent]] += len(event.message.data)
        elif (call := calls.by_call[event.call]).content is not None:
            is_own = calls.published(call.node, call.name, event.at)
            had = len(call.content) if is_own else received.get((call.node, call.name))
            if why := _wrong_copy(calls, call.name, call.content, had):
                return Finding(f"{call} returned {why}", (call.at, event.at))
    found = any(each.content is not None for each in calls.downloads)
    return kept_if(found, "no download found its file")


def _wrong_copy(calls: FileCalls, name: str, content: bytes, received: int | None) -> str | None:
    """Says what is wrong with a downloaded copy, if anything.

    `received` counts the bytes of the file that publishers had sent the node, if any had replied.
    """
    originals = [publish.content or b"" for publish in calls.publishes.get(name, ())]
    if not originals:
        return "a file that nobody had published" if calls.knows_all_of(name) else None
    if len(content) not in map(len, originals):
        return f"{plural(len(content), 'byte')}, but the file has {len(originals[0]):,}"
    if content not in originals:
        original = next(each for each in originals if len(each) == len(content))
        offset = next(i for i, byte in enumerate(content) if byte != original[i])
        return f"bytes that differ from the file's, first at offset {offset:,}"
    if received is None or received < len(content):
        size = plural(received or 0, "byte")
        return f"the file, though only {size} had come in a publisher's Chunks"
    return None


@liveness("fallback", from_boot=False)
def fallback(history: History) -> CheckResult:
    """A download finds the file if one of its holders is up and shares it. Judged only while a run
    is inside the model."""
    calls, tested = calls_of(history), False
    for call in calls.downloads:
        if call.returned_at is None:
            continue
        sharing = calls.sharing_during(call)
        able = [node for node in call.holders if node in sharing]
        if able and call.content is not None:
            tested = True
        elif able and is_timely(history, call.at, call.returned_at):
            size = plural(len(sharing[able[0]].content or b""), "byte")
            return Finding(
                f"{call} returned `found` false, but of its holders {call.holders}, "
                f"node {able[0]} was up and shared that file ({size})",
                call.marks,
            )
    return None if tested else NotJudged("no download had to find its file")


@liveness("withdrawal", from_boot=False)
def withdrawal(history: History) -> CheckResult:
    """No search that begins after a peer's `Leave` has returned names it, unless some node had
    crashed by that return. The peer begins no new transfer. Judged only while a run is inside the
    model."""
    if calls_of(history).leaves:
        if finding := _named_after_leaving(history) or _served_after_leaving(history):
            return finding
        if _searched_after_a_leave(history):
            return None
    return NotJudged("no search had to leave out a peer that had left")


def _named_after_leaving(history: History) -> Finding | None:
    calls, first_crash_at = calls_of(history), uptimes_of(history).first_crash_at
    for search in calls.finished_searches:
        for holder in search.holders:
            leave = calls.withdrawn(holder, search.name, search.at, search.last)
            if not (leave and leave.returned_before(first_crash_at)):
                continue
            if is_timely(history, 0, search.last):
                text = f"{search} named node {holder}, whose Leave had returned before it began"
                return Finding(text, (leave.last, search.at, search.last))
    return None


def _served_after_leaving(history: History) -> Finding | None:
    """Finds a transfer that began after a Leave. One that was under way may be finished."""
    for chunk, fetch in requests_by_reply(history, Fetch, Chunk).items():
        if fetch.message.offset or chunk.node == chunk.to or not chunk.message.found:
            continue
        name = fetch.message.name
        if leave := calls_of(history).withdrawn(chunk.node, name, fetch.at, chunk.at):
            return Finding(
                f"node {chunk.node} began to send {quoted(name)} to node {chunk.to}, though its "
                "Leave had returned before it was asked",
                (leave.last, fetch.at, chunk.at),
            )
    return None


def _searched_after_a_leave(history: History) -> bool:
    calls, first_crash_at = calls_of(history), uptimes_of(history).first_crash_at
    return any(
        leave.returned_before(min(search.at, first_crash_at))
        and calls.published(leave.node, search.name, leave.at)
        and is_timely(history, 0, search.last)
        for leaves in calls.leaves.values()
        for leave in leaves
        for search in calls.finished_searches
    )


@liveness("availability")
def availability(history: History) -> CheckResult:
    """Whatever else fails, a search finds a holder if one is up."""
    calls = calls_of(history)
    for search in calls.finished_searches:
        sharing = calls.sharing_during(search)
        if sharing and sharing.keys().isdisjoint({search.node, *search.holders}):
            return missed(search, next(iter(sharing.values())), "It found no live holder at all")
    return None if any_holder_found(history) else NotJudged("no search had a holder to find")


def missed(search: FileCall, publish: FileCall, why: str) -> Finding:
    """Returns the finding that a search did not name the node of this Publish."""
    return Finding(
        f"{search} did not name node {publish.node}, which had published that file before and "
        f"was up. {why}",
        (publish.last, search.at, search.last),
    )


def any_holder_found(history: History) -> bool:
    """Returns True if some search named a holder other than the searcher."""
    return any(set(search.holders) - {search.node} for search in calls_of(history).searches)


def completeness_if_tested(history: History) -> NotJudged | None:
    """Returns the result of a `completeness` check that found nothing.

    It is kept only if some search inside the model named all other live holders, and there was one.
    """
    calls = calls_of(history)
    for search in calls.finished_searches:
        others = calls.sharing_during(search).keys() - {search.node}
        if others and others <= set(search.holders) and is_timely(history, search.at, search.last):
            return None
    return NotJudged("no search had to find a holder")
