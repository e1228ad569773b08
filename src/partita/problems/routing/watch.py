"""The end of a workload whose protocol goes on by itself."""

from math import inf

from partita.kit import Client, Fault
from partita.problems.routing.unicast import sleep_until


async def watch(client: Client, seconds: float) -> None:
    """Lets timers run for so long from now, and after each fault. A duration takes its place."""
    if (duration_s := client.scenario.duration_s) is not None:
        await sleep_until(client, duration_s if client.more_to_come else 0)
        return
    last_s = max([client.now(), *(planned.at_s or 0 for planned in client.scenario.faults)])

    def hear(fault: Fault) -> None:
        nonlocal last_s
        last_s = max(last_s, client.now() + (fault.lasts_s or 0))

    client.watch(hear)
    waited_for_s = -inf
    while waited_for_s < last_s:
        waited_for_s = last_s
        await sleep_until(client, last_s + seconds)
