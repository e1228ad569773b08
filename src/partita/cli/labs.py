"""list and new."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from partita.cli.options import AlgorithmName, Json, shipped_scenarios
from partita.cli.output import PASSED, finish
from partita.model.errors import InputError, resolve

_LANGUAGES = ("python", "python-grpc", "java")


def list_(
    scenarios: Annotated[
        bool, typer.Option("--scenarios", help="List the ready scenarios instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the algorithms, with model and cost."""
    from partita.problems import find, names

    if scenarios:
        rows = [
            {"name": name, "shows": path.read_text(encoding="utf-8").splitlines()[0].lstrip("# ")}
            for name, path in shipped_scenarios().items()
        ]
    else:
        rows = [
            {
                "name": each.name,
                "problem": each.problem.name,
                "model": str(each.model),
                "cost": each.cost,
            }
            for each in map(find, names())
        ]
    table = Table(*rows[0], box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*row.values())
    finish(PASSED, as_json, rows, [table])


def new(
    algorithm: AlgorithmName,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Default: the algorithm's name.")
    ] = None,
    language: Annotated[
        str, typer.Option(help="python, which extends Node; python-grpc or java, in Docker.")
    ] = "python",
    as_json: Json = False,
) -> None:
    """Start a lab: a solution to fill in, its handout and its .proto files."""
    from partita.problems import find
    from partita.report.lab import write_lab

    spec = find(algorithm)
    try:
        language = resolve(language, _LANGUAGES, "language")
    except InputError as error:
        raise InputError(f"{error} For any other, see docs/languages.md.") from None
    folder = folder or Path(spec.name)
    files = [str(path) for path in write_lab(spec, folder, language)]
    lines = [
        *(f"Wrote {file}" for file in files),
        "",
        "Read the handout, fill in the solution, then run:",
        f"  partita check {spec.name} {shlex.quote(str(folder))}",
    ]
    finish(PASSED, as_json, {"algorithm": spec.name, "files": files}, lines)
