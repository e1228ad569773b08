"""Makes prometheus_client's default registry stand for that of the node whose code is running."""

import time
from collections.abc import Iterable

from prometheus_client import REGISTRY, context_managers
from prometheus_client.metrics_core import Metric

from partita.node import ambient
from partita.node.own_metrics import OwnMetrics


def install() -> None:
    vars(REGISTRY).update(
        register=lambda collector: _own().register(collector),
        unregister=lambda collector: _own().unregister(collector),
        collect=_collect,
    )
    # The library bound the real clock as it was imported.
    vars(context_managers).update(default_timer=lambda: time.perf_counter())


def _own() -> OwnMetrics:
    runtime = ambient.current
    assert runtime
    if runtime.metrics is None:
        runtime.metrics = OwnMetrics(runtime.view.id)
    return runtime.metrics


def _collect() -> Iterable[Metric]:
    """Returns the metrics for the solution itself, with their labels as it wrote them."""
    return _own().as_made()
