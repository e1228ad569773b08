"""The `list` and `new` commands."""

from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich.console import RenderableType
from rich.table import Column, Table

from partita.cli.options import AlgorithmOrAssignment, Json, is_assignment
from partita.cli.output import PASSED, finish
from partita.model import shell
from partita.model.errors import InputError, resolve
from partita.model.shipped import shipped_scenarios

_LANGUAGES = ("python", "python-grpc", "go", "java")


def _opening_comment(path: Path) -> str:
    lines = path.read_text(encoding="utf-8").splitlines()
    return " ".join(line[2:] for line in takewhile(lambda line: line.startswith("# "), lines))


def list_(
    scenarios: Annotated[
        bool, typer.Option("--scenarios", help="List the ready scenarios instead.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the algorithms, with model and cost, and whether they take an ordinary gRPC program."""
    rows, lines = _scenarios() if scenarios else _algorithms()
    finish(PASSED, as_json, rows, lines)


def _scenarios() -> tuple[list[dict[str, str]], list[RenderableType]]:
    rows = [
        {"name": name, "shows": _opening_comment(path)}
        for name, path in shipped_scenarios().items()
    ]
    table = Table(Column("name", no_wrap=True), "shows", box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row.values())
    return rows, [table]


def _algorithms() -> tuple[list[dict[str, Any]], list[RenderableType]]:
    from partita.engine.source import grpc_reference
    from partita.problems import find, names

    algorithms = list(map(find, names()))
    services = {each.name: str(path) for each in algorithms if (path := grpc_reference(each))}
    rows: list[dict[str, Any]] = [
        {
            "name": each.name,
            "problem": each.problem.name,
            "programs": each.programs_in_words,
            "model": str(each.model),
            "cost": each.cost,
            "own_protocol": not each.why_no_own_protocol,
            "why_no_programs": each.why_no_programs,
            "why_no_own_protocol": each.why_no_own_protocol,
            "grpc_reference": services.get(each.name),
        }
        for each in algorithms
    ]
    narrow = (Column(title, no_wrap=True) for title in ("problem and name", "programs"))
    table = Table(*narrow, "model and cost", box=None, pad_edge=False)
    for problem in dict.fromkeys(row["problem"] for row in rows):
        table.add_row(problem, style="bold")
        for row in (row for row in rows if row["problem"] == problem):
            table.add_row(f"  {row['name']}", row["programs"], f"{row['model']}\n{row['cost']}")
    lines: list[RenderableType] = [table]
    if services:
        lines += ["", "These references also exist as ordinary gRPC services:"]
        lines += [f"  {name}: {folder}" for name, folder in services.items()]
    return rows, lines


def new(
    algorithm: AlgorithmOrAssignment,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Default: the algorithm's name, or the file's."),
    ] = None,
    language: Annotated[
        str,
        typer.Option(help="python extends Node. python-grpc, go and java are ordinary programs."),
    ] = "python",
    own_protocol: Annotated[
        bool,
        typer.Option("--own-protocol", help="Only the client API: you design the peer messages."),
    ] = False,
    virtual_time: Annotated[
        bool,
        typer.Option(
            "--virtual-time",
            help="For python-grpc and java: Partita runs the timers, so a check skips their waits.",
        ),
    ] = False,
    lab: Annotated[
        bool,
        typer.Option(
            "--lab", help="Write a lab of your own with this name, in place of a starter."
        ),
    ] = False,
    as_json: Json = False,
) -> None:
    """Start a lab: a solution to fill in, its handout and its .proto files."""
    from partita.engine import lab_folder
    from partita.problems import find_or_load
    from partita.starters.lab import write_lab

    if lab:
        if own_protocol or virtual_time or language != "python":
            raise InputError("--lab writes a lab, not a starter, so it takes no other option.")
        _new_lab(algorithm, folder or Path(algorithm), as_json)

    try:
        language = resolve(language, _LANGUAGES, "language")
    except InputError as error:
        raise InputError(f"{error} For any other, see docs/languages.md.") from None
    notes = []
    if is_assignment(algorithm):
        if own_protocol:
            raise InputError("an assignment's parts say `own_protocol`. Leave --own-protocol out.")
        from partita.grading.assignment import PUBLIC_COPY, read_assignment
        from partita.grading.handin import write_assignment

        plan, folder = read_assignment(source := Path(algorithm)), folder or Path(source.stem)
        written = write_assignment(plan, source, folder, language, virtual_time)
        data, verbs, what = {"assignment": plan.title}, ["check", "pack"], str(folder / PUBLIC_COPY)
    else:
        spec = find_or_load(algorithm)
        folder = folder or Path(spec.name)
        written = write_lab(
            spec, folder, language, own_protocol=own_protocol, virtual_time=virtual_time
        )
        data, verbs, what = {"algorithm": spec.name}, ["check"], spec.name
        if spec.name in lab_folder.loaded:
            what = str(folder / lab_folder.COPIES / spec.name)
        if spec.why_no_programs and not (language == "python" or virtual_time):
            notes.append(f"{spec.why_no_programs} This is the starter of --virtual-time.")
    options = ["--own-protocol"] if own_protocol else []
    lines = [
        *(f"Wrote {file}" for file in written),
        "",
        *notes,
        "Read the handout, fill in the solution, then run:",
        *(f"  {shell.join(['partita', verb, what, str(folder), *options])}" for verb in verbs),
    ]
    finish(PASSED, as_json, {**data, "files": list(map(str, written))}, lines)


def _new_lab(name: str, folder: Path, as_json: bool) -> NoReturn:
    from partita.starters.own_lab import write_own_lab

    written = write_own_lab(name, folder)
    lines = [
        *(f"Wrote {file}" for file in written),
        "",
        "It is a small lab that works, for you to change (docs/first-own-lab.md). To try it:",
        f"  {shell.join(['partita', 'check', str(folder)])}",
    ]
    finish(PASSED, as_json, {"algorithm": name, "files": list(map(str, written))}, lines)
