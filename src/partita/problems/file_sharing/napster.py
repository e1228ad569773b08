from collections import Counter, defaultdict
from collections.abc import Iterator

from partita.kit import Algorithm, Finding, Formula, History, Model, Property, only_kept_if, parse
from partita.kit.figures import Edge
from partita.kit.trace import Deliver, Invoke, Return, Send
from partita.problems import files
from partita.problems.file_sharing import checks, layouts, problem, workload
from partita.problems.file_sharing.figures import end_of, link
from partita.problems.file_sharing.ledger import Call, Ledger, ledger_of, quoted, timed_property
from partita.v1.file_sharing import napster_pb2
from partita.v1.file_sharing.napster_pb2 import Announce, Listing, Lookup


def _through_the_index(history: History) -> Finding | None:
    ledger, index = ledger_of(history), history.scenario.nodes[0]
    own = any(call.node == index for calls in ledger.calls.values() for call in calls)
    for position, send in history.peer_sends:
        if send.type in ("Fetch", "Chunk") and index in (send.node, send.to) and not own:
            text = f"node {send.node} sent {send.type} to node {send.to}, but {index} is the index"
            return Finding(f"{text}. Files go straight from peer to peer", (position,))
        if send.type == "Announce":
            name = parse(Announce, send.data).name
            if ledger.knows_all_of(name) and not ledger.published(send.node, name, position):
                text = f"node {send.node} announced {quoted(name)}"
                return Finding(f"{text}, which is the name of no file of its client", (position,))
    return None


def _without_the_index(history: History) -> Finding | None:
    ledger, index = ledger_of(history), history.scenario.nodes[0]
    ends = {at: call for call, at in ledger.finished("Search") if call.node != index}
    asked: dict[tuple[int, int], str] = {}
    listed: defaultdict[tuple[int, str], dict[int, int]] = defaultdict(dict)
    for position, event in history.merged(Send, Deliver, Return):
        if isinstance(event, Send) and event.type in ("Announce", "Withdraw", "Lookup"):
            if event.to not in (index, event.node):
                text = f"node {event.node} sent {event.type} to node {event.to}"
                return Finding(f"{text}, but the index is node {index}", (position,))
            if event.type == "Lookup" and event.to == index:
                asked[event.node, event.call] = parse(Lookup, event.data).name
        elif isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            if send.type == "Listing" and (name := asked.get((send.to, -send.call))) is not None:
                holders = parse(Listing, send.data).holders
                listed[send.to, name] |= dict.fromkeys(holders, position)
        elif search := ends.get(position):
            for holder in search.holders:
                if (
                    holder != search.node
                    and listed[search.node, search.name].get(holder, 0) < search.at
                ):
                    text = f"{search} named node {holder}, but no Listing during that call had"
                    return Finding(text, (search.at, position))
    return None


def _incomplete(history: History) -> Finding | None:
    ledger, index = ledger_of(history), history.scenario.nodes[0]
    for search, returned_at in ledger.finished("Search"):
        sharing = ledger.sharing(search.name, search.at, returned_at)
        absent = sharing.keys() - {search.node, *search.holders}
        for holder in sorted(absent):
            if _had_to_be_listed(ledger, index, holder, search):
                publish = sharing[holder]
                return checks.missed(search, publish, _why_unlisted(history, publish))
    return None


def _had_to_be_listed(ledger: Ledger, index: int, holder: int, search: Call) -> bool:
    """The index stayed up, and no fault met the search or the holder's calls of Publish."""
    calls = [*ledger.published(holder, search.name, search.at), search]
    return ledger.up(index, calls[0].at, search.returned_at) and all(
        ledger.is_timely(call.at, call.returned_at or ledger.last) for call in calls
    )


