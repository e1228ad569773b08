from dataclasses import replace
from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Formula, Model, Scenario, Settings
from partita.problems import files
from partita.problems.store import STORE, audit, backups, checks, primaries, progress
from partita.problems.store.requests import requests_of
from partita.v1.store import primary_backup_pb2


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.5
    """Longer than any round trip."""
    heartbeat: Annotated[Duration, Field(ge=0.01)] = 0.5
    """The time between two Heartbeats of a node."""


def _settle_s(scenario: Scenario) -> float:
    """Room for every backup to have a generous turn at taking over."""
    silence_s: float = scenario.params["heartbeat"] + scenario.params["timeout"]
    return (2 * len(scenario.nodes) + 4) * silence_s


_LIVENESS = progress.liveness(
    "While any node is up, every request is answered.", lambda history: history.running
)

ALGORITHM = Algorithm(
    name="primary-backup",
    title="Primary-backup replication",
    problem=replace(
        STORE,
        reports=(primary_backup_pb2.Primary,),
        settings=audit.Audited,
        workload=audit.play,
        vary=audit.Audited.with_audit,
        smallest=audit.Audited.smallest,
    ),
    service=primary_backup_pb2.DESCRIPTOR.services_by_name["PrimaryBackup"],
    model=Model(fifo=True, round_trip="timeout", tolerates=frozenset({"crash"})),
    cost="2(N−1) per write, 2 per forwarded call and N(N−1) per heartbeat; reported, not judged",
    properties=(
        checks.LINEARIZABILITY,
        primaries.ONE_PRIMARY,
        backups.REPLICATION,
        _LIVENESS,
    ),
    settle_s=_settle_s,
    black_box=(checks.LINEARIZABILITY, _LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {"timeout": 0.1, "heartbeat": 0.4}, {"timeout": 2.0, "heartbeat": 0.4}),
    search_nodes=(2, 4),
    search_runs={"calm": 40, "reordered": 200, "crashes": 1_400},
    real_runs=12,
    crash_chains=True,
    formula=Formula(
        "2(N−1)",
        "write",
        lambda history: sum(asked.rpc != "Get" for asked in requests_of(history)),
        lambda scenario: dict.fromkeys(("Update", "Ack"), len(scenario.nodes) - 1),
        "acks may be left out",
    ),
    idle_messages=("Heartbeat",),
    restless=True,
    telling_nodes=3,
    figures=primaries.figures,
    measures=primaries.measures,
)
