"""What a `History` makes of a trace's events: typed records, with their messages decoded.

In every record, `at` is its position in the trace, and `time` its time in seconds. Positions give
the order of events, and a `Finding` names the positions that its diagram should mark.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import inf
from operator import attrgetter, itemgetter
from typing import Any, Generic, Protocol, TypeVar

from google.protobuf.message import Message

from partita.model.faults import Fault, FaultKind
from partita.model.trace import Send

M_co = TypeVar("M_co", bound=Message, covariant=True)
K = TypeVar("K")
T = TypeVar("T")
RequestT = TypeVar("RequestT")
ResponseT = TypeVar("ResponseT")


@dataclass(slots=True, eq=False)
class Call(Generic[RequestT, ResponseT]):
    """A client's call to a node, paired with its return."""

    at: int
    """The position in the trace at which the client made the call."""
    time: float
    node: int
    number: int
    """The number that the call's events carry."""
    rpc: str
    request: RequestT
    """The decoded message."""
    request_number: int = 0
    """The number that the tries of one request share, or 0 if the client gave none."""
    served_at: int | None = None
    """Where the node began to handle it."""
    response: ResponseT | None = None
    """None unless the call returned."""
    returned_at: int | None = None
    """The position of its return, if it returned."""
    returned_s: float | None = None
    aborted_at: int | None = None
    """Where it ended with no response, as when its node was down. It may have taken effect."""
    error: str = ""
    """The status with which an ordinary program ended it, if that was an error."""

    refused: bool = False
    """Whether its response is no answer, as the workload's `is_refusal` says."""

    @property
    def returned(self) -> bool:
        """Whether the node sent a response, which may be a refusal."""
        return self.returned_at is not None

    @property
    def answered(self) -> bool:
        """Whether the node sent a response other than a refusal."""
        return self.returned and not self.refused

    @property
    def aborted(self) -> bool:
        """Whether the call ended with no answer."""
        return self.aborted_at is not None

    @property
    def ended_at(self) -> int | None:
        """Where it returned or was aborted, if it did either."""
        return self.returned_at if self.returned else self.aborted_at

    @property
    def is_open(self) -> bool:
        """Whether the call was still under way at the end of the run."""
        return self.returned_at is None and self.aborted_at is None


@dataclass(slots=True, eq=False)
class Returned(Generic[RequestT, ResponseT]):
    """The moment at which a call returned."""

    at: int
    time: float
    node: int
    call: Call[RequestT, ResponseT]
    response: ResponseT

    @property
    def took_s(self) -> float:
        """The seconds from the call to its return."""
        return self.time - self.call.time


@dataclass(slots=True, eq=False)
class Reported(Generic[M_co]):
    """A message that a node passed to `self.report`."""

    at: int
    time: float
    node: int
    message: M_co


@dataclass(slots=True, eq=False)
class Sent(Generic[M_co]):
    """A request or reply that `node` sent to the node `to`."""

    at: int
    time: float
    node: int
    to: int
    message: M_co
    event: Send
    """The trace's own event, which has the message's number, its LAN and the line that sent it."""


@dataclass(slots=True, eq=False)
class Delivered(Generic[M_co]):
    """The moment at which `node` began to handle a message. A duplicate is delivered again."""

    at: int
    time: float
    node: int
    sender: int
    message: M_co
    sent: Sent[M_co]


@dataclass(slots=True, eq=False)
class Injected:
    """A fault that took effect."""

    at: int
    time: float
    node: int
    """The node that it hit, or 0 for a fault of the network."""
    kind: FaultKind
    fault: Fault


@dataclass(slots=True, eq=False)
class Uptime:
    """The stretch from a node's boot to its next crash. Without a crash, it ends at infinity."""

    node: int
    at: int
    time: float
    crashed_at: float = inf
    crashed_s: float = inf


@dataclass(slots=True, eq=False)
class Retried(Generic[RequestT, ResponseT]):
    """One request of a client, with every call in which the client tried it."""

    tries: list[Call[RequestT, ResponseT]] = field(default_factory=list)

    @property
    def refused(self) -> list[Call[RequestT, ResponseT]]:
        """The tries whose response only told the client to try again."""
        return [call for call in self.tries if call.refused]

    @property
    def first(self) -> Call[RequestT, ResponseT]:
        """The first try."""
        return self.tries[0]

    @property
    def answer(self) -> Call[RequestT, ResponseT] | None:
        """The try that was answered first, if any was. A refusal is no answer."""
        answers = self.answers
        return answers[0].call if answers else None

    @property
    def answers(self) -> list[Returned[RequestT, ResponseT]]:
        """The moments at which tries were answered, earliest first."""
        return in_order(
            Returned(call.returned_at, call.returned_s or 0.0, call.node, call, call.response)
            for call in self.tries
            if call.returned_at is not None and call.response is not None and not call.refused
        )


class _Placed(Protocol):
    @property
    def at(self) -> int: ...


R = TypeVar("R", bound=_Placed)


def in_order(*records: Iterable[R]) -> list[R]:
    """Merges lists of records into the order of the trace."""
    return sorted(chain.from_iterable(records), key=attrgetter("at"))


def last_before(records: Sequence[R], at: float) -> R | None:
    """Returns the last of some records, which are in order, that came before a position."""
    index = bisect_left(records, at, key=attrgetter("at"))
    return records[index - 1] if index else None


def group_by(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Returns the items in a list for each key, in their order. Any other key has an empty list."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def dispatch(*handled: tuple[Iterable[_Placed], Callable[[Any], object]]) -> None:
    """Takes pairs of records and their handler, and handles all in the order of the trace.

    For a checker that keeps state:
    `dispatch((history.sends(Vote), self._on_vote), (history.faults("crash"), self._on_crash))`.
    """
    steps = [(record.at, handler, record) for records, handler in handled for record in records]
    for _, handler, record in sorted(steps, key=itemgetter(0)):
        handler(record)
