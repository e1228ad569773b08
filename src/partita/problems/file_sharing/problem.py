"""The problem, and the parameters and times that its algorithms share."""

from math import ceil
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import Duration, Problem, Scenario, Settings
from partita.problems.file_sharing import checks, clients, figures, workload
from partita.v1.file_sharing import file_sharing_pb2

_SPARE_S = 1.0
SMALL_CHUNK = 40


class Params(Settings):
    timeout: Annotated[Duration, Field(gt=0)] = 0.3
    """Longer than any round trip, with the time that a node takes to answer."""
    chunk: Annotated[int, Field(ge=1, le=2**20)] = 65_536
    """The most bytes of a file in one message."""


class FloodParams(Params):
    ttl: Annotated[int, Field(ge=1, le=1_000)] = 7
    """The most hops that a `Query` makes."""
    heartbeat: Annotated[Duration, Field(gt=0)] = 0.5
    """The pause between a node's checks that its neighbours, or its super-peer, are up."""


def longest_call_s(scenario: Scenario) -> float:
    """A search waits for each hop, and a download for each dead holder and each chunk."""
    params, settings = scenario.params, scenario.workload
    holders = min(settings.copies[1], len(scenario.nodes))
    trips = max(params.get("ttl", 0), holders + ceil(settings.size[1] / params["chunk"]))
    return float((trips + 1) * params["timeout"] + _SPARE_S)


def crashes(scenario: Scenario) -> int:
    """The most dead nodes that a node may try before it comes to a live one."""
    stopped = scenario.workload.leavers if scenario.workload.stop_leavers else 0
    planned = sum(each.fault.kind == "crash" for each in scenario.faults)
    return int(min(stopped + planned, len(scenario.nodes)))


FILE_SHARING = Problem(
    name="file-sharing",
    service=file_sharing_pb2.DESCRIPTOR.services_by_name["FileSharing"],
    reports=(file_sharing_pb2.Neighbours,),
    settings=workload.Workload,
    workload=clients.play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="one search for a file that one or two peers share",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Publish", "Search", "Download", "Leave"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(checks.AVAILABILITY,),
    stranded=checks.nothing_found,
)
