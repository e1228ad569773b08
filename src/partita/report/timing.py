"""Reports how long a run's requests and messages took, as data and in words."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from partita.engine.history import History
from partita.engine.requests import latency, requests_in
from partita.engine.spec import Algorithm
from partita.model.units import plural
from partita.report.late_messages import late_messages


def timing_data(algorithm: Algorithm, history: History, *, real_time: bool) -> dict[str, Any]:
    """The keys `requests` and `late_messages` of a result. Only real time makes messages late."""
    late = late_messages(algorithm, history) if real_time else None
    return {
        "requests": asdict(latency(requests_in(history), history)),
        "late_messages": asdict(late) if late else None,
    }


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f}ms"


def timing_lines(result: Mapping[str, Any]) -> Iterator[str]:
    """A result's `requests` and `late_messages` in words. An older result has neither."""
    if (requests := result.get("requests")) and requests["count"]:
        counts = plural(requests["count"], "request")
        if requests["unanswered"]:
            counts += f", {requests['unanswered']:,} unanswered and timed until the end"
        keys = ("p50", "p95", "p99", "max")
        times = ", ".join(f"{key} {milliseconds(requests[f'{key}_s'])}" for key in keys)
        yield f"{counts}: {times}"
    if late := result.get("late_messages"):
        how = lateness(late["took_s"], late["link_s"])
        yield f"{late['count']:,} of {late['delivered']:,} messages came late. {how}"


def lateness(took_s: float, link_s: float) -> str:
    """Describes the latest of some late messages."""
    return (
        f"Stalls of the machine or of a node made a link of at most {milliseconds(link_s)} "
        f"take {milliseconds(took_s)}, and latencies include that."
    )
