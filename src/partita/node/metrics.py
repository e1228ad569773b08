"""Keeps the Prometheus metrics that Partita counts for a node."""

from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.metrics_core import Metric

from partita.model.metrics import METRICS
from partita.node.contract import Contract

disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    """The counters of one boot. Each series starts at zero, so that rate() sees its first step."""

    def __init__(self, node: int, contract: Contract, now: Callable[[], float]) -> None:
        self._registry = registry = CollectorRegistry()
        self._now = now
        self._calls: dict[int, tuple[str, float]] = {}

        def by_type(name: str, types: Iterable[str]) -> dict[str, Counter]:
            counter = Counter(name, METRICS[name].help, ["node", "type"], registry=registry)
            return {each: counter.labels(node, each) for each in types}

        messages = contract.peer_messages
        self._sent = by_type("partita_messages_sent_total", messages)
        self._received = by_type("partita_messages_received_total", messages)
        self._reports = by_type("partita_reports_total", contract.reports)
        name = "partita_call_duration_seconds"
        durations = Histogram(name, METRICS[name].help, ["node", "rpc"], registry=registry)
        self._durations = {rpc: durations.labels(node, rpc) for rpc in contract.client_rpcs}

    def collect(self) -> Iterable[Metric]:
        return self._registry.collect()

    def sent(self, type: str) -> None:
        self._sent[type].inc()

    def received(self, type: str) -> None:
        self._received[type].inc()

    def reported(self, type: str) -> None:
        self._reports[type].inc()

    def call_began(self, call: int, rpc: str) -> None:
        self._calls[call] = rpc, self._now()

    def call_ended(self, call: int) -> None:
        if began := self._calls.pop(call, None):
            rpc, began_s = began
            self._durations[rpc].observe(self._now() - began_s)
