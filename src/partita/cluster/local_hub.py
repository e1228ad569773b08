"""Runs a hub that starts an ordinary program's nodes on this machine."""

import asyncio
import os
from pathlib import Path

from partita.cluster.hub.pressure import Pressure
from partita.cluster.hub.server import serve
from partita.cluster.local_deployment import LocalDeployer, idle_s

user = os.environ.get("PARTITA_PROGRAM_USER")
deployer = LocalDeployer(Path(os.environ["PARTITA_PROGRAM_ROOT"]), int(user) if user else None)
asyncio.run(serve(deployer, Pressure(idle_s)))
