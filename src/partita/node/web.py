"""Provides hTTP servers that start without looking up a name."""

import sys
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler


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


def serve_metrics(registry: CollectorRegistry, host: str, port: int) -> WebServer:
    """Serves the registry's page on a thread. Port 0 takes a free one."""
    server = WebServer((host, port), MetricsHandler.factory(registry))
    Thread(target=server.serve_forever, daemon=True).start()
    return server
