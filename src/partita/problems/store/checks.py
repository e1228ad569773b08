"""Linearizability of a store, and the story of a history that lacks it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, Property, per_history
from partita.kit.linearizability import STEPS, Operation, TooHard, witness
from partita.problems.store.requests import Answer, Asked, quoted, requests_of

_MOST_TOLD = 6

Cast = dict[Operation, tuple[Asked, Answer | None]]


class _Ruling(NamedTuple):
    finding: Finding | None = None
    too_hard: str | None = None


def _operations(asked: Asked, scale: int) -> Iterator[tuple[Operation, Answer | None]]:
    """Two tries of a Get may read different values. Each is then a read from the first try on, and
    `scale` makes room for their starts to differ."""
    request, began = asked.request, asked.at * scale
    first = asked.answers[0] if asked.answers else None
    if asked.rpc == "Get":
        earliest = {answer.value: answer for answer in reversed(asked.answers)}
        for index, answer in enumerate(earliest.values()):
            yield Operation(began + index, answer.at * scale, sees=answer.value), answer
    elif first and not asked.wrote:
        yield Operation(began, first.at * scale, sees=first.value), first
    else:
        sees = request.expected if asked.rpc == "Cas" else None
        yield Operation(began, first.at * scale if first else None, sees, request.value), first


def _contradiction(asked: Asked) -> Finding | None:
    """What is wrong with a Cas whatever the other requests did."""
    first = asked.answers[0]
    for answer in asked.answers:
        told = f"{asked} {asked.outcome(answer)} at node {answer.node}"
        if not answer.swapped and answer.value == asked.request.value:
            why = "Only this request writes that value, so it was carried out twice"
        elif not answer.swapped and answer.value == asked.request.expected:
            why = "That is the value that it expected"
        elif answer.swapped != first.swapped or not (first.swapped or answer.value == first.value):
            why = f"Another try of the same request {asked.outcome(first)} at node {first.node}"
        else:
            continue
        return Finding(f"{told}. {why}", tuple(sorted({asked.at, first.at, answer.at})))
    return None


def _story(history: History, cast: Cast, clash: list[Operation]) -> Finding:
    writers = {each.writes: asked for each, (asked, _) in cast.items()}
    shown = [cast[each][0] for each in clash]
    sentences, marks, last_end = [], set[int](), None
    for each in clash[-_MOST_TOLD:]:
        asked, answer = cast[each]
        assert answer and each.ended is not None
        link = "" if last_end is None else "Then " if last_end < each.began else "Meanwhile "
        last_end = max(last_end or 0, each.ended)
        marks |= {asked.at, answer.at}
        tries = f", {len(asked.tries)} tries" * (len(asked.tries) > 1)
        span = f"{history.events[asked.at].time:.3f}s to {history.events[answer.at].time:.3f}s"
        text = f"{link}{asked} {asked.outcome(answer)} at node {answer.node} ({span}{tries})"
        if each.sees and (writer := writers.get(each.sees)) not in shown:
            text += f". {_origin(history, each.sees, writer)}"
        sentences.append(text)
    left_out = f"After {len(clash) - _MOST_TOLD} others, " * (len(clash) > _MOST_TOLD)
    opening = f"no order of the requests on key {shown[0].request.key} explains this"
    return Finding(f"{opening}. {left_out}{'. '.join(sentences)}", tuple(sorted(marks)))


def _origin(history: History, value: str, writer: Asked | None) -> str:
    if writer is None:
        return f"No request wrote {quoted(value)} to this key"
    began_s, tries = history.events[writer.at].time, len(writer.tries)
    again = f" and was tried {tries} times, but may take effect only once" * (tries > 1)
    return f"{quoted(value)} is from {writer}, which began at {began_s:.3f}s{again}"


@per_history
def _ruling(history: History) -> _Ruling:
    requests, too_hard = requests_of(history), None
    scale = max((len(asked.answers) for asked in requests), default=0) + 1
    by_key: defaultdict[str, Cast] = defaultdict(dict)
    for asked in requests:
        if asked.rpc == "Cas" and asked.answers and (finding := _contradiction(asked)):
            return _Ruling(finding)
        for operation, answer in _operations(asked, scale):
            by_key[asked.request.key][operation] = asked, answer
    for key, cast in by_key.items():
        try:
            if clash := witness(list(cast), STEPS):
                return _Ruling(_story(history, cast, clash))
        except TooHard:
            too_hard = (
                f"so many requests on key {key} overlap that the search for their order ran out "
                "of steps. Use fewer clients or more keys"
            )
    return _Ruling(too_hard=too_hard)


def too_hard(history: History) -> str | None:
    return _ruling(history).too_hard


def _no_order(history: History) -> CheckResult:
    ruling = _ruling(history)
    if ruling.finding:
        return ruling.finding
    if ruling.too_hard:
        return NotJudged(ruling.too_hard)
    if not any(asked.answers and asked.rpc != "Put" for asked in requests_of(history)):
        return NotJudged("no request that reads was answered")
    return None


LINEARIZABILITY = Property(
    "linearizability",
    "Each request takes effect at one instant between its first try and its answer, and the "
    "answers are those of a single copy. A request with no answer takes effect once or never.",
    _no_order,
)
