"""The `linearizability` property of a store."""

from collections.abc import Iterator

from partita.kit import CheckResult, Finding, History, kept_if, per_history, safety
from partita.kit.linearizability import Access, check_linearizable
from partita.problems.store.requests import Answer, StoreRequest, requests_of


@safety("linearizability")
def linearizability(history: History) -> CheckResult:
    """Each request takes effect at one instant between its first try and its answer, and the
    answers are those of a single copy. A request with no answer takes effect once or never."""
    read = any(request.answer and request.rpc != "Put" for request in requests_of(history))
    return search_for_order(history) or kept_if(read, "no request that reads was answered")


@per_history
def search_for_order(history: History) -> CheckResult:
    """Looks for an order of the requests. `NotJudged` means that the search ran out of steps."""
    requests = requests_of(history)
    for request in requests:
        if request.rpc == "Cas" and (finding := _contradiction(request)):
            return finding
    return check_linearizable(access for request in requests for access in _accesses(request))


def _accesses(request: StoreRequest) -> Iterator[Access]:
    """Yields what the request did. If tries of a Get read different values, each is a read."""

    def access(answer: Answer | None, sees: str | None, writes: str | None = None) -> Access:
        outcome = request.outcome(answer) if answer else ""
        name, tries = str(request), request.tries
        return Access(request.key, name, tries, answer, outcome, sees=sees, writes=writes)

    if request.rpc == "Get":
        earliest = {answer.response.value: answer for answer in reversed(request.answers)}
        for value, answer in earliest.items():
            yield access(answer, sees=value)
    elif request.answer and not request.wrote:
        yield access(request.answer, sees=request.answer.response.value)
    else:
        expected = request.expected if request.rpc == "Cas" else None
        yield access(request.answer, sees=expected, writes=request.value)


def _contradiction(cas: StoreRequest) -> Finding | None:
    """Finds an answer to a Cas that is wrong whatever the other requests did."""
    for answer in cas.answers:
        first, result = cas.answers[0], answer.response
        if not result.swapped and result.value == cas.value:
            why = "Only this request writes that value, so it was carried out twice"
        elif not result.swapped and result.value == cas.expected:
            why = "That is the value that it expected"
        elif result.swapped != first.response.swapped or (
            not result.swapped and result.value != first.response.value
        ):
            why = f"Another try of the same request {cas.outcome(first)} at node {first.node}"
        else:
            continue
        marks = tuple(sorted({cas.at, first.at, answer.at}))
        return Finding(f"{cas.describe(answer)}. {why}", marks)
    return None
