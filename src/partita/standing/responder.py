"""The process that answers a standing cluster's reports, for a problem that needs that.

It carries the cluster's claim, so it goes with the cluster. It also ends when the hub does.
"""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import suppress

from partita.cluster import commands, lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.claim import Claim
from partita.cluster.session import Session
from partita.engine.client import Client
from partita.engine.scenario_file import parse_scenario, scenario_data
from partita.model.choices import Choices, Schedule
from partita.model.errors import MachineError
from partita.model.scenario import Scenario
from partita.problems import find

_POLL_S = 1.0


async def launch(name: str, scenario: Scenario) -> None:
    """Starts the process, and returns once it hears the cluster's events."""
    if not (claim := Claim.of_folder(name)):
        raise MachineError("the cluster was removed while it was starting.")
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | claim.environment,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    with suppress(OSError), process.stdin:
        process.stdin.write(json.dumps(scenario_data(scenario)).encode())
    with process.stdout:
        if not await asyncio.to_thread(process.stdout.readline):
            raise MachineError("the process that answers the nodes' reports did not start.")


async def _respond(name: str, scenario: Scenario) -> None:
    algorithm, machines = find(scenario.algorithm), lifecycle.find(name)
    assert machines and algorithm.problem.workload.defines("listen")
    async with Session(machines) as session:
        cluster = RealCluster(session, scenario.nodes)
        client = Client(cluster, algorithm.contract, scenario, Choices(Schedule(scenario.seed)))
        algorithm.problem.workload.listen(client)
        await cluster.follow(client.hear)
        print(flush=True)
        while True:
            await asyncio.sleep(_POLL_S)
            await session.ask(commands.Subscribe())  # It raises once the hub has gone.
            cluster.events.clear()


if __name__ == "__main__":
    asyncio.run(_respond(sys.argv[1], parse_scenario(json.load(sys.stdin), find)))
