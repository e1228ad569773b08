"""Serves one page of metrics over HTTP."""

import asyncio
from collections.abc import Callable, Iterable

from prometheus_client import CollectorRegistry
from prometheus_client.metrics_core import Metric

from partita.node.web import serve_metrics


class Exporter:
    """A metrics server whose requests come on threads, and are answered on the hub's loop."""

    def __init__(self, read: Callable[[], Iterable[Metric]], host: str, port: int) -> None:
        self._read, self._loop = read, asyncio.get_running_loop()
        registry = CollectorRegistry()
        registry.register(self)
        self.port = serve_metrics(registry, host, port).port

    def collect(self) -> Iterable[Metric]:
        async def read() -> list[Metric]:
            return list(self._read())

        return asyncio.run_coroutine_threadsafe(read(), self._loop).result()
