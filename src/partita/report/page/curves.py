"""Computes the numbers behind a report's charts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from math import ceil
from operator import itemgetter
from typing import Literal

from partita.engine.figures import Reading
from partita.engine.requests import by_rpc, latency, requests_in, wait_s
from partita.model.metrics import METRICS, step_ms
from partita.model.trace import End, State, Waiting
from partita.report import run_parts
from partita.report.message_types import formula_of
from partita.report.metrics_file import Family, Series, read_metrics
from partita.report.own_rpcs import protos_in
from partita.report.record import Record
from partita.report.text import printable, shorten

Points = list[tuple[float, float]]

_PEER_CALLS = "partita_peer_calls_total"
_SHOWN = {
    "partita_messages_sent_total": "Messages sent",
    "partita_messages_dropped_total": "Messages lost",
    _PEER_CALLS: "Failed calls between nodes",
    "partita_messages_held": "Messages held",
    "partita_delivery_delay_seconds": "Delay of a message (s)",
    "partita_calls_open": "Open client calls",
}
"""Partita's other metrics repeat what the diagram shows. A solution's own are all shown."""
_MOST_OWN = 8
_OF_RUNTIMES = ("go_", "jvm_", "process_", "promhttp_", "python_")
"""Client libraries add these to a program's page by themselves."""
_MOST_TYPES = 14
_MOST_STEPS = 120
_MOST_SIMULATED_STEPS = 40
_LEAST_MESSAGES = 20
"""A run with fewer messages gets no charts of their rates."""

_UNANSWERED = "unanswered"


@dataclass(frozen=True, slots=True)
class Curves:
    """One chart over the run's time."""

    title: str
    series: dict[str, Points]
    style: Literal["dots", "lines", "steps", "rates"]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Cost:
    sent: dict[str, int]
    """By type."""
    note: str
    allowed: dict[str, float] = field(default_factory=dict)


def cost(record: Record) -> Cost:
    history, formula = record.history, formula_of(record.algorithm, record.scenario)
    sent = Counter(printable(send.type) for _, send in history.peer_sends)
    counts = {name: sent[name] for name in record.types}
    note = f"{sent.total():,} messages between nodes."
    if any(send.lan for _, send in history.peer_sends):
        note += " A send on a LAN is one here, and an arrow to each member above."
    if record.scenario.own_protocol:
        if len(counts) > _MOST_TYPES:
            note += f" {len(counts) - _MOST_TYPES:,} rarer types are left out."
        commonest = dict(sent.most_common(_MOST_TYPES))
        return Cost({name: counts[name] for name in counts if name in commonest}, note)
    if not formula or (measured := formula.measured(history)) is None:
        return Cost(counts, f"{note} Cost: {record.algorithm.cost}.")
    each, units = formula.by_type(record.scenario), formula.units(history)
    which = "" if sent.keys() <= each.keys() else f" {' and '.join(each)}"
    most = " = ".join(dict.fromkeys([formula.text, f"{formula.total(record.scenario):g}"]))
    note = (
        f"{sent.total():,} messages, with {round(measured, 2):g}{which} per {formula.per}. "
        f"The textbook allows {most}"
        f"{'' if history.faultless else ', in a run with no crash or loss'}."
    )
    return Cost(counts, note, {name: units * n for name, n in each.items()})


def last_busy_s(record: Record) -> float:
    """Returns when the run went quiet. Its settle time would squeeze all else to the left."""
    busy = (e.time for e in reversed(record.events) if not isinstance(e, End | Waiting | State))
    return max(next(busy, 0.0), 0.001)


def curves(record: Record) -> Iterator[Curves]:
    yield from _readings(record)
    yield from _latencies(record)
    if record.folder and (path := record.folder / run_parts.METRICS).is_file():
        families = read_metrics(path)
        own = [name for name in families if name not in METRICS]
        if protos_in(record.events) is not None:
            own = [name for name in own if not name.startswith(_OF_RUNTIMES)]
        if calls := families.get(_PEER_CALLS):
            calls.series[:] = map(_as_failures, calls.series)
        shown = _SHOWN if len(record.history.peer_sends) >= _LEAST_MESSAGES else ()
        for name in [*filter(families.__contains__, shown), *own[:_MOST_OWN]]:
            if chart := _metric(name, families[name], record):
                yield chart


def _as_failures(calls: Series) -> Series:
    """Labels calls by their status alone. Those that succeeded give only the sampling's times."""
    status = calls.labels.get("status", "").lower().replace("_", " ")
    points = [(time, 0.0) for time, _ in calls.points] if status == "ok" else calls.points
    return Series(calls.name, {"status": status}, points)


