"""Formats the output of `load`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from partita.engine.history import History
from partita.engine.requests import by_rpc, latency, requests_in
from partita.engine.spec import Algorithm
from partita.model.trace import Abort
from partita.model.units import plural
from partita.model.verdict import Judgement
from partita.report import summary, timing


def load_data(algorithm: Algorithm, history: History, judgement: Judgement) -> dict[str, Any]:
    """The result of a load, as `--json` prints it."""
    requests = requests_in(history)
    calls = {rpc: latency(some, history) for rpc, some in by_rpc(requests).items()}
    return {
        **summary.verdict_data(judgement),
        **timing.timing_data(algorithm, history, real_time=True),
        "operations": sum(each.answered_s is not None for each in requests),
        "refused": len(history.all(Abort)),
        "calls": {
            rpc: {"count": each.count, "median": each.p50_s, "longest": each.max_s}
            for rpc, each in calls.items()
        },
    }


def load_text(judgement: Judgement, data: dict[str, Any]) -> Iterator[RenderableType]:
    """The result of a load, for a terminal."""
    refused = f"; {plural(data['refused'], 'call')} met a crashed node" if data["refused"] else ""
    yield f"{plural(data['messages'], 'message')}{refused}"
    yield from timing.timing_lines(data)
    for rpc, calls in data["calls"].items():
        median, longest = (timing.milliseconds(calls[key]) for key in ("median", "longest"))
        yield f"  {rpc}: {calls['count']:,}, p50 {median}, max {longest}"
    yield ""
    yield from summary.headline(judgement)
    yield from summary.other_properties(judgement)
