"""The hub's process."""

import asyncio
import os

from partita.cluster.hub.server import serve
from partita.node.channel import PROGRAM_SETTINGS


async def main() -> None:
    sites = None
    if settings := os.environ.get(PROGRAM_SETTINGS):
        from partita.cluster.hub.programs.remote import RemoteSites

        sites = RemoteSites.from_json(settings)
    await serve(sites)


asyncio.run(main())
