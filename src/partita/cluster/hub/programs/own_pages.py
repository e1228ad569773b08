"""Fetches the Prometheus pages that a program's nodes serve themselves, and labels them."""

import asyncio
import socket
from contextlib import closing, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from prometheus_client.metrics_core import Metric
from prometheus_client.parser import text_string_to_metric_families

from partita.cluster.hub.programs.deployment import Deployment
from partita.node.own_metrics import FunctionCollector, OwnMetrics, left_out

MAX_PAGE_BYTES = 512 << 10
_TIMEOUT_S = 0.8


class UnusablePage(Exception):
    """A node's page cannot be used. The text is a `reason` of `partita_metrics_left_out`."""


async def scrape(deployment: Deployment, node: int, path: str) -> list[Metric]:
    """Returns the node's own metrics, or the one that says why there are none."""
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            page = await fetch_page(
                await deployment.connect(node, deployment.places[node].metrics_port), path
            )
        return await asyncio.to_thread(families_of, node, page)
    except (OSError, HTTPException):
        reason = "no answer"
    except UnusablePage as error:
        reason = str(error)
    return [left_out(node, {path: reason})]


async def fetch_page(sock: socket.socket, path: str) -> bytes:
    """Asks for a page over a connected socket, which it closes."""

    def get() -> bytes:
        with closing(HTTPConnection("localhost")) as connection:
            sock.settimeout(_TIMEOUT_S)
            connection.sock = sock
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != HTTPStatus.OK:
                raise UnusablePage(f"status {response.status}")
            return response.read(MAX_PAGE_BYTES + 1)

    with sock.dup() as handle:
        try:
            page = await asyncio.to_thread(get)
        except ValueError:
            raise UnusablePage("bad path") from None
        finally:
            with suppress(OSError):  # A page that trickles in must not keep its thread.
                handle.shutdown(socket.SHUT_RDWR)
    if len(page) > MAX_PAGE_BYTES:
        raise UnusablePage("page too large")
    return page


def families_of(node: int, page: bytes) -> list[Metric]:
    """Parses a page, and holds it to the rules for a solution's own metrics."""
    own = OwnMetrics(node)
    try:
        families = list(text_string_to_metric_families(page.decode(errors="replace")))
    except (ValueError, IndexError):
        raise UnusablePage("not Prometheus text") from None
    by_name: dict[str, Metric] = {}
    for family in families:  # With no TYPE line, each sample comes as a family of its own.
        if (first := by_name.setdefault(family.name, family)) is not family:
            first.samples += family.samples
    for family in by_name.values():
        with suppress(ValueError):  # Python's `x_created` has a name that the counter `x` claims.
            own.register(FunctionCollector(partial(list, [family]), family.name))
    return own.collect()
