"""The lab on a three-tier architecture, with a search engine as its example."""

from collections.abc import Iterator
from statistics import fmean
from typing import Annotated

from google.protobuf.message import Message

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    History,
    Model,
    Parameters,
    Problem,
    Scenario,
    Search,
    in_order,
    message_cost,
)
from partita.kit.figures import Edge, Figure, Phase
from partita.kit.holdups import EARLY_SHARE
from partita.kit.text import plural
from partita.problems import files
from partita.problems.three_tier import checks, tiers
from partita.problems.three_tier.operations import operations_of
from partita.problems.three_tier.workload import SearchWorkload
from partita.v1.three_tier import three_tier_pb2
from partita.v1.three_tier.three_tier_pb2 import Request, Select, Update

_SERVICES = three_tier_pb2.DESCRIPTOR.services_by_name
_LIMIT = "4 messages for each try of a call, and 2 more for each further data node that it searches"
_HOPS: dict[type[Message], str] = {Request: "request", Update: "write", Select: "read"}
_LONGEST_WAIT = 4
"""The most timeouts that may pass between two tries."""


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.05, le=60)] = 0.25
    """How long an interface node waits before it tries another processing node. It is no bound on
    delay."""


def _allowance(history: History) -> tuple[int, str]:
    operations, events = operations_of(history).all, history.events
    timeout_s = EARLY_SHARE * history.params["timeout"]
    most = 0
    for each in operations:
        tries = 1 + int((events[each.returned_at or -1].time - events[each.at].time) / timeout_s)
        most += tries * (2 + 2 * len(each.servers))
    return most, plural(len(operations), "call")


def _settle_s(scenario: Scenario) -> float:
    tries = len(tiers.tiers_of(scenario.nodes).processing)
    return float(0.5 + _LONGEST_WAIT * tries * scenario.params["timeout"])


def _figures(history: History) -> Iterator[Figure]:
    if not history.events:
        return
    for role, nodes in tiers.tiers_of(history.nodes)._asdict().items():
        yield from (Phase(0, node, role) for node in nodes)
    for delivered in in_order(*(history.deliveries(kind) for kind in _HOPS)):
        sent = delivered.sent
        if sent.node != sent.to and sent.at < delivered.at:
            hop = _HOPS[type(sent.message)]
            yield Edge(sent.at, delivered.at, sent.node, sent.to, hop, "strong")


def _measures(history: History) -> dict[str, float]:
    times = [1000 * returned.took_s for returned in history.returns()]
    return {"call time (ms)": fmean(times), "longest call (ms)": max(times)} if times else {}


THREE_TIER = Problem(
    name="three-tier",
    service=_SERVICES["SearchEngine"],
    workload=SearchWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Store", "Fetch", "Search"}),
    display=Display(_figures, _measures),
    properties=(checks.termination,),
)

ALGORITHM = Algorithm(
    name="three-tier",
    title="A search engine in three tiers",
    problem=THREE_TIER,
    service=_SERVICES["Tier"],
    model=Model(
        topology=tiers.topology,
        topology_name="links between neighbouring tiers",
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=3,
    ),
    cost="4 per call; 2 + 2D for a search of D data nodes",
    properties=(
        checks.freshness,
        checks.results,
        checks.ranking,
        checks.placement,
        checks.calls_are_answered,
        message_cost(_LIMIT, _allowance, only_when_calm=True),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[{}, {}, {"timeout": 1.0}],
        nodes=(3, 7),
        runs={"calm": 100, "reordered": 400, "stalled": 160, "crashes": 120, "restarts": 1_500},
        favoured_nodes=4,
    ),
)
