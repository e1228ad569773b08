'''Checks that a service with keys and values behaves as a single copy of it would.

A lab says what each request read or wrote, as an `Access`. `check_linearizable` looks for an order
that explains them all, and tells of the few that clash if there is none:

    def accesses(history: History) -> Iterator[Access]:
        for request in history.requests("Put"):
            put = request.first.request
            answer = next(iter(request.answers), None)
            yield Access(put.key, f"Put({put.value!r})", request.tries, answer, writes=put.value)
        for request in history.requests("Get"):
            for answer in request.answers:
                key, value = request.first.request.key, answer.response.value
                yield Access(key, "Get", request.tries, answer, f"read {value!r}", sees=value)

    @safety("linearizability")
    def linearizability(history: History) -> CheckResult:
        """Each request takes effect at one instant between its first try and its answer."""
        return check_linearizable(accesses(history))

Give every write a value of its own, such as `Session.unique`. A read then names its writer, which
finds more mistakes and keeps the search quick. Every key holds the empty string at first, so a load
on a standing cluster needs new keys: see `Client.fresh_name`.
'''

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from partita.engine.properties import CheckResult, Finding, NotJudged
from partita.engine.records import Call, Returned
from partita.kit import register
from partita.kit.register import Operation
from partita.kit.text import quoted

_MOST_TOLD = 6


@dataclass(slots=True, eq=False)
class Access:
    """What one request did to one key. However often it was tried, it takes effect once at most.

    A read sets `sees`, and a write `writes`. A compare-and-swap sets both, to what it expected and
    what it wrote, unless it failed: then it is a read.
    """

    key: str
    name: str
    """What a finding calls the request, like `Put(x, 'a1')`."""
    tries: Sequence[Call[Any, Any]]
    """The request's calls. It may take effect from the first on."""
    answer: Returned[Any, Any] | None
    """It has taken effect by then. With None, it does so at any later time or never."""
    outcome: str = "was done"
    """What a finding says of the answer, like `read 'a1'`."""
    _: KW_ONLY
    sees: str | None = None
    """The value that the key must have held."""
    writes: str | None = None
    """The value that it leaves there."""
    unlike: str | None = None
    """A value that the key cannot have held, for a failed swap that learnt no more."""
    appends: str = ""
    """What it adds to the end of the value."""


def check_linearizable(accesses: Iterable[Access]) -> CheckResult:
    """Returns None if, for each key, some order of its accesses explains their answers.

    Otherwise it returns a `Finding`, or `NotJudged` if too many overlap for the search to tell.
    """
    too_hard = None
    for key, by_operation in _operations_by_key(list(accesses)).items():
        try:
            if clash := register.witness(list(by_operation), register.STEPS):
                return _explanation(key, by_operation, clash)
        except register.TooHard:
            too_hard = NotJudged(
                f"so many requests on key {key} overlap that the search for their order ran out "
                "of steps. Use fewer clients or more keys"
            )
    return too_hard


def _operations_by_key(accesses: Sequence[Access]) -> dict[str, dict[Operation, Access]]:
    """Turns accesses into operations. Positions are scaled, so that all starts can differ."""
    scale = len(accesses) + 1
    earlier_at_start = Counter[int]()
    by_key: defaultdict[str, dict[Operation, Access]] = defaultdict(dict)
    for each in accesses:
        first_at = each.tries[0].at
        began = first_at * scale + earlier_at_start[first_at]
        earlier_at_start[first_at] += 1
        ended = each.answer.at * scale if each.answer else None
        operation = Operation(began, ended, each.sees, each.writes, each.unlike, each.appends)
        by_key[each.key][operation] = each
    return by_key


def _explanation(key: str, accesses: Mapping[Operation, Access], clash: list[Operation]) -> Finding:
    """Tells of the clashing accesses in order, and who wrote the values that they saw."""
    writers = {access.writes: access for access in accesses.values()}
    has_appends = any(access.appends for access in accesses.values())
    clashing = [accesses[operation] for operation in clash]
    sentences, marks, last_end = [], set[int](), None
    for access in clashing[-_MOST_TOLD:]:
        first, answer = access.tries[0], access.answer
        assert answer
        link = ""
        if last_end is not None:
            link = "Then " if last_end < first.at else "Meanwhile "
        last_end = max(last_end or 0, answer.at)
        marks |= {first.at, answer.at}
        span = f"{first.time:.3f}s to {answer.time:.3f}s"
        if len(access.tries) > 1:
            span += f", {len(access.tries)} tries"
        text = f"{link}{access.name} {access.outcome} at node {answer.node} ({span})"
        if access.sees and not has_appends and writers.get(access.sees) not in clashing:
            text += f". {_origin(access.sees, writers.get(access.sees))}"
        sentences.append(text)
    left_out = f"After {len(clash) - _MOST_TOLD} others, " if len(clash) > _MOST_TOLD else ""
    opening = f"no order of the requests on key {key} explains this"
    return Finding(f"{opening}. {left_out}{'. '.join(sentences)}", tuple(sorted(marks)))


def _origin(value: str, writer: Access | None) -> str:
    if writer is None:
        return f"No request wrote {quoted(value)} to this key"
    text = f"{quoted(value)} is from {writer.name}, which began at {writer.tries[0].time:.3f}s"
    if len(writer.tries) > 1:
        text += f" and was tried {len(writer.tries)} times, but may take effect only once"
    return text
