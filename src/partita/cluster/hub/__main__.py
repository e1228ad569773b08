"""The hub's process. It prints its port once it listens."""

import asyncio
import os
import sys
import traceback
from typing import Any

import grpc

from partita.cluster.hub.service import HubService
from partita.node import channel


def _die(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A hub that has gone wrong must not go on recording: its end makes the run inconclusive."""
    if error := context.get("exception"):
        traceback.print_exception(error, file=sys.stderr)
        os._exit(1)


async def main() -> None:
    asyncio.get_running_loop().set_exception_handler(_die)
    service = HubService(os.environ["PARTITA_TOKEN"])
    server = grpc.aio.server(handlers=[service.handler()], options=channel.OPTIONS)
    port = server.add_insecure_port(os.environ["PARTITA_LISTEN"])
    await server.start()
    print(port, flush=True)
    await service.keep_watch()


asyncio.run(main())
