"""list and new."""

from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.table import Table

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
    from partita.engine.source import grpc_reference
    from partita.problems import find, names

    details: list[dict[str, object]] = []
    notes = []
    if scenarios:
        rows = [
            {"name": name, "shows": _opening_comment(path)}
            for name, path in shipped_scenarios().items()
        ]
        table = Table("name", "shows", box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row.values())
    else:
        algorithms = list(map(find, names()))
        services = {each.name: str(path) for each in algorithms if (path := grpc_reference(each))}
        if services:
            notes = ["", "These references also exist as ordinary gRPC services:"]
            notes += [f"  {name}: {folder}" for name, folder in services.items()]
        details = [
            {
                "own_protocol": not each.why_no_own_protocol,
                "why_no_programs": each.why_no_programs,
                "why_no_own_protocol": each.why_no_own_protocol,
                "grpc_reference": services.get(each.name),
            }
            for each in algorithms
        ]
        rows = [
            {
                "name": each.name,
                "problem": each.problem.name,
                "programs": each.programs_in_words,
                "model": str(each.model),
                "cost": each.cost,
            }
            for each in algorithms
        ]
        table = Table("problem and name", "programs", "model and cost", box=None, pad_edge=False)
        table.columns[1].no_wrap = True
        for problem in dict.fromkeys(row["problem"] for row in rows):
            table.add_row(problem, style="bold")
            for row in (row for row in rows if row["problem"] == problem):
                table.add_row(f"  {row['name']}", row["programs"], f"{row['model']}\n{row['cost']}")
    table.columns[0].no_wrap = True
    no_details: dict[str, object] = {}
    data = [{**row, **more} for row, more in zip_longest(rows, details, fillvalue=no_details)]
    finish(PASSED, as_json, data, [table, *notes])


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
