"""Primary-backup replication, in which f+1 nodes mask f crashes if delay is bounded."""

from dataclasses import replace
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    Formula,
    Model,
    Parameters,
    Scenario,
    Search,
)
from partita.problems import files
from partita.problems.store import backups, primaries
from partita.problems.store.audit import AuditedWorkload
from partita.problems.store.linearizability import linearizability
from partita.problems.store.problem import STORE
from partita.problems.store.progress import survivor_liveness
from partita.problems.store.requests import requests_of
from partita.v1.store import primary_backup_pb2


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.5
    """Longer than any round trip."""
    heartbeat: Annotated[Duration, Field(ge=0.01)] = 0.5
    """The time between two Heartbeats of a node."""


def _settle_s(scenario: Scenario) -> float:
    """Leaves room for every backup to have a generous turn at taking over."""
    silence_s: float = scenario.params["heartbeat"] + scenario.params["timeout"]
    return (2 * len(scenario.nodes) + 4) * silence_s


ALGORITHM = Algorithm(
    name="primary-backup",
    title="Primary-backup replication",
    problem=replace(STORE, reports=(primary_backup_pb2.Primary,), workload=AuditedWorkload),
    service=primary_backup_pb2.DESCRIPTOR.services_by_name["PrimaryBackup"],
    model=Model(fifo=True, round_trip="timeout", tolerates=frozenset({"crash"})),
    cost="2(N−1) per write, 2 per forwarded call and N(N−1) per heartbeat; reported, not judged",
    properties=(linearizability, primaries.one_primary, backups.replication, survivor_liveness),
    settle_s=_settle_s,
    black_box=(linearizability, survivor_liveness),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=Formula(
        "2(N−1)",
        "write",
        lambda history: sum(1 for request in requests_of(history) if request.rpc != "Get"),
        lambda scenario: dict.fromkeys(("Update", "Ack"), len(scenario.nodes) - 1),
        "acks may be left out",
    ),
    idle_messages=("Heartbeat",),
    display=Display(primaries.figures, primaries.measures),
    search=Search(
        nodes=(2, 4),
        favoured_nodes=3,
        params=({}, {"timeout": 0.1, "heartbeat": 0.4}, {"timeout": 2.0, "heartbeat": 0.4}),
        runs={"calm": 40, "reordered": 200, "crashes": 1_400},
        real_runs=12,
        never_idle=True,
        crash_chains=True,
    ),
)
