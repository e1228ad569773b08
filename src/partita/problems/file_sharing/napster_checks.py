"""The properties of a search at a central index, which is the scenario's first node."""

from collections import Counter, defaultdict
from typing import Any

from partita.kit import (
    Call,
    CheckResult,
    Delivered,
    Finding,
    History,
    NotJudged,
    Returned,
    Sent,
    in_order,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import quoted
from partita.problems.file_sharing.calls import FileCall, calls_of
from partita.problems.file_sharing.checks import any_holder_found, completeness_if_tested, missed
from partita.problems.file_sharing.messages import requests_by_reply, sends_to_others
from partita.problems.file_sharing.uptimes import is_timely, uptimes_of
from partita.v1.file_sharing.file_sharing_pb2 import Chunk, Fetch
from partita.v1.file_sharing.napster_pb2 import Announce, Listing, Lookup, Withdraw


@safety("direct-transfer")
def direct_transfer(history: History) -> CheckResult:
    """A file's bytes never cross the index: it hears only the names of published files."""
    calls, index = calls_of(history), history.nodes[0]
    index_has_a_client = any(call.node == index for call in history.calls())
    for sent in sends_to_others(history, Fetch, Chunk, Announce):
        if isinstance(sent.message, Announce):
            name = sent.message.name
            if calls.knows_all_of(name) and not calls.published(sent.node, name, sent.at):
                text = f"node {sent.node} announced {quoted(name)}"
                return Finding(f"{text}, which is the name of no file of its client", (sent.at,))
        elif index in (sent.node, sent.to) and not index_has_a_client:
            return Finding(
                f"node {sent.node} sent {sent.event.type} to node {sent.to}, but {index} is the "
                "index. Files go straight from peer to peer",
                (sent.at,),
            )
    return None if sends_to_others(history, Chunk) else NotJudged("no file was transferred")


@safety("central-index")
def central_index(history: History) -> CheckResult:
    """Only the index is told of files and asked for them. A search names the holders that the index
    has listed during that call."""
    index, lookups = history.nodes[0], requests_by_reply(history, Lookup, Listing)
    listed_at: defaultdict[tuple[int, str], dict[int, int]] = defaultdict(dict)
    """By node and name: where the index last listed each holder to it."""
    events: list[Sent[Any] | Delivered[Listing] | Returned[Any, Any]] = in_order(
        sends_to_others(history, Announce, Withdraw, Lookup),
        history.deliveries(Listing),
        history.returns("Search"),
    )
    for event in events:
        if isinstance(event, Sent):
            if event.to != index:
                text = f"node {event.node} sent {event.event.type} to node {event.to}"
                return Finding(f"{text}, but the index is node {index}", (event.at,))
        elif isinstance(event, Delivered):
            if (lookup := lookups.get(event.sent)) and lookup.to == index:
                holders = dict.fromkeys(event.message.holders, event.at)
                listed_at[lookup.node, lookup.message.name] |= holders
        elif event.node != index:
            search = calls_of(history).by_call[event.call]
            listed = listed_at[search.node, search.name]
            for holder in search.holders:
                if holder != search.node and listed.get(holder, 0) < search.at:
                    text = f"{search} named node {holder}, but no Listing during that call had"
                    return Finding(text, (search.at, event.at))
    return None if any_holder_found(history) else NotJudged("no search found a holder")


@liveness("completeness", from_boot=False)
def completeness(history: History) -> CheckResult:
    """While the index is up, a search names every other live peer whose `Publish` had returned
    before it began. Judged only while a run is inside the model."""
    calls = calls_of(history)
    for search in calls.finished_searches:
        sharing = calls.sharing_during(search)
        for holder in sorted(sharing.keys() - {search.node, *search.holders}):
            if _had_to_be_listed(history, holder, search):
                return missed(search, sharing[holder], _why_unlisted(history, sharing[holder]))
    return completeness_if_tested(history)


def _had_to_be_listed(history: History, holder: int, search: FileCall) -> bool:
    """Returns True if the index stayed up, and no fault met the search or a holder's Publish."""
    calls = [*calls_of(history).published(holder, search.name, search.at), search]
    index_was_up = uptimes_of(history).is_up(history.nodes[0], calls[0].at, search.returned_at)
    return index_was_up and all(is_timely(history, call.at, call.returned_at) for call in calls)


def _why_unlisted(history: History, publish: FileCall) -> str:
    for announce in history.deliveries(Announce):
        is_its_own = announce.sender == publish.node and announce.message.name == publish.name
        if is_its_own and announce.node != publish.node and announce.sent.at > publish.at:
            when = "after" if publish.returned_before(announce.at) else "before"
            return f"Its Announce reached the index {when} its Publish returned"
    return "No Announce that it sent for its latest Publish reached the index"


@liveness("message-cost")
def one_lookup_per_search(history: History) -> CheckResult:
    """While the index is up, a search sends one `Lookup`. Judged only while a run is inside the
    model."""
    lookups, allowed = sends_to_others(history, Lookup), Counter[int]()
    events: list[Call[Any, Any] | Sent[Lookup]] = in_order(history.calls("Search"), lookups)
    for event in events:
        allowed[event.node] += 1 if isinstance(event, Call) else -1
        if (
            isinstance(event, Sent)
            and allowed[event.node] < 0
            and uptimes_of(history).is_up(history.nodes[0], event.at)
            and is_timely(history, 0, event.at)
        ):
            text = f"node {event.node} has sent more Lookups than its client has made searches"
            return Finding(text, (event.at,))
    tested = lookups and is_timely(history, 0, lookups[0].at)
    return kept_if(tested, "no Lookup was sent while the run was inside the model")
