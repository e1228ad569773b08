"""Makes the hub's own Prometheus metrics. Every series exists from the start of a run, at zero."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from time import process_time
from typing import get_args

from prometheus_client.core import HistogramMetricFamily
from prometheus_client.metrics_core import Metric

from partita.cluster.hub.meter import DELAY_BOUNDS_S, Meter
from partita.engine.fabric import Fabric
from partita.model.faults import FaultKind, NodeState, RateFaultKind
from partita.model.metrics import METRICS
from partita.model.trace import DropReason

_ON_NODES = ("crash", "pause", "clock", "byzantine")
_ON_LINKS = ("partition", "cut", "delay", *get_args(RateFaultKind))
Series = Iterable[tuple[dict[str, object], float]]


def families(meter: Meter, fabric: Fabric) -> Iterator[Metric]:
    yield from _faults(meter, fabric)
    yield from _messages(meter, fabric)
    yield from _nodes(meter, fabric)
    yield family("partita_hub_cpu_seconds_total", [({}, process_time())])


def _faults(meter: Meter, fabric: Fabric) -> Iterator[Metric]:
    active = Counter[tuple[str, int | None]]((f.kind, f.node) for f in meter.faults(fabric))
    on_links: Series = (({"kind": kind}, active[kind, None]) for kind in _ON_LINKS)
    on_nodes: Series = (
        ({"kind": kind, "node": node}, active[kind, node])
        for kind in _ON_NODES
        for node in fabric.incarnations
    )
    yield family("partita_faults_active", [*on_links, *on_nodes])
    yield family(
        "partita_faults_injected_total",
        (({"kind": kind}, meter.injected[kind]) for kind in get_args(FaultKind)),
    )


def _messages(meter: Meter, fabric: Fabric) -> Iterator[Metric]:
    traffic = meter.traffic(fabric)
    yield family(
        "partita_messages_dropped_total",
        (({"reason": reason}, traffic.dropped.get(reason, 0)) for reason in get_args(DropReason)),
    )
    yield family("partita_messages_in_flight", [({}, traffic.in_flight)])
    yield family("partita_messages_held", [({}, traffic.held)])
    buckets = list(zip([*map(str, DELAY_BOUNDS_S), "+Inf"], accumulate(meter.delays), strict=True))
    name = "partita_delivery_delay_seconds"
    yield HistogramMetricFamily(name, METRICS[name].help, buckets, meter.total_delay_s)


def _nodes(meter: Meter, fabric: Fabric) -> Iterator[Metric]:
    incarnations = fabric.incarnations.items()
    yield family(
        "partita_node_state",
        (
            ({"node": node, "state": state}, incarnation.state == state)
            for node, incarnation in incarnations
            if not incarnation.over
            for state in get_args(NodeState)
        ),
    )
    yield family(
        "partita_node_restarts_total",
        (({"node": n}, incarnation.number) for n, incarnation in incarnations),
    )
    yield family(
        "partita_node_failures_total", (({"node": n}, meter.failures[n]) for n, _ in incarnations)
    )
    yield family(
        "partita_calls_open",
        (({"node": n}, len(incarnation.calls)) for n, incarnation in incarnations),
    )


def family(name: str, series: Series) -> Metric:
    """Makes one of Partita's counters or gauges."""
    type, meaning = METRICS[name]
    made = Metric(name.removesuffix("_total"), meaning, type)
    for labels, value in series:
        made.add_sample(name, {k: str(v) for k, v in labels.items()}, value)
    return made
