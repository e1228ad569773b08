"""The process of a hub that runs an ordinary program on this machine."""

import asyncio
import os
from pathlib import Path

from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.server import serve
from partita.cluster.local_site import LocalSites, idle_s

user = os.environ.get("PARTITA_PROGRAM_USER")
sites = LocalSites(Path(os.environ["PARTITA_PROGRAM_ROOT"]), int(user) if user else None)
asyncio.run(serve(sites, Pressure(idle_s)))
