"""HTTP servers that start without looking up a name."""

import sys
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler


class WebServer(ThreadingTCPServer):
    """Replaces that of `http.server`, whose `getfqdn` call can take 35 s on macOS."""

    allow_reuse_address = sys.platform != "win32"  # There it lets two servers share a port.
    daemon_threads = True

    @property
    def port(self) -> int:
        return self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no error."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def serve_metrics(registry: CollectorRegistry, host: str, port: int) -> WebServer:
    """Serves the registry's page on a thread. Port 0 takes a free one."""
    server = WebServer((host, port), MetricsHandler.factory(registry))
    Thread(target=server.serve_forever, daemon=True).start()
    return server
