"""Serves a running cluster's page on 127.0.0.1."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from partita.node.web import WebServer
from partita.report.files import os_errors_as
from partita.report.page.html import page_bytes
from partita.report.page.scene import scene
from partita.report.record import Record

_HOST = "127.0.0.1"


class LiveServer(WebServer):
    """Serves the page at a secret address, so other users and other sites cannot read it."""

    def __init__(self, port: int, look: Callable[[], tuple[Record, int]]) -> None:
        """`look` gives the latest events, and how many there have been."""
        with os_errors_as(f"--port: cannot listen on {port}"):
            super().__init__((_HOST, port), _Handler)
        self.look, self.root = look, f"/{secrets.token_urlsafe(12)}/"
        self.url = f"http://{_HOST}:{self.port}{self.root}"


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 30

    def do_GET(self) -> None:
        (record, count), root = self.server.look(), self.server.root
        path, _, known = self.path.partition("?after=")
        if path == root:
            self._answer(HTTPStatus.OK, "text/html", page_bytes(record, live=True))
        elif path != f"{root}scene":
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Use the address that was printed.\n")
        elif known == str(count):
            self._answer(HTTPStatus.NO_CONTENT, "text/plain", b"")
        else:
            data = scene(record, range(len(record.events)))
            data |= {"count": count, "first": count - len(record.events)}
            self._answer(HTTPStatus.OK, "application/json", json.dumps(data).encode())

    def _answer(self, status: HTTPStatus, type: str, body: bytes) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            self.send_response(status)
            self.send_header("Content-Type", f"{type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since two requests a second would fill the terminal."""
