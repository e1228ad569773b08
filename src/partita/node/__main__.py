"""Runs one real node. Whoever starts this process sets its environment variables."""

import gc
import os

gc.disable()  # Imports make no garbage, and looking for it is a tenth of the start-up time.

from partita.node.host import Host  # noqa: E402
from partita.node.uplink import Uplink  # noqa: E402

gc.freeze()
gc.enable()
env = os.environ
uplink = Uplink(env["PARTITA_HUB"], env["PARTITA_SEAT"], env.pop("PARTITA_SECRET"))
ports = int(env.get("PARTITA_GRPC_PORT", 0)), int(env.get("PARTITA_METRICS_PORT", 0))
Host(uplink, env["PARTITA_LISTEN"], *ports).run()
