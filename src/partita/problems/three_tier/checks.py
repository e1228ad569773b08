"""The properties of the search engine."""

from itertools import pairwise

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    calls_return,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import name_nodes, quoted
from partita.problems.three_tier.operations import Operation, Operations, operations_of
from partita.problems.three_tier.tiers import host_of
from partita.v1.three_tier.three_tier_pb2 import Document, Page, Request


def _store_of(operations: Operations, read: Operation, document: Document) -> Operation | None:
    """Returns the Store from which the read can have got this document, if there is one."""
    store = operations.store_by_text.get(document.text)
    return store if store and store.subject == document.url and store.at < read.until else None


def _asks_for(read: Operation, url: str) -> bool:
    if read.rpc == "Search":
        return host_of(url) in map(str, read.servers)
    return read.rpc == "Fetch" and url == read.subject


@safety("freshness")
def freshness(history: History) -> CheckResult:
    """A Fetch or a Search sees every Store that returned before it began, or one that is not older.
    A Store is older than another if it returned before that one began."""
    operations, tested = operations_of(history), False
    for read, page in operations.with_pages("Fetch", "Search"):
        if page.error:
            continue
        shown = {document.url: document for document in page.documents}
        for url in operations.versions if read.rpc == "Search" else [read.subject]:
            versions = operations.versions.get(url)
            if not (versions and _asks_for(read, url)):
                continue
            if not (newest := versions.finished_before(read)):
                continue
            tested = True
            marks = (newest.last, read.at, read.last)
            if url in shown:
                store = _store_of(operations, read, shown[url])
                is_old = store.until < newest.at if store else not operations.knows_all_stores(url)
                if is_old:
                    old = quoted(shown[url].text)
                    text = f"{read} returned the old {old}, after {newest} was done"
                    return Finding(text, (store.last, *marks) if store else marks)
            elif read.rpc == "Fetch" or all(
                read.subject in store.text.split() for store in versions.visible_to(read)
            ):
                return Finding(f"{read} did not find the document, after {newest} was done", marks)
    return None if tested else NotJudged("no document was read after its Store had returned")


@safety("results")
def results(history: History) -> CheckResult:
    """A page has only documents that were stored and that match, each once. It has an error exactly
    if the call names no data node."""
    operations = operations_of(history)
    for operation, page in operations.with_pages():
        if wrong := _wrong_part(operations, operation, page):
            return Finding(f"{operation} returned {wrong}", (operation.last,))
    return None if any(operations.with_pages()) else NotJudged("no call returned")


def _wrong_part(operations: Operations, operation: Operation, page: Page) -> str | None:
    """Names the first thing that the page should not have, if there is one."""
    if operation.servers and page.error:
        return f"the error {quoted(page.error)}, though it named a data node"
    if not operation.servers and not page.error:
        return "no error, though it named no data node"
    seen = set()
    for document in page.documents:
        url, text = document.url, document.text
        if not _asks_for(operation, url):
            return f"{quoted(url)}, which it had not asked for"
        if url in seen:
            return f"{quoted(url)} twice"
        if operations.knows_all_stores(url) and not _store_of(operations, operation, document):
            return f"{quoted(text)} as {quoted(url)}, which nobody had stored there"
        if operation.rpc == "Search" and operation.subject not in text.split():
            return f"{quoted(text)}, which does not have that word"
        seen.add(url)
    return None


@safety("ranking")
def ranking(history: History) -> CheckResult:
    """A Search lists first the documents that have the word most often, and equals by URL."""
    tested = False
    for search, page in operations_of(history).with_pages("Search"):
        counts = [(each.url, each.text.split().count(search.subject)) for each in page.documents]
        for (url, count), (next_url, next_count) in pairwise(counts):
            tested = True
            if count < next_count or (count == next_count and url > next_url):
                text = (
                    f"{search} put {quoted(url)} (count {count}) before {quoted(next_url)} "
                    f"(count {next_count})"
                )
                return Finding(text, (search.last,))
    return None if tested else NotJudged("no Search found two documents")


@safety("placement")
def placement(history: History) -> CheckResult:
    """An Update goes only to the data node that its URL names, and gets there before its Store
    returns."""
    operations = operations_of(history)
    if operations.misdirected:
        sent, store = operations.misdirected[0]
        text = f"node {sent.node} sent the Update for {store} to node {sent.to}"
        return Finding(f"{text}, which is not the data node that its URL names", (sent.at,))
    for store, page in operations.with_pages("Store"):
        arrived = store.stored_at is not None and store.stored_at <= store.until
        if store.servers and not page.error and not arrived:
            text = f"{store} returned before an Update had reached node {store.servers[0]}"
            return Finding(text, store.marks)
    return kept_if(any(each.stored_at for each in operations.all), "no Update reached a data node")


@liveness("liveness", from_boot=False)
def calls_are_answered(history: History) -> CheckResult:
    """A call returns if its node stays up, and if in the end any processing node is up, and so are
    the data nodes that it needs."""
    operations, running = operations_of(history), set(history.running)
    if processing := sorted(running.intersection(operations.tiers.processing)):
        for each in operations.all:
            is_open = each.page is None and not each.aborted
            if is_open and running.issuperset((each.node, *each.servers)):
                return _never_returned(history, each, processing)
    return None if any(operations.with_pages()) else NotJudged("no call had to return")


def _never_returned(history: History, operation: Operation, processing: list[int]) -> Finding:
    asked = {
        sent.to
        for sent in history.sends(Request)
        if sent.at > operation.at and sent.node == operation.node
    }
    if not asked:
        went = "to nobody"
    elif asked.isdisjoint(processing):
        went = f"only to {name_nodes(sorted(asked))}"
    else:
        went = f"to {name_nodes(sorted(asked))}"
    return Finding(
        f"{operation} never returned, with {name_nodes(processing)} up in the processing tier. "
        f"Since it began, node {operation.node} has sent Requests {went}",
        (operation.at,),
    )


termination = calls_return("termination", "Every call returns, whichever nodes crash.")
