"""Waits for workloads whose protocols run on timers."""

from math import inf

from partita.kit import Client, Fault
from partita.kit.holdups import ROUNDING_S

REAL_PAUSE_S = 0.01
"""A search in real time has no longer pause, and cannot afford to see timers run out."""


async def sleep_until(client: Client, time_s: float) -> None:
    """Sleeps until that time, even on a backend that cuts long sleeps short."""
    while (left_s := time_s - client.now()) > ROUNDING_S:
        await client.sleep(left_s)


async def let_timers_run(client: Client, seconds: float) -> None:
    """Waits so long from now and from the last fault, or else to the scenario's duration."""
    if (duration_s := client.scenario.duration_s) is not None:
        await sleep_until(client, duration_s if client.more_to_come else 0)
        return
    last_s = max([client.now(), *(planned.at_s or 0 for planned in client.scenario.faults)])

    def on_fault(fault: Fault) -> None:
        nonlocal last_s
        last_s = max(last_s, client.now() + (fault.lasts_s or 0))

    client.watch(on_fault)
    waited_for_s = -inf
    while waited_for_s < last_s:
        waited_for_s = last_s
        await sleep_until(client, last_s + seconds)