def _why_unlisted(history: History, publish: Call) -> str:
    announces = {
        send.message
        for position, send in history.peer_sends
        if position > publish.at
        and (send.type, send.node) == ("Announce", publish.node)
        and parse(Announce, send.data).name == publish.name
    }
    for position, deliver in history.all(Deliver):
        if deliver.message in announces:
            when = "after" if publish.returned_before(position) else "before"
            return f"Its Announce reached the index {when} its Publish returned"
    return "No Announce that it sent for its latest Publish reached the index"


def _too_dear(history: History) -> Finding | None:
    ledger, index = ledger_of(history), history.scenario.nodes[0]
    spare = Counter[int]()
    for position, event in history.merged(Invoke, Send):
        if isinstance(event, Invoke):
            spare[event.node] += event.rpc == "Search"
        elif isinstance(event, Send) and event.type == "Lookup" and event.to != event.node:
            spare[event.node] -= 1
            if (
                spare[event.node] < 0
                and ledger.up(index, position)
                and ledger.is_timely(0, position)
            ):
                text = f"node {event.node} has sent more Lookups than its client has made searches"
                return Finding(text, (position,))
    return None


def _looked_up_in_time(history: History) -> bool:
    first = next((at for at, send in history.peer_sends if send.type == "Lookup"), None)
    return first is not None and ledger_of(history).is_timely(0, first)


def _star(history: History) -> Iterator[Edge]:
    ledger, (index, *peers) = ledger_of(history), history.scenario.nodes
    for node in peers:
        for joined_at, _ in ledger.lives[node]:
            if ledger.up(index, joined_at):
                yield link(ledger, joined_at, node, index, "to the index")
    for search in ledger.calls["Search"]:
        if search.node != index and ledger.up(search.node, search.at):
            yield Edge(search.at, end_of(ledger, search), search.node, index, "query", "strong")


_SERVICE = napster_pb2.DESCRIPTOR.services_by_name["Napster"]
_MODEL = Model(
    layouts.around_an_index,
    "peers that know one index",
    knows="contact",
    fifo=True,
    round_trip="timeout",
    tolerates=frozenset({"crash"}),
    min_nodes=2,
    latecomers=layouts.last_quarter,
)

ALGORITHM = Algorithm(
    name="napster",
    title="Napster: file sharing with a central index",
    problem=problem.FILE_SHARING,
    service=_SERVICE,
    model=_MODEL,
    cost="2 per search",
    properties=(
        only_kept_if(
            Property(
                "direct-transfer",
                "A file's bytes never cross the index: it hears only the names of published files.",
                _through_the_index,
            ),
            lambda history: any(send.type == "Chunk" for _, send in history.peer_sends),
            "no file was transferred",
        ),
        *checks.common(_MODEL, _SERVICE),
        only_kept_if(
            Property(
                "central-index",
                "Only the index is told of files and asked for them. A search names the holders "
                "that the index has listed during that call.",
                _without_the_index,
            ),
            checks.any_holder_found,
            "no search found a holder",
        ),
        only_kept_if(
            timed_property(
                "completeness",
                "While the index is up, a search names every other live peer whose `Publish` had "
                "returned before it began.",
                _incomplete,
            ),
            checks.any_complete_search,
            "no search had to find a holder",
        ),
        only_kept_if(
            timed_property(
                "message-cost",
                "While the index is up, a search sends one `Lookup`.",
                _too_dear,
                in_loads=False,
            ),
            _looked_up_in_time,
            "no Lookup was sent while the run was inside the model",
        ),
    ),
    settle_s=problem.longest_call_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=problem.Params,
    vary_params=(
        {"chunk": problem.SMALL_CHUNK},
        {"chunk": 16, "timeout": 0.1},
        {"chunk": 25, "timeout": 2.0},
    ),
    vary_workload=workload.vary_with_params,
    search_nodes=(3, 6),
    search_runs={"calm": 200, "reordered": 600, "crashes": 800},
    telling_nodes=4,
    formula=Formula(
        "2",
        "search",
        lambda history: len(ledger_of(history).calls["Search"]),
        lambda scenario: {"Lookup": 1, "Listing": 1},
    ),
    figures=_star,
)
