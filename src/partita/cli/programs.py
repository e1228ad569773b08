"""The options that say how an ordinary gRPC program is run and judged."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.cli.options import parsed
from partita.model.errors import InputError
from partita.model.units import parse_duration

if TYPE_CHECKING:
    from partita.engine.overrides import Overrides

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


def settle_seconds(text: str | None) -> float | None:
    if text is None:
        return None
    if (seconds := parsed(parse_duration, text, "--settle")) <= 0:
        raise InputError("--settle: this must be longer than 0s.")
    return seconds


def overrides(own_protocol: bool, settle: str | None, program: Path | None) -> "Overrides":
    """Returns the scenario keys that `--own-protocol`, `--settle` and `--program` set."""
    from partita.engine.overrides import Overrides
    from partita.engine.program_source import read_keys
    from partita.engine.yaml_file import YamlFile

    values: dict[str, Any] = {"own_protocol": True} if own_protocol else {}
    if settle_seconds(settle):
        values["settle"] = settle
    if not program:
        return Overrides(values)
    keys = read_keys(program)
    values["program"] = {**keys.values, "folder": keys.folder}
    return Overrides(values, YamlFile(program, optional=True).place)
