"""The register of Attiya, Bar-Noy and Dolev, which needs only a majority and no leader."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from partita.kit import (
    Algorithm,
    Client,
    Display,
    Duration,
    Formula,
    History,
    Model,
    Search,
    Stream,
    formula_cost,
    minority,
)
from partita.problems import files
from partita.problems.store import abd_tags
from partita.problems.store.linearizability import linearizability
from partita.problems.store.problem import STORE
from partita.problems.store.progress import majority_liveness
from partita.problems.store.workload import StoreWorkload
from partita.v1.store import abd_pb2

_SERVICES = abd_pb2.DESCRIPTOR.services_by_name
_LINGER_S = 150.0


class RegisterWorkload(StoreWorkload):
    """Clients that try a Put once. A second try would take a new tag, and could take effect too."""

    writes = ("Put",)
    retries_writes = False
    calls_twice = False

    linger: Duration = 0.0
    """If calls are still open at the end, the run goes on for this long."""

    async def run(self, client: Client) -> None:
        await super().run(client)
        lingers = self.linger and not client.of_program
        if lingers and History(client.scenario, client.events).open_calls:
            await client.sleep(self.linger)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws some runs that linger: a node that is cut off must go on waiting for a majority."""
        linger_s = _LINGER_S if choices.chance(0.25) else 0.0
        return cls.draw_with_readers(choices, pause_s).but(linger=linger_s)


_FORMULA = Formula(
    "4(N−1)",
    "call",
    lambda history: len(history.calls()),
    lambda scenario: dict.fromkeys(("Query", "Reply", "Update", "Ack"), len(scenario.nodes) - 1),
    "a read whose replies agree need not write back",
)

ALGORITHM = Algorithm(
    name="abd",
    title="The ABD register",
    problem=replace(STORE, service=_SERVICES["Register"], workload=RegisterWorkload),
    service=_SERVICES["Abd"],
    model=Model(tolerates=frozenset({"crash", "partition"}), max_down=minority),
    cost="4(N−1) per call",
    properties=(
        linearizability,
        abd_tags.majority,
        majority_liveness,
        formula_cost(_FORMULA, only_when_calm=True),
    ),
    settle_s=2.0,
    black_box=(linearizability, majority_liveness),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=_FORMULA,
    display=Display(abd_tags.figures),
    search=Search(
        nodes=(3, 5),
        runs={"calm": 80, "reordered": 1_000, "stalled": 200, "crashes": 120, "partitions": 200},
    ),
)
