"""Puts a hub together and serves it. It prints its port once it listens."""

import asyncio
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import grpc
from prometheus_client.metrics_core import Metric

from partita.cluster.hub.firewall import Firewall
from partita.cluster.hub.handler import CommandHandler
from partita.cluster.hub.lockstep_server import LockstepProtocol
from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.programs.deployment import Deployer
from partita.cluster.hub.router import Router
from partita.cluster.hub.service import HubService
from partita.cluster.hub.system.handler import open_system
from partita.node import channel
from partita.node.web import serve_metrics


def _die(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Ends the process on any unhandled error.

    A hub that has gone wrong must not go on recording: its end makes the run inconclusive.
    """
    if (error := context.get("exception")) and not isinstance(error, ConnectionError):
        traceback.print_exception(error, file=sys.stderr)
        os._exit(1)


def _export(collect: Callable[[], Iterable[Metric]], host: str, port: int) -> int:
    """Serves metrics, and returns the port. Requests come on threads, and are read on the loop."""
    loop = asyncio.get_running_loop()

    async def read() -> list[Metric]:
        return list(collect())

    return serve_metrics(
        lambda: asyncio.run_coroutine_threadsafe(read(), loop).result(), host, port
    )


async def serve(deployer: Deployer | None = None, pressure: Pressure | None = None) -> None:
    """Serves the hub for ever. With a `deployer`, it runs an ordinary program."""
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_die)
    token = os.environ["PARTITA_TOKEN"]
    plain, direct, sandboxed = (
        [int(seat) for seat in os.environ.get(f"PARTITA_{kind}_SEATS", "").split()]
        for kind in ("PLAIN", "DIRECT", "SEALED")
    )
    router = Router(plain, Firewall(token, direct) if direct else None, sandboxed=bool(sandboxed))
    new_slot: Callable[[], CommandHandler] = partial(CommandHandler, router)
    if deployer:
        from partita.cluster.hub.programs.handler import slots_for  # Only programs need h2.

        router.pressure = pressure or Pressure()
        new_slot = slots_for(router, deployer)
    if system := os.environ.get("PARTITA_SYSTEM"):
        new_slot = await open_system(router, token, system)
    service = HubService(token, router, new_slot)
    commands = service.slots[0]
    handlers = [service.handler(), *filter(None, [router.plain])]
    server = grpc.aio.server(handlers=handlers, options=channel.OPTIONS)
    port = server.add_insecure_port(os.environ["PARTITA_LISTEN"])
    host = os.environ["PARTITA_LISTEN"].partition(":")[0]
    new_connection = partial(LockstepProtocol, token, router)
    lockstep_port = channel.LOCKSTEP_PORT if port == channel.HUB_PORT else 0
    lockstep = await loop.create_server(new_connection, host, lockstep_port)
    router.lockstep_port = lockstep.sockets[0].getsockname()[1]
    if metrics_port := os.environ.get("PARTITA_HUB_METRICS_PORT"):
        served = _export(commands.collect, host, int(metrics_port))
        commands.metrics_at = "hub" if host == "0.0.0.0" else host, served
        if router.plain:
            _export(router.plain.collect, host, channel.METRICS_PORT)
    folders = [channel.SEAT_SOCKETS.format(seat) for seat in sandboxed]
    for folder in folders:
        server.add_insecure_port(f"unix:{folder}/hub")
    await server.start()
    for folder in folders:  # Last, since nodes take it as the sign that the hub is there.
        await loop.create_unix_server(new_connection, f"{folder}/lockstep")
    print(port, flush=True)
    await service.tick_for_ever()
