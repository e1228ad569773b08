"""The hub's process."""

import asyncio

from partita.cluster.hub.server import serve

asyncio.run(serve())
