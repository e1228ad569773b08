"""Runs the hub. Whoever starts this process sets its environment variables."""

import asyncio
import os

from partita.cluster.hub.server import serve
from partita.node.channel import PROGRAM_SETTINGS


async def main() -> None:
    deployer = None
    if settings := os.environ.get(PROGRAM_SETTINGS):
        from partita.cluster.hub.programs.remote import RemoteDeployer

        deployer = RemoteDeployer(settings)
    await serve(deployer)


asyncio.run(main())
