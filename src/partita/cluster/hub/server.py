"""Puts a hub together and serves it. It prints its port once it listens."""

import asyncio
import os
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import grpc

from partita.cluster.hub.exporter import Exporter
from partita.cluster.hub.firewall import Firewall
from partita.cluster.hub.handler import CommandHandler
from partita.cluster.hub.lanes import LaneEnd
from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.programs.site import Sites
from partita.cluster.hub.service import HubService
from partita.cluster.hub.switchboard import Switchboard
from partita.cluster.hub.system.handler import open_system
from partita.node import channel


def _die(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A hub that has gone wrong must not go on recording: its end makes the run inconclusive."""
    if (error := context.get("exception")) and not isinstance(error, ConnectionError):
        traceback.print_exception(error, file=sys.stderr)
        os._exit(1)


async def serve(sites: Sites | None = None, pressure: Pressure | None = None) -> None:
    """With `sites`, it runs an ordinary program there."""
    asyncio.get_running_loop().set_exception_handler(_die)
    token = os.environ["PARTITA_TOKEN"]
    plain, direct, sealed = (
        [int(seat) for seat in os.environ.get(f"PARTITA_{kind}_SEATS", "").split()]
        for kind in ("PLAIN", "DIRECT", "SEALED")
    )
    board = Switchboard(plain, Firewall(token, direct) if direct else None, sealed=bool(sealed))
    new_slot: Callable[[], CommandHandler] = partial(CommandHandler, board)
    if sites:
        from partita.cluster.hub.programs.handler import slots_for  # Only programs need h2.

        board.pressure, new_slot = pressure or Pressure(), slots_for(board, sites)
    if system := os.environ.get("PARTITA_SYSTEM"):
        new_slot = await open_system(board, token, system)
    service = HubService(token, board, new_slot)
    commands = service.slots[0]
    handlers = [service.handler(), *filter(None, [board.plain])]
    server = grpc.aio.server(handlers=handlers, options=channel.OPTIONS)
    port = server.add_insecure_port(os.environ["PARTITA_LISTEN"])
    host = os.environ["PARTITA_LISTEN"].partition(":")[0]
    lanes = await asyncio.get_running_loop().create_server(
        lambda: LaneEnd(token, board), host, channel.LANE_PORT if port == channel.HUB_PORT else 0
    )
    board.lane_port = lanes.sockets[0].getsockname()[1]
    if metrics_port := os.environ.get("PARTITA_HUB_METRICS_PORT"):
        served = Exporter(commands.collect, host, int(metrics_port)).port
        commands.metrics_at = "hub" if host == "0.0.0.0" else host, served
        if board.plain:
            Exporter(board.plain.collect, host, channel.METRICS_PORT)
    folders = [channel.SEAT_SOCKETS.format(seat) for seat in sealed]
    for folder in folders:
        server.add_insecure_port(f"unix:{folder}/hub")
    await server.start()
    for folder in folders:  # Last, since nodes take it as the sign that the hub is there.
        await asyncio.get_running_loop().create_unix_server(
            lambda: LaneEnd(token, board), f"{folder}/lane"
        )
    print(port, flush=True)
    await service.keep_watch()
