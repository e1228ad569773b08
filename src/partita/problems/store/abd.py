from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from partita.kit import (
    Algorithm,
    Client,
    Duration,
    Formula,
    History,
    Model,
    Stream,
    message_cost,
    when_calm,
)
from partita.kit.text import plural
from partita.kit.trace import Invoke
from partita.problems import files
from partita.problems.store import STORE, abd_tags, checks, progress, workload
from partita.problems.store.settings import Workload
from partita.v1.store import abd_pb2

_SERVICES = abd_pb2.DESCRIPTOR.services_by_name
_LINGER_S = 150.0


class Registers(Workload):
    """A second try of a Put would take a new tag, and so could take effect twice."""

    writes = ("Put",)
    retries_writes = False
    calls_twice = False

    linger: Duration = 0.0
    """If calls are still open at the end, the run goes on for this long."""

    @classmethod
    def lingering(cls, choices: Stream, nodes: Sequence[int], pause_s: float) -> Self:
        """A node that is cut off must not tire of waiting for its majority."""
        linger_s = _LINGER_S * choices.chance(0.25)
        return cls.with_readers(choices, nodes, pause_s).model_copy(update={"linger": linger_s})


async def _play(client: Client, settings: Registers) -> None:
    await workload.play(client, settings)
    if (
        settings.linger
        and not client.of_program
        and History(client.scenario, client.events).open_calls
    ):
        await client.sleep(settings.linger)


_COST = Formula(
    "4(N−1)",
    "call",
    lambda history: len(history.all(Invoke)),
    lambda scenario: dict.fromkeys(("Query", "Reply", "Update", "Ack"), len(scenario.nodes) - 1),
    "a read whose replies agree need not write back",
)
_LIMIT = f"{_COST.text} messages per call"


def _allowance(history: History) -> tuple[int, str]:
    calls, scenario = _COST.units(history), history.scenario
    purpose = f"{plural(calls, 'call')} on {plural(len(scenario.nodes), 'node')}"
    return int(calls * _COST.total(scenario)), purpose


ALGORITHM = Algorithm(
    name="abd",
    title="The ABD register",
    problem=replace(
        STORE,
        service=_SERVICES["Register"],
        settings=Registers,
        workload=_play,
        vary=Registers.lingering,
        smallest=Registers.smallest,
    ),
    service=_SERVICES["Abd"],
    model=Model(
        tolerates=frozenset({"crash", "partition"}), max_down=lambda nodes: (nodes - 1) // 2
    ),
    cost="4(N−1) per call",
    properties=(
        checks.LINEARIZABILITY,
        abd_tags.MAJORITY,
        progress.MAJORITY_LIVENESS,
        when_calm(message_cost(_LIMIT, _allowance), _LIMIT),
    ),
    settle_s=lambda scenario: 2.0,
    black_box=(checks.LINEARIZABILITY, progress.MAJORITY_LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search_nodes=(3, 5),
    search_runs={"calm": 80, "reordered": 1_000, "stalled": 200, "crashes": 120, "partitions": 200},
    formula=_COST,
    figures=abd_tags.figures,
)
