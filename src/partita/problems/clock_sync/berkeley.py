from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Literal

from partita.kit import (
    Algorithm,
    Client,
    Clock,
    Duration,
    Formula,
    History,
    Model,
    NodeDown,
    Scenario,
    Settings,
    Word,
    message_cost,
)
from partita.kit.text import plural
from partita.kit.topology import Topology, led_by_first
from partita.problems import files
from partita.problems.clock_sync import berkeley_checks, checks
from partita.problems.clock_sync.calls import calls_of
from partita.problems.clock_sync.problem import (
    Rounds,
    Timeout,
    Workload,
    clock_sync,
    read,
    wrong_clocks,
)
from partita.v1.clock_sync import berkeley_pb2


class Params(Settings):
    timeout: Timeout = 0.5
    """Longer than any round trip."""
    tolerance: Duration = 0.7
    """How far a clock may differ from the rest before it counts as an outlier."""
    mode: Annotated[Literal["average", "utc"], Word] = "average"
    """Or `utc`, in which the master has true time and broadcasts it."""


def _first_is_master(ids: Sequence[int]) -> Topology:
    return led_by_first(ids, "master", "member")


def _clocks(scenario: Scenario) -> dict[int, Clock]:
    return wrong_clocks(scenario, scenario.nodes[0] if scenario.params["mode"] == "utc" else None)


async def _workload(client: Client, settings: Workload) -> None:
    rounds, up = Rounds(client, usual=3), await read(client, client.nodes)
    while rounds.go_on(up, to_recover=1):
        with suppress(NodeDown):
            await client.call(client.nodes[0], "Sync")
        await client.sleep(1.01 * client.scenario.params["timeout"])
        up = await read(client, client.nodes)
        if settings.pause:
            await client.sleep(settings.pause)
            up = await read(client, client.nodes)


def _by_type(scenario: Scenario) -> dict[str, int]:
    types = ["Utc"] if scenario.params["mode"] == "utc" else ["Poll", "Answer", "Adjust"]
    return dict.fromkeys(types, len(scenario.nodes) - 1)


def _rounds(history: History) -> int:
    return len(calls_of(history).rounds)


def _allowance(history: History) -> tuple[int, str]:
    rounds = _rounds(history)
    return rounds * sum(_by_type(history.scenario).values()), plural(rounds, "round")


ALGORITHM = Algorithm(
    name="berkeley",
    title="Berkeley clock synchronisation",
    problem=clock_sync(_workload),
    service=berkeley_pb2.DESCRIPTOR.services_by_name["Berkeley"],
    model=Model(
        _first_is_master, "one master", round_trip="timeout", tolerates=frozenset({"crash"})
    ),
    cost="3(N−1) per round; N−1 one way",
    properties=(
        checks.round_trips(),
        berkeley_checks.SKEW,
        berkeley_checks.AVERAGE,
        checks.LIVENESS,
        message_cost("3(N−1) messages a round, or N−1 in mode utc", _allowance),
    ),
    settle_s=checks.settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{}, {}, {"timeout": 2.0}, {"tolerance": 60.0}, {"mode": "utc", "timeout": 0.25}],
    search_nodes=(2, 6),
    search_runs={"calm": 100, "reordered": 200, "crashes": 1_500},
    real_runs=12,
    formula=Formula("3(N−1), or N−1 one way", "round", _rounds, _by_type),
    clocks=_clocks,
)
