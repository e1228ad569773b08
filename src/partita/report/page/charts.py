"""Draws a report's charts with matplotlib."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from textwrap import fill

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from partita.report.fault_tracker import Band, bands
from partita.report.page.curves import Cost, Curves, cost, curves, last_busy_s
from partita.report.palette import COLOURS, FAINT, INK, colours_of
from partita.report.plotting import figure, svg_text
from partita.report.record import Record
from partita.report.text import shorten

_SIZE = 5.6, 3.0
_MOST_SERIES = 12
_MOST_FAULTS = 60
_FAULT_ROWS, _ROW_HEIGHT = 5, 0.07
_MOST_DOTTED_POINTS = 20
_MOST_VECTOR_POINTS = 1_500
_FAULT_COLOUR = "#b7791f"


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    svg: str
    note: str


def charts_of(record: Record) -> list[Chart]:
    faults = bands(record.history)
    types = dict(zip(record.types, colours_of(record.types), strict=True))
    over_time = (_over_time(each, record, faults, types) for each in curves(record))
    return sorted([_by_type(cost(record), types), *over_time], key=lambda chart: not chart.svg)


def _by_type(cost: Cost, types: Mapping[str, str]) -> Chart:
    names, counts = range(len(cost.sent)), list(cost.sent.values())
    with figure(*_SIZE) as drawn:
        axes = drawn.add_axes((0.24, 0.15, 0.72, 0.72))
        colours = [types.get(name, FAINT) for name in cost.sent]
        bars = axes.barh(names, counts, 0.5, color=colours)
        axes.set_yticks(names, [_brief(name, cost.sent) for name in cost.sent])
        allowed = [cost.allowed.get(name, 0) for name in cost.sent]
        if cost.allowed:
            axes.barh(names, allowed, 0.7, fill=False, ec=INK, ls="--", label="the textbook's most")
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
        for bar, count, most in zip(bars, counts, allowed, strict=True):
            text = f"{count:,}" + (f" of {most:,.0f}" if most else "")
            _, middle = bar.get_center()
            end = max(count, most), middle
            axes.annotate(text, end, (5, 0), textcoords="offset points", va="center")
        axes.set_xlim(0, 1.35 * max([1, *counts, *allowed]))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        return Chart("Messages by type", svg_text(drawn), cost.note)


def _brief(name: str, names: Collection[str]) -> str:
    """Shortens a type's name. A reply's bar lies under that of its request."""
    is_reply = name.endswith(" reply") and name.removesuffix(" reply") in names
    return "replies" if is_reply else shorten(name, 18)


def _over_time(
    curves: Curves, record: Record, faults: Sequence[Band], types: Mapping[str, str]
) -> Chart:
    ends = [last_s for *_, (last_s, _) in curves.series.values()]
    ends += [record.events[band.start].time for band in faults[-1:]]
    end_s = last_busy_s(record) if curves.style == "rates" else max(0.001, *ends)
    note = curves.note
    values = [value for points in curves.series.values() for _, value in points]
    if not any(values):
        return Chart(curves.title, "", f"Always zero. {note}")
    if (more := len(curves.series) - _MOST_SERIES) > 0:
        note += f" {more:,} more series are left out."
    with figure(*_SIZE) as drawn:
        axes = drawn.add_axes((0.11, 0.17, 0.62, 0.79))
        for index, (label, points) in enumerate(islice(curves.series.items(), _MOST_SERIES)):
            colour, dashed = COLOURS[index % len(COLOURS)], index >= len(COLOURS)
            if curves.style == "rates" and label in types:
                colour = types[label]
                dashed = label != next(name for name in types if types[name] == colour)
            look = {
                "color": colour,
                "label": fill(f" {shorten(label, 36)}", 14),
                "ls": "--" if dashed else "-",
            }
            if curves.style in ("steps", "rates"):
                last_s, last_value = points[-1]
                points = [*points, (max(end_s, last_s), last_value)]
                look["drawstyle"] = "steps-post"
            elif curves.style == "dots":
                look |= {"ls": "", "marker": "."}
            elif len(points) == 1 or len(values) <= _MOST_DOTTED_POINTS * len(curves.series):
                look["marker"] = "."
            many = len(points) > _MOST_VECTOR_POINTS
            axes.plot(*zip(*points, strict=True), **look, rasterized=many)  # type: ignore[arg-type]
        if min(values) >= 0:
            axes.set_ylim(-0.03 * max(values), 1.05 * max(values))
        _mark_faults(axes, record, faults, end_s)
        axes.set_xlim(-0.01 * end_s, 1.01 * end_s)
        axes.set_xlabel("time (s)")
        axes.locator_params(nbins=5)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1, handletextpad=0.5)
        return Chart(curves.title, svg_text(drawn), note)


def _mark_faults(axes: Axes, record: Record, faults: Sequence[Band], end_s: float) -> None:
    """Draws each fault as a bar above the curves, and a line where it began."""
    events, (bottom, top) = record.events, axes.get_ylim()
    rows = min(len(faults), _FAULT_ROWS)
    axes.set_ylim(bottom, bottom + (top - bottom) / (1 - _ROW_HEIGHT * rows))
    for index, band in enumerate(faults[:_MOST_FAULTS]):
        start_s, stop_s = (events[min(at, len(events) - 1)].time for at in (band.start, band.stop))
        colour = FAINT if band.fault.kind == "crash" else _FAULT_COLOUR
        upper = 1 - _ROW_HEIGHT * (index % rows)
        axes.axvspan(
            start_s, stop_s, upper - 0.9 * _ROW_HEIGHT, upper, color=colour, alpha=0.25, lw=0
        )
        axes.axvline(start_s, 0, upper, color=colour, lw=0.8, ls=":")
        if len(faults) <= _FAULT_ROWS:
            late = start_s > 0.7 * end_s
            axes.annotate(
                shorten(str(band.fault), 30),
                (start_s, upper - 0.5 * _ROW_HEIGHT),
                (-3 if late else 3, 0),
                axes.get_xaxis_transform(),
                "offset points",
                ha="right" if late else "left",
                va="center",
                size=8,
            )
