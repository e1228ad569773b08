"""Properties that say when a store must answer, and when it cannot know enough to."""

from collections import Counter
from collections.abc import Collection

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    connected_majority,
    liveness,
    safety,
)
from partita.kit.quorums import Senders, is_majority
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Waiting
from partita.problems.store.clients import REWRITTEN_PREFIXES
from partita.problems.store.requests import StoreRequest, requests_of, settings_of


@liveness("liveness", from_boot=False)
def majority_liveness(history: History) -> CheckResult:
    """Once a majority of the nodes is up and connected, and no single link is cut, every request
    is answered."""
    return _unanswered(history, connected_majority(history))


@liveness("liveness", from_boot=False)
def survivor_liveness(history: History) -> CheckResult:
    """While any node is up, every request is answered."""
    return _unanswered(history, history.running)


@liveness("termination")
def termination(history: History) -> CheckResult:
    """Every request is answered while any node is up."""
    return _unanswered(history, history.running)


@safety("quorum")
def quorum(history: History) -> CheckResult:
    """No request is answered, not even a `Get`, until a majority has been heard from since its
    first try. The node that answers counts. This is judged from a run's first partition on."""
    partitions = history.faults("partition")
    if not partitions:
        return NotJudged("there was no partition")
    answered = [each for each in requests_of(history) if each.at > partitions[0].at and each.answer]
    if not answered:
        return NotJudged("no request after the partition was answered")
    senders = Senders(history)
    for request in answered:
        answer = request.answers[0]
        heard = {answer.node} | senders.between(request.at, answer.at)
        if not is_majority(history, heard):
            return Finding(
                f"{request.describe(answer)}, though only {name_nodes(sorted(heard))} had had a "
                "say since it began. That is no majority, and the others may have gone on to "
                "newer values",
                (request.at, answer.at),
            )
    return None


def _unanswered(history: History, servers: Collection[int]) -> CheckResult:
    """Finds a request that these nodes, which have to serve at the end, still owe an answer."""
    if not servers:
        return NotJudged("too few nodes were up and connected at the end")
    if not requests_of(history):
        return NotJudged("no client made a request")
    for request in requests_of(history):
        if not request.answer and _is_owed(history, request, servers):
            return Finding(_describe_wait(history, request, servers), (request.at,))
    return None


def _is_owed(history: History, request: StoreRequest, servers: Collection[int]) -> bool:
    """Returns True if the request must be answered in the end.

    A write with one try is owed an answer only by its own node, if that stayed up. A program may
    end it with an error, and its clients then write anew until one is answered. So the last write
    of all is owed an answer.
    """
    scenario = history.scenario
    if request.rpc == "Get" or (settings_of(history).retries_writes and scenario.sessions):
        return True
    if (history.of_program or scenario.own_protocol) and _is_last_rewrite(history, request):
        return True
    only_try = request.tries[0]
    refused = bool(request.refused) and not scenario.own_protocol
    return scenario.sessions and only_try.node in servers and (only_try.is_open or refused)


def _is_last_rewrite(history: History, write: StoreRequest) -> bool:
    """Returns True for the last write of all, if its client would have followed it with another."""
    last = next(each for each in reversed(requests_of(history)) if each.rpc != "Get")
    return write is last and write.value.startswith(REWRITTEN_PREFIXES)


def _describe_wait(history: History, request: StoreRequest, servers: Collection[int]) -> str:
    tries = request.tries
    text = (
        f"{request} began at {request.time:.3f}s and was never answered, with "
        f"{name_nodes(sorted(servers))} up. Its client made {plural(len(tries), 'call')} at "
        f"{name_nodes(sorted({call.node for call in tries}))}, and got "
        f"{plural(len(request.refused), 'refusal')}"
    )
    for error, count in Counter(call.error for call in tries if call.error).most_common(1):
        text += f". {plural(count, 'call')} ended with {error}"
    stuck = sorted({call.node for call in tries if call.is_open})
    if stuck and history.of_program:
        text += (
            f". Its calls at {name_nodes(stuck)} never returned. Does a handler wait for a lock, "
            "or for a call that finds no free thread?"
        )
    numbers = {call.number for call in tries}
    waits = [e for _, e in history.all(Waiting) if e.call in numbers and e.node in servers]
    if waits:
        text += f". Node {waits[-1].node} waits at {waits[-1].where}"
    return text
