"""A node's process. Its launcher sets the environment."""

import os

from partita.node.host import Host
from partita.node.uplink import Uplink

env = os.environ
uplink = Uplink(env["PARTITA_HUB"], env["PARTITA_SEAT"], env.pop("PARTITA_SECRET"))
ports = int(env.get("PARTITA_GRPC_PORT", 0)), int(env.get("PARTITA_METRICS_PORT", 0))
Host(uplink, env["PARTITA_LISTEN"], *ports).run()
