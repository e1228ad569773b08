"""Decides which plots a sweep has, and gathers the numbers in them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from partita.model.units import plural
from partita.report.text import printable, shorten
from partita.sweep.axes import IMPL, Axis
from partita.sweep.findings import Findings, Sample, Spread
from partita.sweep.measures import cost_name, shown_as

_MAX_SERIES = 16
_NAMES = ("algorithm", IMPL)
_MAX_LABEL_CHARS = 32


@dataclass(frozen=True)
class Series:
    label: str
    spreads: dict[float, Spread]
    """By x, as are the rest. There is none where no run counts."""
    excluded: list[tuple[float, float]] = field(default_factory=list)
    """Whole runs that are left out of the means."""
    formulas: dict[str, dict[float, float]] = field(default_factory=dict)

    @property
    def heights(self) -> list[float]:
        ends = (y for spread in self.spreads.values() for y in (spread.min, spread.max))
        return [*ends, *(y for _, y in self.excluded)]


@dataclass(frozen=True)
class XAxis:
    title: str
    places: dict[str, float]
    numeric: bool
    unit: str = ""


@dataclass(frozen=True)
class Chart:
    measure: str
    algorithm: str
    """Empty unless the chart shows only one."""
    x_axis: XAxis
    series: Sequence[Series]
    notes: Sequence[str]
    top: float | None = None
    """Where the y axis ends, if its values cannot go on."""

    @property
    def subject(self) -> str:
        """The measure without its unit."""
        return re.sub(r" \([^()]*\)$", "", self.measure)

    @property
    def title(self) -> str:
        words = self.subject[:1].upper() + self.subject[1:]
        return f"{words}: {self.algorithm}" if self.algorithm else words


Line = Sequence[tuple[float, Sample]]


def charts(findings: Findings) -> Iterator[Chart]:
    plan = findings.plan
    varied = [axis for axis in plan.axes if len(axis.values) > 1] or plan.axes[:1]
    x = next((axis for axis in varied if axis.scale), varied[0])
    x_axis, others = _x_axis(x), [axis.key for axis in varied if axis is not x]
    grouped: defaultdict[tuple[str, ...], list[tuple[float, Sample]]] = defaultdict(list)
    for sample in findings.samples:
        values = sample.point.values
        grouped[tuple(values[key] for key in others)].append((x_axis.places[values[x.key]], sample))
    lines = [(_label(others, texts), line) for texts, line in grouped.items()][:_MAX_SERIES]
    algorithms = {point.scenario.algorithm for point in plan.points}
    alone = min(algorithms) if len(algorithms) == 1 else ""
    cut = ""
    if len(grouped) > _MAX_SERIES:
        cut = f"The first {_MAX_SERIES} of {len(grouped):,} series."
    seeds = f"Mean and range of {len(plan.seeds):,} seeds" if len(plan.seeds) > 1 else "One seed"
    note = " ".join(filter(None, (f"{seeds}, on {plan.backend}.", *findings.caveats, cut)))

    if findings.verdicts["pass"] < len(findings.results):
        series = [Series(label, {x: _passed(s) for x, s in line}) for label, line in lines]
        of_seeds = f"Of {plural(len(plan.seeds), 'seed')}, on {plan.backend}. {cut}"
        yield Chart("runs that passed (%)", alone, x_axis, series, [of_seeds], top=100)
    # The first chart is the large one, so it should have every line.
    for name in sorted(findings.measures, key=lambda name: not _everywhere(findings, name)):
        heights = [each.measures.get(name, 0) for each in findings.results if each.whole]
        shown, factor = shown_as(name, heights)
        series = [_series(label, line, name, factor) for label, line in lines]
        if any(y for each in series for y in each.heights):
            remarks = findings.remarks if any(each.formulas for each in series) else ()
            yield Chart(shown, alone, x_axis, series, [note, *remarks])


def _everywhere(findings: Findings, measure: str) -> bool:
    """Whether every algorithm of the sweep has this measure."""
    having = {s.point.scenario.algorithm for s in findings.samples if measure in s.spreads}
    return having == {point.scenario.algorithm for point in findings.plan.points}


def _x_axis(axis: Axis) -> XAxis:
    if not axis.scale:
        return XAxis(axis.key, {text: place for place, text in enumerate(axis.values)}, False)
    places, unit = axis.scale
    return XAxis("nodes (N)" if axis.key == "nodes" else axis.key, places, True, unit)


def short(text: str) -> str:
    """Shortens a label from its start, since paths differ at their ends."""
    return printable(shorten(text[::-1], _MAX_LABEL_CHARS)[::-1])


def _label(keys: Sequence[str], texts: Sequence[str]) -> str:
    pairs = zip(keys, map(short, texts), strict=True)
    return ", ".join(text if key in _NAMES else f"{key}={text}" for key, text in pairs)


def _series(label: str, line: Line, name: str, factor: float) -> Series:
    series = Series(label, {})
    for x, sample in line:
        if found := sample.spreads.get(name):
            series.spreads[x] = found.times(factor)
        whole = (each.measures for each in sample.left_out if each.whole)
        series.excluded.extend((x, each[name] * factor) for each in whole if name in each)
        if (formula := sample.point.formula) and name == cost_name(formula):
            series.formulas.setdefault(formula.text, {})[x] = formula.total(sample.point.scenario)
    return series


def _passed(sample: Sample) -> Spread:
    share = 100 * sample.verdicts["pass"] / len(sample.by_seed)
    return Spread(share, share, share)
