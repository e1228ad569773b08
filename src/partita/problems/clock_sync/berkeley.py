"""Berkeley clock synchronisation: a master polls all clocks, and moves them to their average."""

from functools import partial
from typing import Annotated, Literal

from partita.kit import (
    Algorithm,
    Client,
    Clock,
    Duration,
    Formula,
    History,
    Model,
    Parameters,
    Scenario,
    Search,
    Word,
    message_cost,
)
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.clock_sync import berkeley_checks, checks
from partita.problems.clock_sync.problem import Timeout, clock_sync
from partita.problems.clock_sync.sync_log import sync_log
from partita.problems.clock_sync.workload import ClockWorkload, Rounds, boot_clocks, read_clocks
from partita.v1.clock_sync import berkeley_pb2


class Params(Parameters):
    timeout: Timeout = 0.5
    """Longer than any round trip."""
    tolerance: Duration = 0.7
    """How far a clock may differ from the rest before it counts as an outlier."""
    mode: Annotated[Literal["average", "utc"], Word] = "average"
    """Or `utc`, in which the master has true time and broadcasts it."""


class BerkeleyWorkload(ClockWorkload):
    """In each round the master gets Sync, and all nodes are read once it has taken effect."""

    async def run(self, client: Client) -> None:
        rounds = Rounds(client, default=3)
        up = await read_clocks(client, client.nodes)
        while rounds.begin_next(up, to_recover=1):
            await client.call_if_up(client.nodes[0], "Sync")
            await client.sleep(1.01 * client.scenario.params["timeout"])
            up = await read_clocks(client, client.nodes)
            if self.pause:
                await client.sleep(self.pause)
                up = await read_clocks(client, client.nodes)


def _clocks(scenario: Scenario) -> dict[int, Clock]:
    return boot_clocks(scenario, berkeley_checks.source_of_utc(scenario))


def _by_type(scenario: Scenario) -> dict[str, int]:
    types = ["Utc"] if scenario.params["mode"] == "utc" else ["Poll", "Answer", "Adjust"]
    return dict.fromkeys(types, len(scenario.nodes) - 1)


def _count_rounds(history: History) -> int:
    return len(sync_log(history).syncs)


def _allowance(history: History) -> tuple[int, str]:
    rounds = _count_rounds(history)
    return rounds * sum(_by_type(history.scenario).values()), plural(rounds, "round")


ALGORITHM = Algorithm(
    name="berkeley",
    title="Berkeley clock synchronisation",
    problem=clock_sync(BerkeleyWorkload),
    service=berkeley_pb2.DESCRIPTOR.services_by_name["Berkeley"],
    model=Model(
        topology=partial(led_by_first, first="master", others="member"),
        topology_name="one master",
        round_trip="timeout",
        tolerates=frozenset({"crash"}),
        clocks=_clocks,
    ),
    cost="3(N−1) per round; N−1 one way",
    formula=Formula("3(N−1), or N−1 one way", "round", _count_rounds, _by_type),
    properties=(
        checks.round_trips(),
        berkeley_checks.skew,
        berkeley_checks.average,
        checks.LIVENESS,
        message_cost("3(N−1) messages a round, or N−1 in mode utc", _allowance),
    ),
    settle_s=checks.settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        nodes=(2, 6),
        params=[{}, {}, {"timeout": 2.0}, {"tolerance": 60.0}, {"mode": "utc", "timeout": 0.25}],
        runs={"calm": 100, "reordered": 200, "crashes": 1_500},
        real_runs=12,
    ),
)
