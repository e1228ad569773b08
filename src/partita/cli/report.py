"""The `report` command."""

import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partita.cli.extras import require_extra
from partita.cli.options import Json, Name, file_option, parsed, port_option
from partita.cli.output import PASSED, finish, show
from partita.cli.standing import with_cluster
from partita.model.errors import InputError, MachineError, resolve
from partita.model.units import parse_duration
from partita.report import run_parts
from partita.report.files import write_file

if TYPE_CHECKING:
    from partita.standing.cluster import StandingCluster

_POLL_S = 0.25
_SUFFIXES = {
    "report": (".html", ".htm"),
    "svg": (".svg",),
    "shiviz": (".log", ".txt"),
    "csv": (".csv",),
}


def report(
    run: Annotated[
        Path | None,
        typer.Argument(
            metavar="[RUN_DIR]",
            help="A run's folder, or a counterexample. Default: the latest under runs/.",
        ),
    ] = None,
    out: Annotated[
        Path | None, file_option("Where the page goes. Default: beside the run.")
    ] = None,
    svg: Annotated[Path | None, file_option("Export the diagram. Needs the svg extra.")] = None,
    shiviz: Annotated[Path | None, file_option("Export a log for ShiViz.")] = None,
    csv: Annotated[Path | None, file_option("Export the events.")] = None,
    start: Annotated[str | None, typer.Option("--from", help="Leave out earlier events.")] = None,
    stop: Annotated[str | None, typer.Option("--to", help="Leave out later events.")] = None,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TYPE",
            help="Leave out of the SVG these messages, or calls, reports, logs or writes.",
        ),
    ] = None,
    width: Annotated[
        int | None, typer.Option(min=400, max=100_000, help="Squeeze the SVG to this many pixels.")
    ] = None,
    open_it: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Serve the diagram of the cluster that is up.")
    ] = False,
    port: Annotated[int, port_option("For --live.")] = 0,
    name: Name = "main",
    as_json: Json = False,
) -> None:
    """Draw a run as a web page, export it, or follow a running cluster."""
    if live:
        if any((run, out, svg, shiviz, csv, start, stop, hide, width, as_json)):
            raise InputError("--live shows a running cluster: it takes --port, --open and --name.")
        _serve(name, port, open_it)
        return
    if port:
        raise InputError("--port goes with --live.")
    if (hide or width) and not svg:
        raise InputError("--hide and --width go with --svg.")
    if svg:
        require_extra("svg", "--svg")

    from partita.report import exports
    from partita.report.page.html import page_bytes
    from partita.report.record import latest_folder, read_record
    from partita.report.text import printable

    record = read_record(run := run or latest_folder())
    span = record.between(
        None if start is None else parsed(parse_duration, start, "--from"),
        None if stop is None else parsed(parse_duration, stop, "--to"),
    )
    if not span and (start or stop):
        raise InputError(f"no event falls in that time. The run took {record.events[-1].time:g}s.")
    keys = {group: f":{group}" for group in ("calls", "reports", "logs", "writes")}
    keys |= {type: type for type in record.types}
    words = [word for each in hide or () for word in each.split(",")]
    hidden = [keys[resolve(word, keys, "message type")] for word in words]
    hidden += [f"{name} reply" for name in hidden]

    def drawing() -> bytes:
        from partita.report.page.svg import diagram_svg

        return diagram_svg(record, span, hidden, width)

    named = {out, svg, shiviz, csv}
    if out is None and (open_it or not (svg or shiviz or csv)):
        out = record.folder or (run if run.is_dir() else run.with_suffix(".html"))
    targets = {
        "report": (out, "excerpt.html" if start or stop else run_parts.REPORT),
        "svg": (svg, "diagram.svg"),
        "shiviz": (shiviz, "shiviz.log"),
        "csv": (csv, "events.csv"),
    }
    contents: dict[str, Callable[[], bytes]] = {
        "report": lambda: page_bytes(record, span),
        "svg": drawing,
        "shiviz": lambda: exports.shiviz_log(record, span),
        "csv": lambda: exports.events_csv(record, span),
    }
    paths = {key: to / usual if to.is_dir() else to for key, (to, usual) in targets.items() if to}
    _check_targets(paths, named)
    for key, path in paths.items():
        write_file(path, contents[key]())
    if open_it:
        webbrowser.open(paths["report"].resolve().as_uri())
    data = {key: str(path) for key, path in paths.items()}
    finish(PASSED, as_json, data, map(printable, data.values()))


def _check_targets(paths: dict[str, Path], named: set[Path | None]) -> None:
    """Refuses to write over a file, unless its name says that it is such an export.

    A link is followed only if the user has `named` it, since a run's folder may be a stranger's.
    """
    for key, path in paths.items():
        if path.is_symlink() and path not in named:
            raise InputError(f"{path} is a link. Remove it, or choose another file.")
        home = path.resolve().parent
        in_logs = home.name == run_parts.LOGS and (home.parent / run_parts.RESULT).exists()
        if path.is_file() and (in_logs or path.suffix.lower() not in _SUFFIXES[key]):
            raise InputError(f"{path} is already there, and is no export. Choose another file.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError("two exports cannot share one file.")


def _serve(name: str, port: int, open_it: bool) -> None:
    import asyncio
    from threading import Thread

    from partita.engine.recent import RecentEvents
    from partita.report.page.live import LiveServer
    from partita.report.record import Record

    async def serve(standing: "StandingCluster") -> None:
        recent = await standing.catch_up(RecentEvents())
        latest = Record(standing.scenario, recent.events()), recent.count
        with LiveServer(port, lambda: latest) as server:
            Thread(target=server.serve_forever, daemon=True).start()
            show([server.url, "Ctrl-C stops the page, and leaves the cluster up."])
            if open_it:
                webbrowser.open(server.url)
            try:
                while True:
                    await asyncio.sleep(_POLL_S)
                    recent = await standing.catch_up(recent)
                    latest = Record(standing.scenario, recent.events()), recent.count
            except MachineError:
                show(["The cluster is down."])
            finally:
                server.shutdown()

    with suppress(KeyboardInterrupt):
        with_cluster(name, serve)
