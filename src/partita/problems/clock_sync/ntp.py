from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from math import ceil, isfinite
from typing import Annotated

from pydantic import Field

from partita.kit import (
    Algorithm,
    Client,
    Duration,
    Formula,
    History,
    Model,
    NodeDown,
    Scenario,
    Settings,
    message_cost,
)
from partita.kit.figures import Phase
from partita.kit.text import plural
from partita.kit.topology import Shape, Topology, led_by_first
from partita.problems import files
from partita.problems.clock_sync import checks, ntp_accuracy, ntp_strata
from partita.problems.clock_sync.calls import calls_of
from partita.problems.clock_sync.problem import (
    Rounds,
    Timeout,
    Workload,
    clock_sync,
    read,
    wrong_clocks,
)
from partita.v1.clock_sync import ntp_pb2

_LOOKS_AT_A_LONG_SLEW = 4
_HURRIED_SHARE = 0.3
"""Of rounds, after which the next begins while nodes still slew."""
_IN_ORDER_SHARE = 0.3
"""Of runs, whose first round takes the nodes in order. On a ring, true time then goes the long way
round, and some nodes must later change to a better server."""


class Params(Settings):
    timeout: Timeout = 0.5
    """Longer than any round trip."""
    turnaround: Duration = 0.0
    """How long a server takes over a Poll."""
    window: Annotated[int, Field(ge=1, le=64)] = 4
    """How many samples a node keeps of each neighbour."""
    slew: Annotated[float, Field(ge=0.0001, le=0.9)] = 0.5
    """How many seconds a correction moves in a second."""


def _first_is_source(ids: Sequence[int]) -> Topology:
    return led_by_first(ids, "source", "server")


async def _workload(client: Client, settings: Workload) -> None:
    """One Sync at a time, so that the trace shows which estimate each Answer came from."""
    scenario, source = client.scenario, client.nodes[0]
    rounds = Rounds(client, usual=scenario.params["window"] + 2)
    turns, up = client.stream("turns"), await read(client, client.nodes)
    following, hurried = {source}, False
    in_order = client.stream("first round").chance(_IN_ORDER_SHARE)
    while rounds.go_on(up, ntp_strata.rounds_to_recover(scenario, up)):
        following, shuffled = {source}, turns.shuffled(client.nodes[1:])
        order, in_order = client.nodes[1:] if in_order else shuffled, False
        for node in order:
            with suppress(NodeDown):
                await client.call(node, "Read")
                if (await client.call(node, "Sync")).server:
                    following.add(node)
                await client.call(node, "Read")
        if not (hurried := turns.chance(_HURRIED_SHARE)):
            await _let_slew(client, following)
        await client.sleep(settings.pause)
        up = await read(client, client.nodes)
    if hurried:
        await _let_slew(client, following)
        await read(client, client.nodes)


async def _let_slew(client: Client, nodes: Collection[int]) -> None:
    """Wait until even the slowest slewing that is allowed has ended."""
    scenario = client.scenario
    times = list(filter(isfinite, (await read(client, sorted(nodes))).values()))
    spread_s = min(max(times, default=0) - min(times, default=0), _widest_s(scenario))
    slewing_s = spread_s / ntp_accuracy.slowest_slew(scenario)
    looks = _LOOKS_AT_A_LONG_SLEW if slewing_s > scenario.params["timeout"] else 0
    for _ in range(looks):
        await client.sleep(slewing_s / looks)
        await read(client, client.nodes)
    await client.sleep(scenario.params["timeout"] + (0 if looks else slewing_s))


def _widest_s(scenario: Scenario) -> float:
    """So that a node with an absurd time cannot make the clients wait for ever."""
    settings: Workload = scenario.workload
    faults = (planned.fault.clock.offset_s for planned in scenario.faults if planned.fault.clock)
    offset_s = max(map(abs, [settings.offset, *settings.offsets.values(), *faults]))
    timeout_s: float = scenario.params["timeout"]
    return 2 * offset_s + timeout_s


def _phases(history: History) -> Iterator[Phase]:
    shown: dict[int, str] = {}
    for sync in calls_of(history).rounds:
        if (result := sync.result) is not None:
            text = f"stratum {result.stratum}, from {result.server}" if result.server else "adrift"
            if shown.get(sync.node) != text:
                shown[sync.node] = text
                yield Phase(sync.at, sync.node, text, strong=bool(result.server))


def _by_type(scenario: Scenario) -> dict[str, int]:
    polls = sum(len(scenario.peers[node]) for node in scenario.nodes[1:])
    return {"Poll": polls, "Answer": polls}


def _rounds(history: History) -> int:
    return ceil(len(calls_of(history).rounds) / (len(history.scenario.nodes) - 1))


def _allowance(history: History) -> tuple[int, str]:
    syncs, peers = calls_of(history).rounds, history.scenario.peers
    return sum(2 * len(peers[sync.node]) for sync in syncs), plural(len(syncs), "Sync")


ALGORITHM = Algorithm(
    name="ntp",
    title="The Network Time Protocol",
    problem=clock_sync(_workload),
    service=ntp_pb2.DESCRIPTOR.services_by_name["Ntp"],
    model=Model(
        _first_is_source,
        "any connected graph",
        knows="neighbours",
        round_trip="timeout",
        tolerates=frozenset({"crash"}),
        min_nodes=2,
        # Rings most often: there a crash leaves only a longer way to the source.
        shapes=(*[Shape("ring")] * 4, Shape("line"), Shape("random"), Shape("grid"), Shape("mesh")),
    ),
    cost="2 per neighbour and Sync",
    properties=(
        ntp_accuracy.MONOTONIC,
        ntp_accuracy.TURNAROUND,
        checks.round_trips(ntp_accuracy.turnaround_s, ntp_strata.is_usable),
        ntp_strata.STRATUM,
        ntp_accuracy.ACCURACY,
        ntp_strata.SYNCHRONISED,
        checks.LIVENESS,
        message_cost("2 messages for each neighbour in a Sync", _allowance),
    ),
    settle_s=checks.settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[
        {},
        {"window": 2, "turnaround": 0.2},
        {"window": 3, "timeout": 2.0, "slew": 0.8},
        {"window": 6, "slew": 0.25},
    ],
    search_nodes=(2, 6),
    telling_nodes=5,  # On fewer, no crash leaves a node farther from the source.
    search_runs={"calm": 80, "reordered": 80, "crashes": 600},
    real_runs=6,
    formula=Formula("2 × the neighbours of all but the source", "round", _rounds, _by_type),
    figures=_phases,
    clocks=lambda scenario: wrong_clocks(scenario, scenario.nodes[0]),
)
