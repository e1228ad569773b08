"""Summarises a sweep with a line for each point: as a table, in words and as data."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from partita.model.units import plural
from partita.report.text import MARKS, printable, shorten
from partita.sweep.findings import Findings, Sample, Spread, tally
from partita.sweep.measures import shown_as

FORMAT = 1
CSV, PAGE = "results.csv", "index.html"
_MAX_ROWS_SHOWN, _MAX_SURPRISES_SHOWN, _MAX_VALUE_CHARS = 40, 3, 40


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]
    numeric: bool = True

    @property
    def width(self) -> int:
        """The least width in which only its title wraps."""
        return max(map(len, [*self.title.split(), *self.cells]))


@dataclass(frozen=True)
class Surprise:
    """A run that did not end as its scenario expects."""

    verdict: str
    where: str
    what: str
    command: str


def columns(findings: Findings) -> list[Column]:
    samples, found = findings.samples, []
    for axis in findings.plan.axes:
        texts = [printable(shorten(s.point.values[axis.key], _MAX_VALUE_CHARS)) for s in samples]
        found.append(Column(axis.key, texts, bool(axis.scale)))
    found.append(Column("runs", [tally(sample.verdicts) for sample in samples], False))
    if any(point.formula for point in findings.plan.points):
        found.append(Column("formula", [_formula(sample) for sample in samples], False))
    for name in findings.measures:
        spreads = [sample.spreads.get(name) for sample in samples]
        ends = [end for each in spreads if each for end in (each.min, each.max)]
        if any(ends):
            title, factor = shown_as(name, ends)
            found.append(Column(title, [_spread(spread, factor) for spread in spreads]))
    return found


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _spread(spread: Spread | None, factor: float) -> str:
    if spread is None:
        return "-"
    mean, low, high = (_number(factor * each) for each in (spread.mean, spread.min, spread.max))
    return mean if low == high else f"{mean} ({low}–{high})"


def _formula(sample: Sample) -> str:
    if not (formula := sample.point.formula):
        return "-"
    value = _number(formula.total(sample.point.scenario))
    return value if value == formula.text else f"{formula.text} = {value}"


def surprises(findings: Findings) -> list[Surprise]:
    """Returns one surprise for each point that has any, the decided ones first."""
    found = []
    for sample in findings.samples:
        if sample.surprise:
            (seed, result), point = sample.surprise, sample.point
            what = ": ".join(filter(None, (", ".join(result.violated), result.reason)))
            verdict = result.verdict
            if verdict != "inconclusive" and (expected := point.scenario.violates):
                verdict, what = "fail", f"{expected} was expected to fall, but held"
            where = printable(f"{point}, seed {seed}")
            found.append(Surprise(verdict, where, what, printable(findings.command(point, seed))))
    return sorted(found, key=lambda each: each.verdict == "inconclusive")


def _table(findings: Findings, width: int) -> Iterator[RenderableType]:
    """Yields the table, without the last measures if the terminal is narrow."""
    every = columns(findings)
    shown, fewest = list(every), len(findings.plan.axes) + 1
    while len(shown) > fewest and sum(c.width + 2 for c in shown) > width + 2:
        shown.pop()
    room = width + 2 - sum(column.width + 2 for column in shown)
    table = Table(box=None, pad_edge=False)
    for column in shown:
        extra = max(0, min(room, len(column.title) - column.width))
        room -= extra
        justify: JustifyMethod = "right" if column.numeric else "left"
        table.add_column(
            column.title, justify=justify, overflow="fold", max_width=column.width + extra
        )
    for row in zip(*(column.cells[:_MAX_ROWS_SHOWN] for column in shown), strict=True):
        table.add_row(*row)
    yield table
    hidden = {"point": len(findings.samples) - _MAX_ROWS_SHOWN, "column": len(every) - len(shown)}
    if more := [plural(count, f"more {what}") for what, count in hidden.items() if count > 0]:
        yield f"and {' and '.join(more)}, on the page"


def text(findings: Findings, made: int, width: int) -> Iterator[RenderableType]:
    yield from _table(findings, width)
    yield from findings.remarks
    yield ""
    unexpected = surprises(findings)
    for each in unexpected[:_MAX_SURPRISES_SHOWN]:
        yield Text.assemble(MARKS[each.verdict], f" {each.where}: {each.what}")
        yield f"  {each.command}"
    if (more := len(unexpected) - _MAX_SURPRISES_SHOWN) > 0:
        yield f"and {plural(more, 'more point')} with such runs, on the page"
    if unexpected:
        yield ""
    reused = len(findings.results) - made
    earlier = f" ({made:,} made now, {reused:,} reused)" if reused else ""
    yield Text.assemble(MARKS[findings.verdict], f" {findings.size}{earlier}")
    yield from (f"  {caveat}" for caveat in findings.caveats)
    if findings.not_judged:
        yield Text(f"  not judged: {', '.join(findings.not_judged)}", "yellow")
    yield printable(f"  Plots: {findings.folder / PAGE}")
    yield printable(f"  Table: {findings.folder / CSV}")


def data(findings: Findings, made: int, plots: Sequence[str]) -> dict[str, Any]:
    folder = findings.folder
    return {
        "format": FORMAT,
        "verdict": findings.verdict,
        "backend": findings.plan.backend,
        "runs": len(findings.results),
        "made": made,
        "reused": len(findings.results) - made,
        "left_out": findings.left_out,
        "caveats": findings.caveats,
        "not_judged": findings.not_judged,
        "seeds": list(findings.plan.seeds),
        "folder": str(folder),
        "csv": str(folder / CSV),
        "page": str(folder / PAGE),
        "plots": [str(folder / name) for name in plots],
        "points": [
            {
                "values": sample.point.values,
                "scenario": str(folder / sample.point.file),
                "verdicts": sample.verdicts,
                "left_out": len(sample.left_out),
                "measures": {name: asdict(spread) for name, spread in sample.spreads.items()},
            }
            for sample in findings.samples
        ],
    }
