"""Arguments that several commands share, and how they are read."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from partita.cli.extras import require_extra
from partita.cli.output import note
from partita.model.errors import InputError, suggest
from partita.model.shipped import shipped_scenarios

if TYPE_CHECKING:
    from partita.engine.overrides import Overrides
    from partita.engine.spec import Algorithm
    from partita.model.program import ProgramKeys
    from partita.model.scenario import Scenario
    from partita.model.setup import Solution
    from partita.runner.pool import PoolFactory

T = TypeVar("T")
_MAX_DEFAULT_JOBS = 8


class BackendName(StrEnum):
    sim = "sim"
    process = "process"
    compose = "compose"


AlgorithmOrAssignment = Annotated[
    str,
    typer.Argument(
        metavar="ALGORITHM",
        help="A name from `partita list`, a lab's folder, or an assignment's YAML file.",
    ),
]
AssignmentFile = Annotated[Path, typer.Argument(help="An assignment's YAML file.")]
FittingBackend = Annotated[
    BackendName | None,
    typer.Option(
        help="Where nodes run. Default: sim, process for a program that it cannot run, "
        "or compose for a Dockerfile, an image or direct mode.",
        case_sensitive=False,
    ),
]
PlainGrpc = Annotated[
    bool, typer.Option("--plain-grpc", help="Fail a solution that uses Node, not gRPC itself.")
]
Impl = Annotated[
    Path | None,
    typer.Option(
        help="A .py file, or a folder with solution.py, partita.yaml or a Dockerfile.",
        metavar="PATH",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Name = Annotated[str, typer.Option(envvar="PARTITA_CLUSTER", help="Which cluster.", is_eager=True)]
"""It is read first, since a node's name is looked up in that cluster."""
Out = Annotated[
    Path | None, typer.Option(help="Where to save the run. Default: under runs/.", metavar="DIR")
]
SchedulerAddress = Annotated[
    str | None,
    typer.Option(help="Run the jobs on this Dask scheduler's workers.", metavar="ADDRESS"),
]


@contextmanager
def pool_factory_for(
    address: str | None, jobs: int | None, usual: int
) -> Iterator[tuple["PoolFactory", int]]:
    """Where jobs run, and how many at once. `usual` is for this machine."""
    from partita.runner.pool import local_pool

    if address is None:
        yield local_pool, jobs or usual
        return
    if not address.strip():
        raise InputError("--scheduler needs an address, like tcp://HOST:8786.")
    require_extra("dask", "--scheduler")
    from partita.runner.dask_pool import DaskScheduler

    with closing(DaskScheduler(address.strip(), note)) as scheduler:
        yield scheduler, jobs or scheduler.jobs


def parsed(parse: Callable[[str], T], text: str, what: str) -> T:
    """Parses an argument, and turns a ValueError into an InputError that names `what` it is."""
    try:
        return parse(text)
    except ValueError as error:
        raise InputError(f"{what}: {error}") from None


def usual_jobs() -> int:
    return min(os.cpu_count() or 1, _MAX_DEFAULT_JOBS)


def is_assignment(word: str) -> bool:
    """Returns True for a file other than a lab's. No algorithm has a dot in its name."""
    if Path(word).name == "lab.py":
        return False
    return word.lower().endswith((".yaml", ".yml")) or ("." in word and os.path.isfile(word))  # noqa: PTH113


def zip_path(out: Path, usual: str) -> Path:
    if out.is_dir():
        return out / usual
    if out.suffix.lower() != ".zip":
        raise InputError(f"--out: {out} is neither a folder nor a name that ends in .zip.")
    return out


def write_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def solution_at(
    path: Path | None,
    algorithm: "Algorithm",
    keys: "ProgramKeys | None" = None,
    *,
    own_protocol: bool = False,
    trusted: bool = True,
) -> "Solution":
    """Reads a solution. One in an assignment's folder is held to that assignment's Python.

    With `keys` it is an ordinary program, and by default the one in their folder.
    """
    from partita.engine.source import read_reference, read_solution

    algorithm.require_support(program=bool(keys), own_protocol=own_protocol)
    if keys and not path:
        path = Path(keys.folder)
    try:
        if not path:
            return read_reference(algorithm)
        solution = read_solution(path, keys, algorithm, trusted=trusted, own_protocol=own_protocol)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}.") from None
    return _on_assignments_python(solution, algorithm.name)


def solution_for(scenario: "Scenario", path: Path | None) -> tuple["Scenario", "Solution"]:
    """Reads the solution for a scenario, and returns the scenario as that solution runs it."""
    from partita.engine.program_fit import fitted
    from partita.engine.system_source import read_system
    from partita.problems import find

    algorithm = find(scenario.algorithm)
    if scenario.system and path:
        raise InputError("--impl: this scenario's nodes come from its Compose file.")
    solution = read_system(scenario, algorithm) if scenario.system else solution_in(scenario, path)
    return fitted(scenario, solution, algorithm), solution


def solution_in(scenario: "Scenario", path: Path | None) -> "Solution":
    """Reads the solution at `path`, or else the scenario's own program or the reference."""
    from partita.engine.variants import reference_for
    from partita.problems import find

    algorithm = find(scenario.algorithm)
    if path or scenario.program:
        return solution_at(path, algorithm, scenario.program, own_protocol=scenario.own_protocol)
    algorithm.require_support(program=False, own_protocol=scenario.own_protocol)
    return reference_for(algorithm, scenario)


def _on_assignments_python(solution: "Solution", algorithm: str) -> "Solution":
    from partita.cluster.interpreters import OWN_PYTHON
    from partita.grading.assignment import python_around
    from partita.grading.pythons import runnable, stand_in_notice

    stated = replace(solution, python=python_around(Path(solution.folder), algorithm))
    solution = runnable(stated, note)
    if solution.python != stated.python:
        note(stand_in_notice(stated.python, note))
    elif solution.python not in ("", OWN_PYTHON):
        note(f"Using Python {solution.python}, as the assignment's folder asks")
    return solution


def scenario_at(name: str, overrides: "Overrides | None" = None) -> "Scenario":
    """Reads a scenario from a file, or else one of those that come with Partita."""
    from partita.engine.scenario_file import read_scenario
    from partita.problems import find_from

    path, ready = Path(name), shipped_scenarios()
    if not os.path.exists(name) and path.name == name and not path.suffix:  # noqa: PTH110
        if name not in ready:
            raise InputError(
                f"there is no file or ready scenario {name[:100]}. {suggest(name, ready)}"
            )
        path = ready[name]
    return read_scenario(path, partial(find_from, path.parent), overrides)
