"""Draws a chart. It imports matplotlib, so import this late."""

from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise
from math import ceil, nan
from textwrap import wrap

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from partita.report.palette import COLOURS, INK
from partita.report.plotting import figure, svg_text
from partita.sweep.charts import Chart, Series, short

_WIDTH, _HEIGHT, _LEGEND_ROW = 7.2, 4.5, 0.2
_DPI = 200
_MARKERS = "osD^vPh"
_DASHED = (0, (4, 3))
_MAX_TICKS = 12
_LOG_RATIO = 200
"""Values that differ by this factor get a logarithmic axis."""
_LINE_CHARS = 85
_NOTE_CHARS, _NOTE_ROW_PT, _NOTE_COLOUR = 92, 12, "#52606d"
_LABEL_GAP = 0.055


@dataclass(frozen=True)
class Plot:
    title: str
    svg: bytes
    png: bytes


def draw(chart: Chart) -> Plot:
    keys = _legend(chart)
    longest = max((len(str(key.get_label())) for key in keys), default=0)
    columns = max(1, min(len(keys), _LINE_CHARS // (longest + 4)))
    height = _HEIGHT + _LEGEND_ROW * (max(len(keys) - 1, 0) // columns)
    notes = [line for note in chart.notes for line in wrap(note, _NOTE_CHARS)]
    with figure(_WIDTH, height) as drawn:
        drawn.set_layout_engine("constrained", w_pad=0.1, h_pad=0.06)
        axes = drawn.add_subplot()
        for index, series in enumerate(chart.series):
            _draw_series(axes, chart, series, index)
        curves = _draw_formulas(axes, chart)
        _lay_out_x(axes, chart)
        _lay_out_y(axes, chart, [y for _, curve in curves for y in curve.values()])
        if chart.x_axis.numeric:
            _label_formulas(axes, curves)
        axes.set_title(chart.title, fontsize=13, pad=11 + _NOTE_ROW_PT * len(notes))
        note = axes.annotate("\n".join(notes), (0, 1), (0, 8), "axes fraction", "offset points")
        note.set(fontsize=9, color=_NOTE_COLOUR, linespacing=1.3, in_layout=False)
        if keys:
            drawn.legend(handles=keys, loc="outside lower center", ncols=columns, columnspacing=1.4)
        drawn.savefig(png := BytesIO(), format="png", dpi=_DPI, metadata={"Software": None})
        drawn.set_layout_engine("none")
        return Plot(chart.title, svg_text(drawn).encode(), png.getvalue())


def _colour_and_marker(index: int) -> tuple[str, str]:
    return COLOURS[index % len(COLOURS)], _MARKERS[index % len(_MARKERS)]


def _legend(chart: Chart) -> list[Line2D]:
    keys = []
    for index, series in enumerate(chart.series):
        label = series.label or ("measured" if series.formulas or series.excluded else "")
        if label and (series.heights or series.formulas):
            colour, marker = _colour_and_marker(index)
            keys.append(Line2D([], [], color=colour, marker=marker, lw=2, label=label))
    if any(series.formulas for series in chart.series):
        keys.append(Line2D([], [], color=INK, ls=_DASHED, lw=1, label="formula"))
    if any(series.excluded for series in chart.series):
        keys.append(Line2D([], [], color=INK, marker="x", ls="", label="did not pass"))
    return keys


def _shift(chart: Chart, index: int) -> float:
    """Returns how far to move a series, so that those within a category stand side by side."""
    count = len(chart.series)
    return 0 if chart.x_axis.numeric else (index - (count - 1) / 2) * min(0.15, 0.7 / count)


def _draw_series(axes: Axes, chart: Chart, series: Series, index: int) -> None:
    (colour, marker), shift = _colour_and_marker(index), _shift(chart, index)
    places = sorted(set(chart.x_axis.places.values()))
    spreads = [series.spreads.get(x) for x in places]
    xs = [x + shift for x in places]
    means = [spread.mean if spread else nan for spread in spreads]
    lows = [spread.min if spread else nan for spread in spreads]
    highs = [spread.max if spread else nan for spread in spreads]
    style = "-" if chart.x_axis.numeric else ""
    size = 6 if len(xs) <= 3 * _MAX_TICKS else 2
    axes.plot(xs, means, color=colour, marker=marker, ms=size, ls=style, lw=2.4, clip_on=False)
    axes.vlines(xs, lows, highs, color=colour, lw=1.2)
    if chart.x_axis.numeric:
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, lw=0)
    if excluded := sorted(set(series.excluded)):
        xs, ys = [x + shift for x, _ in excluded], [y for _, y in excluded]
        axes.plot(xs, ys, color=colour, marker="x", ms=7, ls="", clip_on=False)


def _draw_formulas(axes: Axes, chart: Chart) -> list[tuple[str, dict[float, float]]]:
    curves: list[tuple[str, dict[float, float]]] = []
    for index, series in enumerate(chart.series):
        for text, curve in series.formulas.items():
            if (text, curve) in curves:
                continue
            curves.append((text, curve))
            if chart.x_axis.numeric and len(curve) > 1:
                xs = sorted(curve)
                axes.plot(xs, [curve[x] for x in xs], color=INK, ls=_DASHED, lw=1, zorder=3)
                continue
            for x, y in curve.items():
                x += _shift(chart, index)
                axes.plot([x - 0.2, x + 0.2], [y, y], color=INK, ls=_DASHED, lw=1, zorder=3)
                if not chart.x_axis.numeric:
                    axes.annotate(text, (x, y), (0, 7), textcoords="offset points", ha="center")
    return curves


def _label_formulas(axes: Axes, curves: list[tuple[str, dict[float, float]]]) -> None:
    """Labels the curves at the right edge, moved apart where they end close together."""
    to_share, least = axes.transScale + axes.transLimits, 0.0
    ends = []
    for text, curve in curves:
        _, height = to_share.transform(max(curve.items()))
        ends.append((height, text))
    for share, text in sorted(ends):
        share = max(share, least)
        axes.text(1, share, text, transform=axes.transAxes, va="center", fontsize=11)
        least = share + _LABEL_GAP


def _lay_out_x(axes: Axes, chart: Chart) -> None:
    x_axis = chart.x_axis
    places = sorted(set(x_axis.places.values()))
    axes.set_xlabel(x_axis.title)
    if not x_axis.numeric:
        step = ceil(len(places) / (3 * _MAX_TICKS))
        labels = [short(text) for text in x_axis.places][::step]
        crowded = len(labels) * max(map(len, labels)) > 0.8 * _LINE_CHARS
        slant = {"rotation": 30, "ha": "right"} if crowded else {}
        axes.set_xticks(places[::step], labels, minor=False, **slant)
        axes.set_xlim(-0.6, len(places) - 0.4)
        axes.grid(visible=False, axis="x")
        return
    gaps = [after - before for before, after in pairwise(places)]
    apart = min(gaps, default=1) * 2 * _MAX_TICKS >= places[-1] - places[0]
    if logarithmic := not apart and 0 < places[0] * _LOG_RATIO / 10 <= places[-1]:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    if len(places) <= _MAX_TICKS and (apart or logarithmic):
        axes.set_xticks(list(x_axis.places.values()), list(x_axis.places))
    else:
        if x_axis.unit:
            axes.set_xlabel(f"{x_axis.title} ({x_axis.unit})")
        if not logarithmic:
            axes.xaxis.set_major_locator(MaxNLocator(integer=all(x == int(x) for x in places)))
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
    if logarithmic:
        axes.set_xlabel(f"{axes.get_xlabel()}, log scale")
    axes.update_datalim([(places[0], 1), (places[-1], 1)], updatey=False)
    axes.margins(x=0.03)


def _lay_out_y(axes: Axes, chart: Chart, formulas: list[float]) -> None:
    heights = [*(y for series in chart.series for y in series.heights), *formulas]
    if chart.top:
        axes.set_ylim(0, chart.top * 1.04)
    elif 0 < min(heights) * _LOG_RATIO <= max(heights):
        axes.set_yscale("log")
        axes.set_ylim(min(heights) / 1.5, max(heights) * 1.5)
    else:
        axes.set_ylim(min(0, *heights), max(0, *heights) * 1.12)
    logarithmic = axes.get_yscale() == "log"
    axes.set_ylabel(f"{chart.measure}, log scale" if logarithmic else chart.measure)
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, position: int) -> str:
    return f"{value:,.10g}"
