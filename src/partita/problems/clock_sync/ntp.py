"""The Network Time Protocol: true time spreads from a source, down a tree of servers."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from math import ceil, isfinite
from typing import Annotated

from partita.kit import (
    Algorithm,
    Client,
    Display,
    Duration,
    Field,
    Formula,
    History,
    Model,
    NodeDown,
    Parameters,
    Scenario,
    Search,
    message_cost,
)
from partita.kit.figures import Phase
from partita.kit.text import plural
from partita.kit.topology import Shape, led_by_first
from partita.problems import files
from partita.problems.clock_sync import checks
from partita.problems.clock_sync.ntp_accuracy import accuracy, slowest_slew
from partita.problems.clock_sync.ntp_steps import is_usable, stated_turnaround_s
from partita.problems.clock_sync.ntp_strata import rounds_to_recover, stratum_rule, synchronised
from partita.problems.clock_sync.ntp_timing import monotonic, turnaround
from partita.problems.clock_sync.problem import Timeout, clock_sync
from partita.problems.clock_sync.sync_log import sync_log
from partita.problems.clock_sync.workload import ClockWorkload, Rounds, boot_clocks, read_clocks
from partita.v1.clock_sync import ntp_pb2

_READS_DURING_LONG_SLEW = 4
_HURRIED_SHARE = 0.3
"""The share of rounds after which the next begins while nodes still slew."""
_IN_ORDER_SHARE = 0.3
"""The share of runs whose first round takes the nodes in order. On a ring, true time then goes the
long way round, and some nodes must later change to a better server."""


class Params(Parameters):
    timeout: Timeout = 0.5
    """Longer than any round trip."""
    turnaround: Duration = 0.0
    """How long a server takes over a Poll."""
    window: Annotated[int, Field(ge=1, le=64)] = 4
    """How many samples a node keeps of each neighbour."""
    slew: Annotated[float, Field(ge=0.0001, le=0.9)] = 0.5
    """How many seconds a correction moves in a second."""


class NtpWorkload(ClockWorkload):
    """In each round every node but the source gets Sync.

    They get it one at a time, so that the trace shows which estimate each Answer came from.
    """

    async def run(self, client: Client) -> None:
        source, *servers = client.nodes
        rounds = Rounds(client, default=client.scenario.params["window"] + 2)
        choices = client.stream("turns")
        up = await read_clocks(client, client.nodes)
        following, hurried = {source}, False
        in_order = client.stream("first round").chance(_IN_ORDER_SHARE)
        while rounds.begin_next(up, rounds_to_recover(client.scenario, up)):
            shuffled = choices.shuffled(servers)
            following = {source}
            for node in servers if in_order else shuffled:
                with suppress(NodeDown):
                    await client.call(node, "Read")
                    if (await client.call(node, "Sync")).server:
                        following.add(node)
                    await client.call(node, "Read")
            in_order = False
            if not (hurried := choices.chance(_HURRIED_SHARE)):
                await self._wait_for_slewing(client, following)
            await client.sleep(self.pause)
            up = await read_clocks(client, client.nodes)
        if hurried:
            await self._wait_for_slewing(client, following)
            await read_clocks(client, client.nodes)

    async def _wait_for_slewing(self, client: Client, nodes: Collection[int]) -> None:
        """Waits until even the slowest slewing that is allowed has ended at these nodes."""
        scenario, timeout_s = client.scenario, client.scenario.params["timeout"]
        times = list(filter(isfinite, (await read_clocks(client, sorted(nodes))).values()))
        spread_s = max(times, default=0) - min(times, default=0)
        # The limit keeps a node with an absurd time from making the clients wait for ever.
        spread_s = min(spread_s, 2 * self._largest_offset_s(scenario) + timeout_s)
        slewing_s = spread_s / slowest_slew(scenario)
        if slewing_s <= timeout_s:
            await client.sleep(timeout_s + slewing_s)
            return
        for _ in range(_READS_DURING_LONG_SLEW):
            await client.sleep(slewing_s / _READS_DURING_LONG_SLEW)
            await read_clocks(client, client.nodes)
        await client.sleep(timeout_s)

    def _largest_offset_s(self, scenario: Scenario) -> float:
        by_faults = (each.fault.clock.offset_s for each in scenario.faults if each.fault.clock)
        return max(abs(each) for each in (self.offset, *self.offsets.values(), *by_faults))


def _phases(history: History) -> Iterator[Phase]:
    shown: dict[int, str] = {}
    for sync in sync_log(history).syncs:
        if (result := sync.result) is not None:
            text = f"stratum {result.stratum}, from {result.server}" if result.server else "adrift"
            if shown.get(sync.node) != text:
                shown[sync.node] = text
                yield Phase(sync.ended_at, sync.node, text, strong=bool(result.server))


def _by_type(scenario: Scenario) -> dict[str, int]:
    polls = sum(len(scenario.peers[node]) for node in scenario.nodes[1:])
    return {"Poll": polls, "Answer": polls}


def _count_rounds(history: History) -> int:
    return ceil(len(sync_log(history).syncs) / (len(history.nodes) - 1))


def _allowance(history: History) -> tuple[int, str]:
    syncs, peers = sync_log(history).syncs, history.scenario.peers
    return sum(2 * len(peers[sync.node]) for sync in syncs), plural(len(syncs), "Sync")


ALGORITHM = Algorithm(
    name="ntp",
    title="The Network Time Protocol",
    problem=clock_sync(NtpWorkload),
    service=ntp_pb2.DESCRIPTOR.services_by_name["Ntp"],
    model=Model(
        topology=partial(led_by_first, first="source", others="server"),
        topology_name="any connected graph",
        knows="neighbours",
        round_trip="timeout",
        tolerates=frozenset({"crash"}),
        min_nodes=2,
        # Rings most often: there a crash leaves only a longer way to the source.
        shapes=(*[Shape("ring")] * 4, Shape("line"), Shape("random"), Shape("grid"), Shape("mesh")),
        clocks=lambda scenario: boot_clocks(scenario, source=scenario.nodes[0]),
    ),
    cost="2 per neighbour and Sync",
    formula=Formula("2 × the neighbours of all but the source", "round", _count_rounds, _by_type),
    properties=(
        monotonic,
        turnaround,
        checks.round_trips(stated_turnaround_s, is_usable),
        stratum_rule,
        accuracy,
        synchronised,
        checks.LIVENESS,
        message_cost("2 messages for each neighbour in a Sync", _allowance),
    ),
    settle_s=checks.settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    display=Display(figures=_phases),
    search=Search(
        nodes=(2, 6),
        favoured_nodes=5,  # On fewer, no crash leaves a node farther from the source.
        params=[
            {},
            {"window": 2, "turnaround": 0.2},
            {"window": 3, "timeout": 2.0, "slew": 0.8},
            {"window": 6, "slew": 0.25},
        ],
        runs={"calm": 80, "reordered": 80, "crashes": 600},
        real_runs=6,
    ),
)
