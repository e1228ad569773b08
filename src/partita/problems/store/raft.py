"""Raft: a replicated log under an elected leader."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import model_validator

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    KeyProblem,
    Model,
    Parameters,
    Search,
    minority,
)
from partita.problems import files
from partita.problems.store import progress, raft_durability, raft_elections, raft_logs
from partita.problems.store.linearizability import linearizability
from partita.problems.store.problem import STORE
from partita.problems.store.raft_stability import stability
from partita.v1.store import raft_pb2

_SETTLE_TIMEOUTS = 10


class Params(Parameters):
    election_timeout: Annotated[Duration, Field(ge=0.01)] = 0.3
    """A follower that hears no leader stands for election after one to two times this."""
    heartbeat: Annotated[Duration, Field(ge=0.001)] = 0.1
    """The longest that a leader leaves a follower without an `AppendEntries`."""
    max_entries: Annotated[int, Field(ge=1, le=10_000)] = 64
    """How many entries to put in one `AppendEntries`."""

    @model_validator(mode="after")
    def _heartbeat_fits_the_timeout(self) -> Self:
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
        max_down=minority,
        survives_outages=True,
    ),
    cost="2(N−1) per request, per heartbeat and per candidate",
    properties=(
        linearizability,
        raft_elections.one_leader,
        raft_elections.one_vote,
        raft_logs.commitment,
        raft_logs.log_matching,
        raft_durability.up_to_date,
        raft_durability.durability,
        progress.quorum,
        stability,
        progress.majority_liveness,
        raft_logs.replication,
    ),
    settle_s=lambda scenario: _SETTLE_TIMEOUTS * max(0.3, scenario.params["election_timeout"]),
    black_box=(linearizability, progress.majority_liveness),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    display=Display(raft_elections.figures, raft_elections.measures),
    search=Search(
        nodes=(3, 5),
        params=({}, {"max_entries": 1}, {"max_entries": 2}),
        runs={
            "calm": 40,
            "reordered": 160,
            "stalled": 20,
            "lossy": 160,
            "crashes": 80,
            "restarts": 320,
            "partitions": 120,
            "failovers": 480,
        },
        never_idle=True,
    ),
)
