"""The numbers that a sweep takes from one run. A name ends in its unit, as in `latency (s)`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import isfinite

from partita.engine.history import History
from partita.engine.requests import by_rpc, latency, requests_in
from partita.engine.spec import Algorithm
from partita.engine.spec_parts import Formula
from partita.model.trace import Return
from partita.report.message_types import formula_of, message_types

Numbers = dict[str, int | float]
_DECIMALS = 9


def cost_name(formula: Formula) -> str:
    """Returns the name of the measure that a formula predicts."""
    return f"messages per {formula.per}"


def measures(algorithm: Algorithm, history: History) -> Numbers:
    """Returns the numbers that get a column and a plot, if they have a value in this run."""
    found: dict[str, float | None] = {}
    messages, formula = len(history.peer_sends), formula_of(algorithm, history.scenario)
    if formula and (cost := formula.measured(history)) is not None:
        found[cost_name(formula)] = cost
    if history.settled:
        found |= algorithm.measure(history)
    found["messages"] = messages
    requests = requests_in(history)
    whole = latency(requests, history)
    if requests:
        found["unanswered requests"] = whole.unanswered
    found["p95 latency (s)"] = whole.p95_s
    for rpc, some in by_rpc(requests).items():
        found[f"median {rpc} latency (s)"] = latency(some, history).p50_s
    return _stored(found)


def details(algorithm: Algorithm, history: History) -> Numbers:
    """Returns the numbers that get only a column."""
    by_type = Counter(dict.fromkeys(message_types(algorithm, history), 0))
    by_type.update(send.type for _, send in history.peer_sends)
    found: dict[str, float | None] = {f"{name} messages": count for name, count in by_type.items()}
    requests = requests_in(history)
    for rpc, some in by_rpc(requests).items():
        found[f"p95 {rpc} latency (s)"] = latency(some, history).p95_s
    whole = latency(requests, history)
    found["requests"] = whole.count
    found["p50 latency (s)"] = whole.p50_s
    found["p99 latency (s)"] = whole.p99_s
    found["max latency (s)"] = whole.max_s
    found["operations"] = len(history.all(Return))
    found["run time (s)"] = history.events[-1].time
    return _stored(found)


def shown_as(name: str, values: Iterable[float]) -> tuple[str, float]:
    """Returns the name that people see, and the factor to its unit.

    Latencies are always in milliseconds, so that they compare. Other times are if they are short.
    """
    short = max(map(abs, values), default=0) < 1
    if name.endswith("latency (s)") or (name.endswith("(s)") and short):
        return name.removesuffix("(s)") + "(ms)", 1000
    return name, 1


def _stored(found: Mapping[str, float | None]) -> Numbers:
    return {
        name: round(value, _DECIMALS)
        for name, value in found.items()
        if value is not None and isfinite(value)
    }
