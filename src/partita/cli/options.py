"""Arguments that several commands share, and how they are read."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from partita.cli.extras import require_extra
from partita.cli.output import note
from partita.model.errors import InputError

if TYPE_CHECKING:
    from partita.runner.pool import PoolFactory

T = TypeVar("T")
_MAX_DEFAULT_JOBS = 8


class BackendName(StrEnum):
    sim = "sim"
    process = "process"
    compose = "compose"


def file_option(help: str) -> Any:
    return typer.Option(help=help, metavar="FILE")


def backend_option(help: str) -> Any:
    return typer.Option(help=help, case_sensitive=False)


def jobs_option(help: str) -> Any:
    return typer.Option(help=help, min=1, max=256)


def port_option(help: str) -> Any:
    return typer.Option(help=f"{help} Default: a free one.", min=0, max=65535)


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
    backend_option(
        "Where nodes run. Default: sim, process for a program that it cannot run, "
        "or compose for a Dockerfile, an image or direct mode."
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
OwnProtocol = Annotated[
    bool,
    typer.Option(
        "--own-protocol",
        help="Let peers speak any protocol, and judge only what clients and reports show.",
    ),
]
Settle = Annotated[
    str | None,
    typer.Option(help="How long the cluster may take to settle, like 30s.", metavar="TIME"),
]
ProgramFile = Annotated[
    Path | None,
    typer.Option(
        "--program",
        help="A file with the keys of partita.yaml. They win over the folder's own.",
        metavar="FILE",
    ),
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
