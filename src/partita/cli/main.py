"""Puts the commands together. They import what they need when they run, so --help stays quick."""

import gc
import json
import sys
from typing import Annotated, NoReturn

import typer

from partita.cli import (
    doctor,
    faults,
    grading,
    labs,
    mutate,
    replay,
    report,
    runs,
    standing,
    sweep,
    watch,
)
from partita.cli.encoding import allow_any_file_name, make_lossless
from partita.cli.output import BAD_INPUT, UNDECIDED
from partita.model.errors import InputError, MachineError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

for panel, commands in {
    "Write and judge a solution": [labs.list_, labs.new, runs.check, replay.replay, runs.run],
    "Test a lab": [mutate.mutate],
    "See and measure what happened": [report.report, sweep.sweep],
    "Hand in and grade": [grading.pack, grading.grade, grading.export, grading.wheel],
    "Use a cluster by hand": [
        *(standing.up, standing.status, watch.watch, standing.call),
        *(standing.load, standing.logs, standing.down),
    ],
    "Break it": [
        *(faults.crash, faults.restart, faults.pause, faults.resume, faults.partition),
        *(faults.cut, faults.delay, faults.loss, faults.duplicate, faults.reorder, faults.heal),
        *(faults.clock, faults.byzantine, faults.chaos),
    ],
    "This machine": [doctor.doctor],
}.items():
    for command in commands:  # type: ignore[attr-defined]
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"partita {version('partita')}")
        raise typer.Exit


@app.callback()
def partita(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A testbed for distributed algorithms: run them, break them, judge them.

    Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 the testbed could not decide.
    """


def main() -> None:
    allow_any_file_name()
    gc.set_threshold(50_000)  # Imports and traces make many objects and little garbage.
    make_lossless(sys.stdout)
    make_lossless(sys.stderr)
    try:
        app(prog_name="partita")
    except InputError as error:
        _give_up(str(error), BAD_INPUT)
    except (MachineError, OSError) as error:
        _give_up(str(error), UNDECIDED)
    except Exception as error:  # A bug of ours must not look like a solution that failed.
        import tempfile
        import traceback

        from partita.engine.lab_errors import describe_mistake

        if mistake := describe_mistake(error):
            _give_up(mistake, BAD_INPUT)
        with tempfile.NamedTemporaryFile(
            "w",
            encoding="utf-8",
            errors="backslashreplace",
            prefix="partita-",
            suffix=".txt",
            delete=False,
        ) as file:
            traceback.print_exc(file=file)
        _give_up(f"internal error ({error!r:.200}). Please report it with {file.name}.", UNDECIDED)


def _give_up(message: str, status: int) -> NoReturn:
    from partita.report.text import printable

    print(f"partita: {printable(message)}", file=sys.stderr)
    if "--json" in sys.argv:
        verdict = {"verdict": "inconclusive", "violations": []} if status == UNDECIDED else {}
        print(json.dumps({"error": message, **verdict}))
    sys.exit(status)
