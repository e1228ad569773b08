"""Keeps the metrics that one boot of a plain node makes through `Harness.Measure`."""

from typing import Any

from prometheus_client import Counter, Gauge, Histogram

from partita.node.own_metrics import MAX_CHARS, MAX_SERIES, OwnMetrics
from partita.v1.control.control_pb2 import Measurement

_KINDS: dict[str, tuple[Any, str]] = {
    "add": (Counter, "inc"),
    "set": (Gauge, "set"),
    "observe": (Histogram, "observe"),
}


class Measures:
    def __init__(self, node: int) -> None:
        self.own = OwnMetrics(node)
        self._metrics: dict[str, tuple[object, Any]] = {}
        self._series: set[tuple[object, ...]] = set()

    def take(self, measurement: Measurement) -> None:
        """Applies a measurement.

        Raises ValueError where the client library would for a Python node.
        """
        name, labels = measurement.name, dict(sorted(measurement.labels.items()))
        if (verb := measurement.WhichOneof("change")) is None:
            raise ValueError("it needs one of add, set and observe")
        if len(name) + sum(map(len, [*labels, *labels.values()])) > MAX_CHARS:
            raise ValueError(f"a name and its labels hold at most {MAX_CHARS} characters")
        series = name, *labels.items()
        if series not in self._series and len(self._series) > MAX_SERIES:
            if name in self._metrics:
                _, metric = self._metrics[name]
                self.own.give_up_on(metric)
            return
        kind, method = _KINDS[verb]
        if name not in self._metrics:
            made = kind(name, measurement.help[:MAX_CHARS] or name, labels, registry=self.own)
            self._metrics[name] = (verb, *labels), made
        shape, metric = self._metrics[name]
        if shape != (verb, *labels):
            raise ValueError("its kind or the names of its labels differ from its first use")
        self._series.add(series)
        child = metric.labels(*labels.values()) if labels else metric
        getattr(child, method)(getattr(measurement, verb))
