from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from partita.kit import Algorithm, Duration, KeyProblem, Model, Settings
from partita.problems import files
from partita.problems.store import (
    STORE,
    checks,
    progress,
    raft_elections,
    raft_figures,
    raft_logs,
    raft_promises,
    raft_stability,
)
from partita.v1.store import raft_pb2

_SETTLE_TIMEOUTS = 10


class Params(Settings):
    election_timeout: Annotated[Duration, Field(ge=0.01)] = 0.3
    """A follower that hears no leader stands for election after one to two times this."""
    heartbeat: Annotated[Duration, Field(ge=0.001)] = 0.1
    """The longest that a leader leaves a follower without an `AppendEntries`."""
    max_entries: Annotated[int, Field(ge=1, le=10_000)] = 64
    """How many entries to put in one `AppendEntries`."""

    @model_validator(mode="after")
    def _beats_in_time(self) -> Self:
        if 2 * self.heartbeat > self.election_timeout:
            raise KeyProblem("this must be at most half of election_timeout.", "heartbeat")
        return self


ALGORITHM = Algorithm(
    name="raft",
    title="Raft",
    problem=replace(STORE, reports=(raft_pb2.Leader, raft_pb2.Applied)),
    service=raft_pb2.DESCRIPTOR.services_by_name["Raft"],
    model=Model(
        tolerates=frozenset({"crash", "restart", "loss", "duplicate", "partition"}),
        max_down=lambda nodes: (nodes - 1) // 2,
        survives_outages=True,
    ),
    cost="2(N−1) per request, per heartbeat and per candidate",
    properties=(
        checks.LINEARIZABILITY,
        raft_elections.ONE_LEADER,
        raft_elections.ONE_VOTE,
        raft_logs.COMMITMENT,
        raft_logs.LOG_MATCHING,
        raft_promises.UP_TO_DATE,
        raft_promises.DURABILITY,
        progress.QUORUM,
        raft_stability.STABILITY,
        progress.MAJORITY_LIVENESS,
        raft_logs.REPLICATION,
    ),
    settle_s=lambda scenario: _SETTLE_TIMEOUTS * max(0.3, scenario.params["election_timeout"]),
    black_box=(checks.LINEARIZABILITY, progress.MAJORITY_LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {"max_entries": 1}, {"max_entries": 2}),
    search_nodes=(3, 5),
    search_runs={
        "calm": 40,
        "reordered": 160,
        "stalled": 20,
        "lossy": 160,
        "crashes": 80,
        "restarts": 320,
        "partitions": 120,
        "failovers": 480,
    },
    restless=True,
    figures=raft_figures.figures,
    measures=raft_figures.measures,
)
