from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import (
    Algorithm,
    Duration,
    History,
    Model,
    Problem,
    Scenario,
    Settings,
    message_cost,
    when_calm,
)
from partita.kit.text import plural
from partita.problems import files
from partita.problems.three_tier import checks, figures, tiers, workload
from partita.problems.three_tier.calls import calls_of
from partita.v1.three_tier import three_tier_pb2

_SERVICES = three_tier_pb2.DESCRIPTOR.services_by_name
_LIMIT = "4 messages for each try of a call, and 2 more for each further data node that it searches"
_EARLY_SHARE = 0.9
_LONGEST_WAIT = 4
"""In timeouts, between two tries."""


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.05, le=60)] = 0.25
    """How long an interface node waits before it tries another processing node. It is no bound on
    delay."""


def _allowance(history: History) -> tuple[int, str]:
    calls, events, most = calls_of(history).all, history.events, 0
    timeout_s = _EARLY_SHARE * history.scenario.params["timeout"]
    for call in calls:
        tries = 1 + int((events[call.returned_at or -1].time - events[call.at].time) / timeout_s)
        most += tries * (2 + 2 * len(call.servers))
    return most, plural(len(calls), "call")


def _settle_s(scenario: Scenario) -> float:
    tries = len(tiers.tiers_of(scenario.nodes).processing)
    return float(0.5 + _LONGEST_WAIT * tries * scenario.params["timeout"])


THREE_TIER = Problem(
    name="three-tier",
    service=_SERVICES["SearchEngine"],
    reports=(),
    settings=workload.Workload,
    workload=workload.play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="one or two users store a page, and then fetch it or search",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Store", "Fetch", "Search"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.TERMINATION,),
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
    properties=(*checks.PROPERTIES, when_calm(message_cost(_LIMIT, _allowance), _LIMIT)),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=[{}, {}, {"timeout": 1.0}],
    search_nodes=(3, 7),
    search_runs={"calm": 100, "reordered": 400, "stalled": 160, "crashes": 120, "restarts": 1_500},
    telling_nodes=4,
)
