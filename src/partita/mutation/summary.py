"""Sums up the mutants' results, as JSON data and as text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from partita.model.units import plural
from partita.mutation.checking import Result, Status
from partita.mutation.mutants import Mutant
from partita.mutation.operators import OPERATORS
from partita.report.text import MARKS, printable

STATUSES: tuple[Status, ...] = get_args(Status)
_MEANING = (
    "A survivor is a changed solution that still passes the check: "
    "either the change breaks no rule, or the lab misses a bug."
)
_FOOTNOTE = (
    "The rate leaves out mutants that crashed: they did not load, or died in their first runs "
    "before any property was asked. An inconclusive mutant counts as not caught."
)
_DIFF_STYLES = {"-": "red", "+": "green", "@": "dim"}


def data(results: Mapping[Mutant, Result], saved: Mapping[Mutant, Path]) -> dict[str, Any]:
    """Returns the part of `--json` that the results decide."""
    total, by_operator = _counts(results.values()), {}
    for name in OPERATORS:
        if own := [result for mutant, result in results.items() if mutant.operator == name]:
            by_operator[name] = _counts(own)
    if total["survived"]:
        verdict = "fail"
    else:
        verdict = "pass" if total["caught"] and not total["inconclusive"] else "inconclusive"
    mutants = [
        {
            "number": mutant.number,
            "operator": mutant.operator,
            "file": mutant.file,
            "line": mutant.line,
            "status": result.status,
            "runs": result.runs,
            "property": result.property,
            "reason": result.reason,
            "diff": mutant.diff(),
            "path": str(saved[mutant]) if mutant in saved else None,
        }
        for mutant, result in sorted(results.items(), key=lambda item: item[0].number)
    ]
    return {"verdict": verdict, "total": total, "operators": by_operator, "mutants": mutants}


def _counts(results: Iterable[Result]) -> dict[str, Any]:
    counts = Counter(result.status for result in results)
    rated = counts.total() - counts["crashed"]
    rate = counts["caught"] / rated if rated else None
    return {**{status: counts[status] for status in STATUSES}, "rate": rate}


def cells(counts: Mapping[str, Any]) -> list[str]:
    """Returns a table's row: the count of each status, and then the rate."""
    rate = "" if counts["rate"] is None else f"{counts['rate']:.1%}"
    return [*(str(counts[status]) for status in STATUSES), rate]


def text(result: Mapping[str, Any]) -> Iterator[RenderableType]:
    """Yields what the command prints, from the data of `--json`."""
    yield _MEANING
    for status in ("survived", "inconclusive"):
        for mutant in result["mutants"]:
            if mutant["status"] == status:
                yield from _mutant_text(mutant)
    table = Table("operator", box=None, pad_edge=False)
    for heading in (*STATUSES, "rate"):
        table.add_column(heading, justify="right")
    for name, counts in result["operators"].items():
        table.add_row(name, *cells(counts))
    table.add_row("all", *cells(result["total"]), style="bold")
    yield from ("", table, "", Text(_FOOTNOTE, "dim"))
    checked = plural(len(result["mutants"]), "mutant")
    if len(result["mutants"]) < result["available"]:
        checked += f" (a sample of {result['available']:,})"
    survivors = plural(result["total"]["survived"], "survivor")
    yield Text.assemble(MARKS[result["verdict"]], f" {survivors} among {checked}")


def _mutant_text(mutant: Mapping[str, Any]) -> Iterator[RenderableType]:
    heading = "{file}:{line}  {operator}  {status}".format_map(mutant)
    yield ""
    yield Text(printable(f"{heading}: {mutant['reason']}" if mutant["reason"] else heading), "bold")
    _, _, *hunks = mutant["diff"].split("\n")
    for line in hunks:
        yield Text(f"  {printable(line)}", _DIFF_STYLES.get(line[0], ""))
    if mutant["path"]:
        yield f"  Saved as {printable(mutant['path'])}"