def _readings(record: Record) -> Iterator[Curves]:
    charts: defaultdict[str, defaultdict[str, Points]] = defaultdict(lambda: defaultdict(list))
    styles = {}
    for each in record.figures:
        if isinstance(each, Reading):
            styles[each.chart] = each.style
            charts[each.chart][each.series].append((each.time, each.value))
    for title, series in charts.items():
        yield Curves(title, _in_order(series), styles[title])


def _in_order(series: dict[str, Points]) -> dict[str, Points]:
    """Sorts series by name, so that each keeps its colour, and node 2 is before node 10."""
    names = sorted(series, key=lambda name: (len(name), name))
    return {name: sorted(series[name], key=itemgetter(0)) for name in names}


def _latencies(record: Record) -> Iterator[Curves]:
    """Charts each request at its first try. Those with no answer are a series of their own."""
    history, notes = record.history, []
    series: defaultdict[str, Points] = defaultdict(list)
    for rpc, requests in by_rpc(requests_in(history)).items():
        waits = latency(requests, history)
        assert waits.p50_s is not None and waits.max_s is not None
        notes.append(f"{rpc}: median {1000 * waits.p50_s:,.1f}, most {1000 * waits.max_s:,.1f}.")
        for each in requests:
            name = _UNANSWERED if each.answered_s is None else printable(rpc)
            series[name].append((each.began_s, 1000 * wait_s(each, history)))
    if _UNANSWERED in series:
        notes.append(f"{len(series[_UNANSWERED]):,} had no answer, and are timed until the end.")
    if series:
        yield Curves("Request latency (ms)", _in_order(series), "dots", " ".join(notes))


def _metric(name: str, family: Family, record: Record) -> Curves | None:
    """Charts a counter as its rate, a histogram as its mean, and a gauge as it is."""
    times, title = _times(record, family), _SHOWN.get(name, shorten(printable(name), 50))
    if family.type == "counter":
        title = f"{title.removesuffix('_total')}, per second"
        series = {
            label: [
                (a, rise / (b - a)) for (a, b), rise in zip(pairwise(times), rises, strict=True)
            ]
            for label, rises in _rises(family.series, times).items()
        }
    elif family.type in ("histogram", "summary"):
        title = f"{title}, mean"
        sums, counts = (
            _rises([each for each in family.series if each.name.endswith(end)], times)
            for end in ("_sum", "_count")
        )
        series = {
            label: [(t, s / n) for t, s, n in zip(times[1:], sums[label], rises, strict=True) if n]
            for label, rises in counts.items()
            if label in sums
        }
    else:
        series = {
            label: [(time, sum(_at(each.points, time) for each in group)) for time in times]
            for label, group in _grouped(family.series, by_node=name not in METRICS).items()
        }
    series = {label: points for label, points in series.items() if any(v for _, v in points)}
    note, is_rate = printable(f"{name}: {family.help}"), family.type == "counter"
    return Curves(title, series, "rates" if is_rate else "lines", note) if series else None


def _times(record: Record, family: Family) -> list[float]:
    """Returns steps that are whole multiples of the sampling's, or else rates would flicker."""
    end_s = last_busy_s(record)
    if record.result.get("backend") != "sim":
        sampled = sorted({time for each in family.series for time, _ in each.points if time > 0})
        stride = ceil(len(sampled) / _MOST_STEPS) or 1
        return [0, *reversed(sampled[::-stride])]  # The last sample is always one of them.
    step_s = step_ms(end_s) / 1000
    round_numbers = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step_s *= next(n for n in round_numbers if n * step_s * _MOST_SIMULATED_STEPS >= end_s)
    return [round(index * step_s, 6) for index in range(ceil(end_s / step_s) + 1)]


def _grouped(series: Sequence[Series], *, by_node: bool) -> dict[str, list[Series]]:
    groups = defaultdict(list)
    for each in series:
        words = [value for key, value in each.labels.items() if key != "node"]
        if by_node and "node" in each.labels:
            words.insert(0, f"node {each.labels['node']}")
        groups[shorten(printable(", ".join(words)), 30) or "all nodes"].append(each)
    return groups


def _rises(series: Sequence[Series], times: Sequence[float]) -> dict[str, list[float]]:
    """By how much the counters rose in each step, over all nodes. A restart sets one back."""
    rises = {}
    for label, group in _grouped(series, by_node=False).items():
        rises[label] = steps = [0.0] * (len(times) - 1)
        for each in group if steps else ():
            for (_, before), (time, now) in pairwise([(0, 0), *each.points]):
                step = max(0, min(bisect_right(times, time - 1e-9), len(steps)) - 1)
                steps[step] += now - before if now >= before else now
    return rises


def _at(points: Points, time_s: float) -> float:
    index = bisect_right(points, (time_s + 1e-9, 0))
    _, value = points[index - 1] if index else (0.0, 0.0)
    return value
