"""Counts the metrics of each node of a program, which knows nothing of them itself."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import Histogram
from prometheus_client.metrics_core import Metric

from partita.cluster.hub.metrics import family
from partita.engine.calls.rpcs import Rpcs
from partita.model.metrics import MAX_NAMES, METRICS, BoundedNames
from partita.model.setup import Setup
from partita.model.trace import Abort, Deliver, Drop, Event, Invoke, Report, Return, Send
from partita.node.contract import contract_of

_DURATIONS = "partita_call_duration_seconds"


class NodeMeter:
    """Counters that are fed by a run's events. Unlike a `Node`'s own, they outlast a restart."""

    def __init__(self, setup: Setup) -> None:
        contract, nodes = contract_of(setup.api), sorted(setup.views)
        self._names, self._rpc_names = BoundedNames(), BoundedNames()
        # Half of the names are kept for the types that are really sent.
        known = Rpcs(setup).peer_types()[: MAX_NAMES // 2]
        zeros = {(node, self._names.of(name)): 0 for name in known for node in nodes}
        self._sent, self._received = Counter(zeros), Counter(zeros)
        self._reports = Counter({(node, name): 0 for node in nodes for name in contract.reports})
        self._answers = Counter({(n, rpc, "OK"): 0 for n in nodes for rpc in contract.client_rpcs})
        self._peer_calls: Counter[tuple[int, str, str]] = Counter()
        labels = ["node", "rpc"]
        self._durations = Histogram(_DURATIONS, METRICS[_DURATIONS].help, labels, registry=None)
        for node, rpc, _ in self._answers:
            self._durations.labels(node, rpc)
        self._in_flight: dict[int, str] = {}
        self._open_calls: dict[int, Invoke] = {}

    def hear(self, event: Event) -> None:
        if isinstance(event, Send) and event.node != event.to:
            self._in_flight[event.message] = name = self._names.of(event.type)
            self._sent[event.node, name] += 1
        elif isinstance(event, Deliver | Drop) and event.message in self._in_flight:
            name = self._in_flight.pop(event.message)
            if isinstance(event, Deliver):
                self._received[event.node, name] += 1
        elif isinstance(event, Report):
            self._reports[event.node, event.type] += 1
        elif isinstance(event, Invoke):
            self._open_calls[event.call] = event
        elif isinstance(event, Return | Abort) and (call := self._open_calls.pop(event.call, None)):
            if isinstance(event, Return):
                self._durations.labels(call.node, call.rpc).observe(event.time - call.time)
                self._answers[call.node, call.rpc, "OK"] += 1
            else:
                code = event.status.partition(":")[0] or "UNAVAILABLE"
                self._answers[call.node, call.rpc, code] += 1

    def count_peer_call(self, caller: int, rpc: str, code: str) -> None:
        self._peer_calls[caller, self._rpc_names.of(rpc), code] += 1

    def families(self) -> Iterator[Metric]:
        yield _counter("partita_messages_sent_total", ("node", "type"), self._sent)
        yield _counter("partita_messages_received_total", ("node", "type"), self._received)
        yield _counter("partita_reports_total", ("node", "type"), self._reports)
        yield _counter("partita_client_calls_total", ("node", "rpc", "status"), self._answers)
        yield _counter("partita_peer_calls_total", ("node", "rpc", "status"), self._peer_calls)
        yield from self._durations.collect()


def _counter(name: str, labels: tuple[str, ...], counts: Mapping[Any, int]) -> Metric:
    return family(name, ((dict(zip(labels, key, strict=True)), n) for key, n in counts.items()))
