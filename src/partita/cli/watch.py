"""The `watch` command."""

import signal
from contextlib import suppress
from math import inf
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.cli.options import Json, Name, parsed
from partita.cli.output import PASSED, console, finish, show
from partita.cli.standing import with_cluster
from partita.model.errors import MachineError
from partita.model.units import parse_duration

if TYPE_CHECKING:
    from partita.standing.cluster import StandingCluster

_REFRESH_S = 0.5
_GLANCES_PER_RATE = 5
_SNAPSHOT_S = 1.0
_SNAPSHOT_LINES = 10


def watch(
    duration: Annotated[
        str | None,
        typer.Option(help="Stop after this long. A snapshot measures for this long, or for 1s."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Print one snapshot, as when the output is no terminal.")
    ] = False,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Follow the nodes, their messages and the faults live, until Ctrl-C."""
    duration_s = None if duration is None else parsed(parse_duration, duration, "--duration")
    out = console()
    if once or as_json or not (out.is_interactive and out.file.isatty()):
        _snapshot(name, _SNAPSHOT_S if duration_s is None else duration_s, as_json)
    else:
        _live(name, inf if duration_s is None else duration_s)


def _snapshot(name: str, seconds: float, as_json: bool) -> None:
    import asyncio

    from partita.report.watch_data import watch_data
    from partita.report.watch_view import View

    async def look(standing: "StandingCluster") -> dict[str, Any]:
        before = await standing.glance(0)
        await asyncio.sleep(seconds)
        return watch_data(standing, before, await standing.glance(_SNAPSHOT_LINES))

    data = with_cluster(name, look)
    finish(PASSED, as_json, data, [View(data, fitted=False)])


def _live(name: str, seconds: float) -> None:
    import asyncio
    from collections import deque
    from time import monotonic

    from rich.live import Live

    from partita.cluster.wire import Overview
    from partita.report.watch_data import watch_data
    from partita.report.watch_view import View

    final_output: list[View | str] = []

    async def follow(standing: "StandingCluster") -> None:
        glances: deque[Overview] = deque(maxlen=_GLANCES_PER_RATE)
        end_s = monotonic() + seconds
        with Live(console=console(), screen=True, auto_refresh=False) as live:
            while True:
                try:
                    glances.append(await standing.glance(live.console.height))
                except MachineError:
                    final_output.append("The cluster is down.")
                    return
                final_output[:] = [view := View(watch_data(standing, glances[0], glances[-1]))]
                live.update(view, refresh=True)
                if (left_s := end_s - monotonic()) <= 0:
                    return
                await asyncio.sleep(min(_REFRESH_S, left_s))

    # The terminal has to get its screen and cursor back.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        with_cluster(name, follow)
    show(final_output)
