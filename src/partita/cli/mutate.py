"""The `mutate` command."""

import os
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from partita.cli.options import Json, OwnProtocol, Settle, jobs_option, usual_jobs
from partita.cli.output import STATUS, finish, progress
from partita.model.errors import InputError, resolve

_MUTANTS_PER_LINE = 20
"""How often a log hears of progress, beside a line for each survivor."""


def mutate(
    algorithm: Annotated[
        str,
        typer.Argument(metavar="ALGORITHM", help="A name from `partita list`, or a lab's folder."),
    ],
    path: Annotated[
        Path | None, typer.Argument(help="A right solution in Python. Default: the reference.")
    ] = None,
    mutants: Annotated[
        int | None, typer.Option(min=1, help="Check a sample of this many. Default: all.")
    ] = None,
    operator: Annotated[
        list[str] | None, typer.Option(help="Use only this operator. It can be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the sample and the runs.")] = 0,
    runs: Annotated[
        int | None,
        typer.Option(min=1, max=100_000_000, help="Runs for each mutant. Default: as in `check`."),
    ] = None,
    jobs: Annotated[
        int | None, jobs_option("Simulator processes. Default: one for each core, up to 8.")
    ] = None,
    own_protocol: OwnProtocol = False,
    settle: Settle = None,
    out: Annotated[
        Path | None, typer.Option(help="Save the survivors in this new folder.", metavar="DIR")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put small bugs into a right solution, and list those that `check` misses.

    Exit status: 0 all were caught, 1 some survived, 2 bad input, 3 undecided.
    """
    from partita.cli.inputs import settle_seconds, solution_at
    from partita.model.units import plural
    from partita.mutation import summary
    from partita.mutation.checking import check_mutants, plan_check
    from partita.mutation.mutants import mutants_of, sample
    from partita.mutation.operators import OPERATORS
    from partita.problems import find_or_load
    from partita.report.text import printable
    from partita.search.programs.plan import ProgramConstraints

    spec = find_or_load(algorithm)
    operators = [resolve(name, list(OPERATORS), "operator") for name in operator or OPERATORS]
    solution = solution_at(path, spec, own_protocol=own_protocol)
    if solution.plain:
        raise InputError("mutants run in the simulator, which cannot run a Dockerfile's solution.")
    constraints = None
    if solution.program:
        spec.require_support(program=True, own_protocol=own_protocol)
        constraints = ProgramConstraints(own_protocol, settle_seconds(settle))
    elif own_protocol or settle:
        raise InputError("--own-protocol and --settle are for an ordinary program.")
    if out:
        _require_room(out)
    available = [each for each in mutants_of(solution) if each.operator in operators]
    chosen = sample(available, mutants, seed)
    stages = plan_check(spec, solution, seed, runs, constraints)

    results, survivors = {}, []
    checks = check_mutants(spec, solution, chosen, stages, jobs or usual_jobs())
    with progress() as (say, tick), closing(checks):
        say(f"Checking the solution itself, and then {plural(len(chosen), 'mutant')}")
        for mutant, result in checks:
            results[mutant] = result
            latest = ""
            if result.status == "survived":
                survivors.append(mutant)
                latest = f", the last at {printable(mutant.place)} ({mutant.operator})"
            tell = say if latest or len(results) % _MUTANTS_PER_LINE == 0 else tick
            tell(f"{len(results):,} of {len(chosen):,} checked, {len(survivors)} survived{latest}")
    if not chosen:
        raise InputError("the operators find nothing to change in this solution's Python files.")

    saved = {mutant: mutant.save(solution, out) for mutant in survivors} if out else {}
    data: dict[str, Any] = {
        "algorithm": spec.name,
        "seed": seed,
        "runs": runs,
        "available": len(available),
    }
    data.update(summary.data(results, saved))
    finish(STATUS[data["verdict"]], as_json, data, summary.text(data))


def _require_room(out: Path) -> None:
    """Refuses a folder that survivors cannot be saved in, before the long wait for them."""
    existing = next(each for each in (out, *out.absolute().parents) if each.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"--out: {existing} is not a folder that can be written to.")
    if existing == out and any(out.iterdir()):
        raise InputError(f"--out: {out} is not empty. Choose a new folder.")
