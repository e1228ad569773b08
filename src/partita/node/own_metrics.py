"""Checks and labels the metrics that a solution makes for itself, so that they can be served."""

import re
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from itertools import islice

from prometheus_client import CollectorRegistry, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from partita.model.metrics import METRICS

disable_created_metrics()  # type: ignore[no-untyped-call]

MAX_SERIES = 1_000
MAX_CHARS = 500
"""Of a help text, and of one series' name and labels together."""
_MAX_COMPLAINTS = 20
_LEFT_OUT = "partita_metrics_left_out"
_NAME = re.compile(r"(?!partita_|scrape_|up$)[a-zA-Z_:][a-zA-Z0-9_:]*")
_LABEL = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")


class _Unfit(Exception):
    """A collector cannot be served. The text is a `reason` of `partita_metrics_left_out`."""


class OwnMetrics:
    """The registry of one boot's own metrics.

    A collector is served whole or left out, so that no sum over it is silently short.
    """

    def __init__(self, node: int) -> None:
        self._node = node
        self._registry = CollectorRegistry(auto_describe=True)
        self._collectors: dict[Collector, str] = {}
        self._overgrown: set[Collector] = set()

    def register(self, collector: Collector) -> None:
        self._registry.register(collector)
        name = str(getattr(collector, "_name", type(collector).__name__))
        self._collectors[collector] = _valid(name[:100])

    def unregister(self, collector: Collector) -> None:
        """Removes a collector, and ignores an unknown one.

        It is common to remove the library's own collectors, which were never here.
        """
        if self._collectors.pop(collector, None) is not None:
            self._registry.unregister(collector)

    def as_made(self) -> Iterable[Metric]:
        return self._registry.collect()

    def give_up_on(self, collector: Collector) -> None:
        self._overgrown.add(collector)

    def collect(self) -> list[Metric]:
        """Returns the metrics that can be served, and a gauge that names those left out.

        It runs the solution's callbacks, so it belongs on the node's own thread.
        """
        families: list[Metric] = []
        reasons: dict[str, str] = {}
        names: set[str] = set()
        room = MAX_SERIES
        for collector, name in list(self._collectors.items()):
            try:
                fit = self._read(collector, room)
                if names & (claimed := set().union(*map(names_of, fit))):
                    raise _Unfit("name taken")
            except BaseException as error:
                reasons[name] = str(error) if type(error) is _Unfit else type(error).__name__
            else:
                families += fit
                names |= claimed
                room -= sum(map(_size, fit))
        return [*families, left_out(self._node, reasons)] if reasons else families

    def pages(self) -> dict[str, str]:
        """Returns each family in Prometheus's text format, by name."""
        return {family.name: page_of([family]) for family in self.collect()}

    def _read(self, collector: Collector, room: int) -> list[Metric]:
        if collector not in self._overgrown:
            families = list(islice(collector.collect(), room + 1))
            if sum(map(_size, families)) <= room:
                if len({family.name for family in families}) < len(families):
                    raise _Unfit("name taken")
                return [self._labelled(family) for family in families]
            self.give_up_on(collector)
        raise _Unfit("too many series")

    def _labelled(self, family: Metric) -> Metric:
        if not _NAME.fullmatch(family.name) or len(family.name) > MAX_CHARS:
            raise _Unfit("bad name")
        fit = Metric(family.name, _valid(family.documentation[:MAX_CHARS]), family.type)
        for name, given, value, *_ in family.samples:
            if not (name.startswith(family.name) and _NAME.fullmatch(name)):
                raise _Unfit("bad name")
            chars = len(name) + sum(map(len, [*given, *given.values()]))
            if chars > MAX_CHARS or not all(map(_LABEL.fullmatch, given)):
                raise _Unfit("bad labels")
            labels = {"exported_node" if k == "node" else k: _valid(v) for k, v in given.items()}
            fit.add_sample(name, labels | {"node": str(self._node)}, float(value))
        if len({(s.name, *sorted(s.labels.items())) for s in fit.samples}) < len(fit.samples):
            raise _Unfit("bad labels")
        return fit


def left_out(node: int, reasons: Mapping[str, str]) -> Metric:
    """Makes the gauge that says why some of a node's metrics are not served."""
    family = GaugeMetricFamily(
        _LEFT_OUT, METRICS[_LEFT_OUT].help, labels=["node", "metric", "reason"]
    )
    for name, reason in islice(reasons.items(), _MAX_COMPLAINTS):
        family.add_metric([str(node), name, reason], 1)
    return family


def merged(families: Iterable[Metric]) -> list[Metric]:
    """Joins several nodes' metrics. Where two mean different things by a name, the first has it."""
    joined: dict[str, Metric] = {}
    taken: set[str] = set()
    for family in families:
        if (first := joined.get(family.name)) and first.type == family.type:
            first.samples = [*first.samples, *family.samples]
        elif taken.isdisjoint(names := names_of(family)):
            joined[family.name] = copy(family)
            taken |= names
    return list(joined.values())


class FunctionCollector:
    """Makes a function a Prometheus collector. `name` is what `left_out` would call it."""

    def __init__(self, collect: Callable[[], Iterable[Metric]], name: str = "") -> None:
        self.collect, self._name = collect, name


def page_of(families: Iterable[Metric]) -> str:
    return generate_latest(FunctionCollector(lambda: families)).decode()  # type: ignore[arg-type,unused-ignore]


def names_of(family: Metric) -> set[str]:
    """Returns every name that a family takes up on a page."""
    total = [f"{family.name}_total"] if family.type == "counter" else []
    return {family.name, *total, *(sample.name for sample in family.samples)}


def _size(family: Metric) -> int:
    return len(family.samples) or 1


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
