"""Writes a sweep's CSV file, with one row for each run."""

from collections.abc import Iterator

from partita.report.csv_file import as_text, csv_bytes
from partita.report.text import printable
from partita.sweep.axes import Axis
from partita.sweep.findings import Findings


def results_csv(findings: Findings) -> bytes:
    return csv_bytes(_rows(findings), bom=False)


def _rows(findings: Findings) -> Iterator[list[object]]:
    axes, measures, details = findings.plan.axes, findings.measures, findings.details
    yield [
        *(as_text(axis.key) for axis in axes),
        *("seed", "verdict", "violated", "counted", "formula"),
        *map(as_text, [*measures, *details]),
        *("late messages", "time scale", "not judged", "reason", "scenario"),
    ]
    for sample in findings.samples:
        point = sample.point
        values = [_cell(axis, point.values[axis.key]) for axis in axes]
        predicted = point.formula.total(point.scenario) if point.formula else ""
        for seed, result in sample.by_seed.items():
            violated = as_text(" ".join(result.violated))
            yield [
                *values,
                *(seed, result.verdict, violated, int(result.counts), predicted),
                *(result.measures.get(name, "") for name in measures),
                *(result.details.get(name, "") for name in details),
                result.late.count if result.late else 0,
                f"{result.time_scale:g}",
                *(as_text(" ".join(result.not_judged)), as_text(result.reason), point.file),
            ]


def _cell(axis: Axis, text: str) -> str:
    """Returns a value's text. Shares and durations become numbers, so a column has one unit."""
    return f"{axis.scale.numbers[text]:.15g}" if axis.scale else as_text(printable(text))
