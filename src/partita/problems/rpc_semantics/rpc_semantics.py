"""The lab on maybe, at-least-once, at-most-once and exactly-once calls."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    Formula,
    History,
    Model,
    Parameters,
    Problem,
    Scenario,
    Search,
    message_cost,
)
from partita.kit.holdups import EARLY_SHARE
from partita.kit.text import plural
from partita.kit.topology import led_by_first
from partita.problems import files
from partita.problems.rpc_semantics import checks, figures
from partita.problems.rpc_semantics.workload import OrderWorkload
from partita.v1.rpc_semantics import rpc_semantics_pb2

_SERVICES = rpc_semantics_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2 messages per call, and 2 more for each `timeout` that it lasts"


class Params(Parameters):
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
    calls = history.calls("Submit")
    timeout_s = EARLY_SHARE * history.params["timeout"]
    waits = 0
    for call in calls:
        ended_s = history.events[-1].time if call.returned_s is None else call.returned_s
        waits += int((ended_s - call.time) / timeout_s)
    return 2 * (len(calls) + waits), f"{plural(len(calls), 'call')} and {plural(waits, 'timeout')}"


RPC_SEMANTICS = Problem(
    name="rpc-semantics",
    service=_SERVICES["Teller"],
    reports=(rpc_semantics_pb2.Execute, rpc_semantics_pb2.Recall),
    workload=OrderWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Submit"}),
    display=Display(figures.figures, figures.measures),
    properties=(checks.termination,),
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
        checks.exactly_once,
        checks.at_most_once,
        checks.at_least_once,
        checks.maybe,
        checks.results,
        checks.integrity,
        checks.queueing,
        checks.calls_are_answered,
        message_cost(_LIMIT, _allowance, only_when_calm=True),
    ),
    settle_s=lambda scenario: 0.5 + 4 * scenario.params["timeout"],
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[{}, {}, {}, {"work": 0.3}, {"timeout": 0.1}, {"timeout": 1.0, "work": 1.5}],
        nodes=(2, 4),
        runs={
            "calm": 100,
            "reordered": 240,
            "stalled": 60,
            "lossy": 500,
            "crashes": 120,
            "restarts": 1_200,
        },
        alike_ids=True,
    ),
    formula=Formula(
        "2",
        "call",
        lambda history: len(history.calls("Submit")),
        lambda scenario: {"Request": 1, "Reply": 1},
    ),
)
