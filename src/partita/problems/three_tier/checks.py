"""The properties of the search engine."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from partita.kit import Finding, History, Property, calls_return, only_kept_if
from partita.kit.text import name_nodes
from partita.kit.trace import Send
from partita.problems.three_tier.calls import Call, calls_of, quoted
from partita.problems.three_tier.tiers import host_of
from partita.v1.three_tier.three_tier_pb2 import Document, Page

Check = Callable[[History, Call, Page], Iterator[Finding]]


def _of_each_page(check: Check) -> Callable[[History], Finding | None]:
    def first(history: History) -> Finding | None:
        pages = ((call, call.page) for call in calls_of(history).all if call.page is not None)
        return next((each for call, page in pages for each in check(history, call, page)), None)

    return first


def _store_of(history: History, read: Call, document: Document) -> Call | None:
    store = calls_of(history).stores.get(document.text)
    return store if store and store.subject == document.url and store.at < read.until else None


def _covers(read: Call, url: str) -> bool:
    if read.rpc == "Search":
        return host_of(url) in map(str, read.servers)
    return read.rpc == "Fetch" and url == read.subject


def _flaws(history: History, call: Call, page: Page) -> Iterator[str]:
    if call.servers and page.error:
        yield f"the error {quoted(page.error)}, though it named a data node"
    if not call.servers and not page.error:
        yield "no error, though it named no data node"
    calls, seen = calls_of(history), set()
    for document in page.documents:
        url, text = quoted(document.url), quoted(document.text)
        if not _covers(call, document.url):
            yield f"{url}, which it had not asked for"
        elif document.url in seen:
            yield f"{url} twice"
        elif calls.knows_all_stores(document.url) and not _store_of(history, call, document):
            yield f"{text} as {url}, which nobody had stored there"
        elif call.rpc == "Search" and call.subject not in document.text.split():
            yield f"{text}, which does not have that word"
        seen.add(document.url)


def _wrong_page(history: History, call: Call, page: Page) -> Iterator[Finding]:
    for flaw in _flaws(history, call, page):
        yield Finding(f"{call} returned {flaw}", (call.last,))


def _stale(history: History, read: Call, page: Page) -> Iterator[Finding]:
    if read.rpc == "Store" or page.error:
        return
    calls = calls_of(history)
    known, shown = calls.versions, {each.url: each for each in page.documents}
    for url in known if read.rpc == "Search" else [read.subject]:
        if not (url in known and _covers(read, url)):
            continue
        if not (newest := known[url].finished_before(read)):
            continue
        marks = (newest.last, read.at, read.last)
        if url in shown:
            store = _store_of(history, read, shown[url])
            is_old = store.until < newest.at if store else not calls.knows_all_stores(url)
            if is_old:
                text = f"{read} returned the old {quoted(shown[url].text)}, after {newest} was done"
                yield Finding(text, (store.last, *marks) if store else marks)
        elif read.rpc == "Fetch" or all(
            read.subject in store.text.split() for store in known[url].visible_to(read)
        ):
            yield Finding(f"{read} did not find the document, after {newest} was done", marks)


def _misranked(history: History, call: Call, page: Page) -> Iterator[Finding]:
    ranks = [(-each.text.split().count(call.subject), each.url) for each in page.documents]
    for first, second in pairwise(ranks if call.rpc == "Search" else ()):
        if first > second:
            yield Finding(
                f"{call} put {quoted(first[1])} (count {-first[0]}) before {quoted(second[1])} "
                f"(count {-second[0]})",
                (call.last,),
            )


def _misplaced(history: History) -> Finding | None:
    calls = calls_of(history)
    for at, call, send in calls.strays:
        text = f"node {send.node} sent the Update for {call} to node {send.to}"
        return Finding(f"{text}, which is not the data node that its URL names", (at,))
    for call in calls.all:
        done = call.rpc == "Store" and call.servers and call.page and not call.page.error
        if done and (call.stored_at is None or call.stored_at > call.until):
            text = f"{call} returned before an Update had reached node {call.servers[0]}"
            return Finding(text, (call.at, call.last))
    return None


def _stuck(history: History) -> Finding | None:
    calls, running = calls_of(history), set(history.running)
    if not (helpers := sorted(running.intersection(calls.tiers.processing))):
        return None
    for call in calls.all:
        if (
            call.page is None
            and not call.aborted
            and running.issuperset((call.node, *call.servers))
        ):
            asked = {
                send.to
                for at, send in history.all(Send)
                if at > call.at and send.node == call.node and send.type == "Request"
            }
            went = f"only to {name_nodes(sorted(asked))}" if asked else "to nobody"
            if asked.intersection(helpers):
                went = went.removeprefix("only ")
            return Finding(
                f"{call} never returned, with {name_nodes(helpers)} up in the processing tier. "
                f"Since it began, node {call.node} has sent Requests {went}",
                (call.at,),
            )
    return None


def _pages(history: History, *rpcs: str) -> Iterator[tuple[Call, Page]]:
    for call in calls_of(history).all:
        if call.page is not None and call.rpc in rpcs:
            yield call, call.page


def _read_after_a_store(history: History) -> bool:
    versions = calls_of(history).versions
    return any(
        not page.error and _covers(read, url) and stores.finished_before(read)
        for read, page in _pages(history, "Fetch", "Search")
        for url, stores in versions.items()
    )


def _any_returned(history: History) -> bool:
    return any(_pages(history, "Store", "Fetch", "Search"))


PROPERTIES = (
    only_kept_if(
        Property(
            "freshness",
            "A Fetch or a Search sees every Store that returned before it began, or one that is "
            "not older. A Store is older than another if it returned before that one began.",
            _of_each_page(_stale),
        ),
        _read_after_a_store,
        "no document was read after its Store had returned",
    ),
    only_kept_if(
        Property(
            "results",
            "A page has only documents that were stored and that match, each once. It has an error "
            "exactly if the call names no data node.",
            _of_each_page(_wrong_page),
        ),
        _any_returned,
        "no call returned",
    ),
    only_kept_if(
        Property(
            "ranking",
            "A Search lists first the documents that have the word most often, and equals by URL.",
            _of_each_page(_misranked),
        ),
        lambda history: any(len(page.documents) > 1 for _, page in _pages(history, "Search")),
        "no Search found two documents",
    ),
    only_kept_if(
        Property(
            "placement",
            "An Update goes only to the data node that its URL names, and gets there before its "
            "Store returns.",
            _misplaced,
        ),
        lambda history: any(call.stored_at for call in calls_of(history).all),
        "no Update reached a data node",
    ),
    only_kept_if(
        Property(
            "liveness",
            "A call returns if its node stays up, and if in the end any processing node is up, and "
            "so are the data nodes that it needs.",
            _stuck,
            at_end=True,
            from_boot=False,
        ),
        _any_returned,
        "no call had to return",
    ),
)

TERMINATION = calls_return("termination", "Every call returns, whichever nodes crash.")
