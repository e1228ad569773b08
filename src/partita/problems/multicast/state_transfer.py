"""`state-transfer`: a joiner begins with just what the members had delivered."""

from collections import Counter
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse
from partita.kit.trace import Report
from partita.problems.multicast.dynamic_workload import founders
from partita.problems.multicast.ledger import ledger, quoted
from partita.problems.multicast.views import Stay, views
from partita.v1.multicast.dynamic_group_pb2 import State


class _Received(NamedTuple):
    at: int
    texts: Counter[str]


def _had(stay: Stay, states: dict[int, _Received]) -> dict[str, int]:
    """The texts that its node had as the view began, with the report that shows each."""
    state = states.get(stay.node)
    inherited = dict.fromkeys(state.texts, state.at) if state else {}
    return inherited | {m.text: at for m, at in stay.member.delivered.items() if at < stay.at}


def _wrong_state(history: History) -> CheckResult:
    first, states = founders(history.scenario), dict[int, _Received]()
    for position, report in history.all(Report):
        if report.type == "State":
            texts = parse(State, report.data).texts
            if report.node in states or (report.node in first and texts):
                text = f"node {report.node} reported a State, but only a joiner does, and only once"
                return Finding(text, (position,))
            states[report.node] = _Received(position, Counter(texts))
    for member, stays in views(history).of.items():
        if stays and member.node not in first:
            entry, state = stays[0], states.get(member.node)
            if not state or state.at > entry.at:
                text = f"node {entry.node} joined in {entry}, but reported no State before that"
                return Finding(text, (entry.at,))
            if finding := _unsound(history, entry, state) or _unlike(history, entry, states):
                return finding
    if all(stay.node in first for stay in views(history).stays):
        return NotJudged("no node joined")
    return None


def _unsound(history: History, entry: Stay, state: _Received) -> Finding | None:
    for text, count in state.texts.items():
        has = f"node {entry.node} joined with {quoted(text)} in its state"
        if (message := ledger(history).by_text.get(text)) is None:
            return Finding(f"{has}, which no client had multicast", (state.at,))
        if count > 1:
            return Finding(f"{has} {count} times", (state.at,))
        if (again := entry.member.delivered.get(message)) is not None:
            return Finding(f"{has}, and delivered it as well", (state.at, again))
    return None


def _unlike(history: History, entry: Stay, states: dict[int, _Received]) -> Finding | None:
    """It is compared with an older member of its view or, if none got that far, with the past."""
    book, state = views(history), states[entry.node]
    others = (s for s in book.stays if s.number <= entry.number and s.member is not entry.member)
    witness = max(others, key=lambda s: (s.number, s is not book.of[s.member][0]), default=None)
    if witness is None:
        return None
    had, joined = _had(witness, states), f"node {entry.node} joined in {entry}"
    for text, position in had.items():
        if text not in state.texts:
            return Finding(
                f"{joined} without {quoted(text)} in its state, but node {witness.node} had that "
                "from an earlier view",
                (position, state.at, entry.at),
            )
    for text in state.texts if witness.number == entry.number else ():
        if text not in had:
            return Finding(
                f"{joined} with {quoted(text)} in its state, but node {witness.node} began that "
                "view without it",
                (state.at, entry.at, witness.at),
            )
    return None


STATE_TRANSFER = Property(
    "state-transfer",
    "A joiner's `State` holds exactly what the other members had when its first view began, and "
    "it delivers none of that again.",
    _wrong_state,
)
