"""One boot's Prometheus metrics."""

from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.metrics_core import Metric

from partita.node.contract import Contract

disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    """Every series exists from boot, at zero, so that rate() sees its first step."""

    def __init__(self, node: int, contract: Contract, now: Callable[[], float]) -> None:
        self._registry = registry = CollectorRegistry()
        self._now = now
        self._calls: dict[int, tuple[str, float]] = {}

        def by_type(name: str, meaning: str, types: Iterable[str]) -> dict[str, Counter]:
            counter = Counter(name, meaning, ["node", "type"], registry=registry)
            return {each: counter.labels(node, each) for each in types}

        messages = contract.peer_messages
        self._sent = by_type("partita_messages_sent", "Messages sent to other nodes.", messages)
        self._received = by_type(
            "partita_messages_received", "Messages from other nodes that were handled.", messages
        )
        self._reports = by_type("partita_reports", "Outcomes reported.", contract.reports)
        durations = Histogram(
            "partita_call_duration_seconds",
            "How long client calls took, from the handler's start to its return.",
            ["node", "rpc"],
            registry=registry,
        )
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
            self._durations[began[0]].observe(self._now() - began[1])
