"""Reads a trace as the store's requests, each with its tries and answers."""

from collections.abc import Hashable
from math import inf

from partita.kit import Call, History, Retried, Returned, per_history
from partita.kit.text import quoted
from partita.problems.store.settings import StoreSettings
from partita.v1.store.store_pb2 import Request, Result

Answer = Returned[Request, Result]


class StoreRequest:
    """One Get, Put or Cas of a client, however often it was tried."""

    def __init__(self, retried: Retried[Request, Result], session_went_on_at: float) -> None:
        first, answers = retried.first, retried.answers
        self.at, self.time, self.rpc = first.at, first.time, first.rpc
        self.key, self.value = first.request.key, first.request.value
        self.expected = first.request.expected
        self.tries, self.refused = retried.tries, retried.refused
        self.answer = answers[0] if answers else None
        self.answers = answers[:1] + [each for each in answers[1:] if each.at < session_went_on_at]
        """The first, and any that came before the session's next request."""

    @property
    def wrote(self) -> bool:
        """Whether its client was told that it had written."""
        if not self.answer:
            return False
        return self.rpc == "Put" or (self.rpc == "Cas" and self.answer.response.swapped)

    def shown(self, answer: Answer) -> str:
        """Returns the value that the key held, as far as this answer tells."""
        return self.value if self.wrote else answer.response.value

    def outcome(self, answer: Answer) -> str:
        """Describes the answer, like `read 'a1'`."""
        result = answer.response
        if self.rpc == "Get":
            return f"read {quoted(result.value)}"
        if self.rpc == "Put":
            return "was done"
        return "swapped" if result.swapped else f"failed, finding {quoted(result.value)}"

    def describe(self, answer: Answer) -> str:
        """Describes the request with its answer, like `Get(x) read 'a1' at node 2`."""
        return f"{self} {self.outcome(answer)} at node {answer.node}"

    def __str__(self) -> str:
        if self.rpc == "Put":
            return f"Put({self.key}, {quoted(self.value)})"
        if self.rpc == "Cas":
            return f"Cas({self.key}, {quoted(self.expected)} → {quoted(self.value)})"
        return f"{self.rpc}({self.key})"


def settings_of(history: History) -> StoreSettings:
    settings = history.scenario.workload
    assert isinstance(settings, StoreSettings)
    return settings


@per_history
def requests_of(history: History) -> list[StoreRequest]:
    """Returns the requests on the workload's keys. Others may call the cluster during a load."""
    keys = set(settings_of(history).key_names)

    def identity(call: Call[Request, Result]) -> Hashable:
        request = call.request
        if request.session and request.key in keys:
            return request.session, request.sequence
        return call.at  # A call by hand is a new request every time.

    requests, next_in_session = [], dict[int, int]()
    for retried in reversed(history.requests(key=identity)):
        request = retried.first.request
        if request.key in keys:
            requests.append(StoreRequest(retried, next_in_session.get(request.session, inf)))
            next_in_session[request.session] = retried.first.at
    return requests[::-1]


@per_history
def writes_of(history: History) -> dict[tuple[str, str], StoreRequest]:
    """Returns each Put and Cas, by its key and value."""
    return {(each.key, each.value): each for each in requests_of(history) if each.rpc != "Get"}
