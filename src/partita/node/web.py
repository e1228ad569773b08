"""Provides HTTP servers that start without looking up a name."""

import sys
from collections.abc import Callable, Iterable
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.metrics_core import Metric

from partita.node.own_metrics import FunctionCollector


class WebServer(ThreadingTCPServer):
    """A threading HTTP server.

    That of `http.server` calls `getfqdn`, which can take 35 s on macOS.
    """

    allow_reuse_address = sys.platform != "win32"  # There it lets two servers share a port.
    daemon_threads = True

    @property
    def port(self) -> int:
        return self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Prints an error, unless it is only that a client hung up."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def serve_metrics(collect: Callable[[], Iterable[Metric]], host: str, port: int) -> int:
    """Serves a page of metrics on a thread, and returns its port. Port 0 takes a free one."""
    registry = CollectorRegistry()
    registry.register(FunctionCollector(collect))
    server = WebServer((host, port), MetricsHandler.factory(registry))
    Thread(target=server.serve_forever, daemon=True).start()
    return server.port
