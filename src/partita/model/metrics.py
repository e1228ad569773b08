"""Lists Partita's own metrics, and decides when a simulated run is sampled."""

from math import ceil
from typing import NamedTuple


class MetricInfo(NamedTuple):
    type: str
    help: str


MAX_NAMES = 100
METRICS = {
    f"partita_{name}": MetricInfo(type, meaning)
    for name, type, meaning in [
        ("messages_sent_total", "counter", "Messages sent to other nodes."),
        ("messages_received_total", "counter", "Messages from other nodes that were handled."),
        ("reports_total", "counter", "Outcomes reported."),
        ("call_duration_seconds", "histogram", "How long client calls took."),
        ("client_calls_total", "counter", "Client calls on a program that have ended."),
        ("peer_calls_total", "counter", "Calls of a program on its peers that have ended."),
        ("metrics_left_out", "gauge", "Metrics of the solution's own that cannot be served."),
        ("faults_active", "gauge", "Faults that hold now."),
        ("faults_injected_total", "counter", "Faults injected, with restarts, resumes and heals."),
        (
            "messages_dropped_total",
            "counter",
            "Messages lost to chance, a cut, a crash or a deadline.",
        ),
        ("messages_in_flight", "gauge", "Messages under way on an open link."),
        ("messages_held", "gauge", "Messages behind a cut or a pause."),
        ("delivery_delay_seconds", "histogram", "From a send to the start of its handler."),
        ("node_state", "gauge", "1 for the state that a node is in, and 0 for the others."),
        ("node_restarts_total", "counter", "Boots after the first."),
        ("node_failures_total", "counter", "Exceptions and other failures of the solution."),
        ("calls_open", "gauge", "Client calls that have yet to return."),
        ("hub_cpu_seconds_total", "counter", "Processor time of the hub."),
    ]
}

_STEPS_MS = (1000, 500, 100, 50, 10, 5, 1)
_LEAST_SAMPLES = 40


def step_ms(duration_s: float) -> int:
    """Returns the time between two samples in a run of that length.

    Each step divides the longer ones, so samples that were taken too finely can be thinned.
    """
    return next((ms for ms in _STEPS_MS if duration_s * 1000 >= _LEAST_SAMPLES * ms), 1)


def tick_s(time_s: float, every_ms: int) -> float:
    """Returns the time of the first sample that sees what happened at `time_s`."""
    return ceil(round(time_s * 1000 / every_ms, 6)) * every_ms / 1000


class BoundedNames:
    """Keeps the labels that a program can cause few: past the first hundred, a name is `other`."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def of(self, name: str) -> str:
        if len(self._known) < MAX_NAMES:
            self._known.add(name)
        return name if name in self._known else "other"
