"""Prints results to standard output, and progress to standard error."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import typer
from rich.console import Console, RenderableType
from rich.text import Text

PASSED, FAILED, BAD_INPUT, UNDECIDED = range(4)
STATUS = {"pass": PASSED, "fail": FAILED, "inconclusive": UNDECIDED}
_PIPED_WIDTH = 160


def console() -> Console:
    width = None if sys.stdout.isatty() else shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return Console(markup=False, highlight=False, emoji=False, width=width)


def show(parts: Iterable[RenderableType]) -> None:
    """Prints a result. The terminal wraps lines of text, so that paths and commands stay whole."""
    out = console()
    for part in parts:
        with out.capture() as capture:
            out.print(part, soft_wrap=isinstance(part, str | Text))
        print("\n".join(line.rstrip() for line in capture.get().splitlines()), flush=True)


def finish(status: int, as_json: bool, data: Any, parts: Iterable[RenderableType]) -> NoReturn:
    if as_json:
        print(json.dumps(data, indent=2))
    else:
        show(parts)
    raise typer.Exit(status)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def notice(text: str) -> None:
    """Prints a note that may quote a solution, with its control characters made harmless."""
    from partita.report.text import printable

    note(printable(text))


@contextmanager
def progress() -> Iterator[tuple[Callable[[str], None], Callable[[str], None]]]:
    """Gives `say`, for steps that are worth a line in a log, and `tick`, for a terminal only."""
    errors = Console(stderr=True, markup=False, highlight=False)
    if not errors.is_terminal:
        yield note, lambda text: None
        return
    spinner = "line" if errors.options.ascii_only else "dots"
    with errors.status("", spinner=spinner) as status:

        def update(text: str) -> None:
            status.update(Text(text))

        yield update, update
