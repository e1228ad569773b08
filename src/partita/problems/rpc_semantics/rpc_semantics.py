from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import (
    Algorithm,
    Duration,
    Formula,
    History,
    Model,
    Problem,
    Scenario,
    Settings,
    message_cost,
    when_calm,
)
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.rpc_semantics import bank, checks, figures, workload
from partita.problems.rpc_semantics.calls import calls_of
from partita.v1.rpc_semantics import rpc_semantics_pb2

_SERVICES = rpc_semantics_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2 messages per call, and 2 more for each `timeout` that it lasts"


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.05, le=60)] = 0.25
    """How long a client waits for a Reply before it sends again or gives up. It is no bound on
    delay."""
    work: Annotated[Duration, Field(le=60)] = 0.005
    """How long the bank takes to answer the first Execute of an order."""
    atomic: bool = True
    """If false, the bank files a record only as it answers, and not if the server has crashed."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if not scenario.params["atomic"]:
        yield "an effect and its record in two steps"


def _allowance(history: History) -> tuple[int, str]:
    calls, events = calls_of(history).all, history.events
    timeout_s = checks.EARLY_SHARE * history.scenario.params["timeout"]
    waits = sum(
        int((events[call.returned_at or -1].time - events[call.at].time) / timeout_s)
        for call in calls
    )
    return 2 * (len(calls) + waits), f"{plural(len(calls), 'call')} and {plural(waits, 'timeout')}"


RPC_SEMANTICS = Problem(
    name="rpc-semantics",
    service=_SERVICES["Teller"],
    reports=(rpc_semantics_pb2.Execute, rpc_semantics_pb2.Recall),
    settings=workload.Workload,
    workload=workload.play,
    attendant=bank.attend,
    harness_calls=frozenset({"Executed", "Recalled"}),
    vary=workload.vary,
    burst=workload.burst,
    smallest=workload.smallest,
    smallest_in_words="each client calls once or twice, under each of the semantics",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Submit"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.TERMINATION,),
)

ALGORITHM = Algorithm(
    name="rpc-semantics",
    title="The four semantics of a remote call",
    problem=RPC_SEMANTICS,
    service=_SERVICES["Stub"],
    model=Model(
        topology=partial(led_by_first, first="server", others="client"),
        tolerates=frozenset({"loss", "duplicate", "crash", "restart"}),
        min_nodes=2,
        breaches=_breaches,
    ),
    cost="2 per call",
    properties=(
        *checks.SEMANTICS,
        checks.RESULTS,
        checks.INTEGRITY,
        checks.QUEUEING,
        checks.LIVENESS,
        when_calm(message_cost(_LIMIT, _allowance), _LIMIT),
    ),
    settle_s=lambda scenario: 0.5 + 4 * scenario.params["timeout"],
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{}, {}, {}, {"work": 0.3}, {"timeout": 0.1}, {"timeout": 1.0, "work": 1.5}],
    search_nodes=(2, 4),
    search_runs={
        "calm": 100,
        "reordered": 240,
        "stalled": 60,
        "lossy": 500,
        "crashes": 120,
        "restarts": 1_200,
    },
    formula=Formula(
        "2",
        "call",
        lambda history: len(calls_of(history).all),
        lambda scenario: {"Request": 1, "Reply": 1},
    ),
    alike_ids=True,
)
