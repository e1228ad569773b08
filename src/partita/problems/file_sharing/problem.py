"""The problem, and the parameters and times that its algorithms share."""

from math import ceil
from typing import Annotated

from partita.kit import Display, Duration, Field, Model, Parameters, Problem, Scenario
from partita.problems import files
from partita.problems.file_sharing import checks, figures
from partita.problems.file_sharing.flood_checks import round_s
from partita.problems.file_sharing.layouts import last_quarter
from partita.problems.file_sharing.settings import settings_of
from partita.problems.file_sharing.workload import FileSharingWorkload
from partita.v1.file_sharing import file_sharing_pb2

_SPARE_S = 1.0
SMALL_CHUNK = {"chunk": 40}
BASE_MODEL = Model(
    knows="contact",
    fifo=True,
    round_trip="timeout",
    tolerates=frozenset({"crash"}),
    min_nodes=2,
    latecomers=last_quarter,
)
"""What all three algorithms assume. Each adds its topology."""


class Params(Parameters):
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
    """Returns the time for each hop of a search, or each dead holder and chunk of a download."""
    params, settings = scenario.params, settings_of(scenario)
    holders = min(max(settings.copies), len(scenario.nodes))
    trips = max(params.get("ttl", 0), holders + ceil(max(settings.size) / params["chunk"]))
    return float((trips + 1) * params["timeout"] + _SPARE_S)


def flood_settle_s(scenario: Scenario) -> float:
    """Leaves room for a round for each link that a node opens, and each dead node that it tries."""
    settings = settings_of(scenario)
    stopped = settings.leavers if settings.stop_leavers else 0
    planned = sum(1 for each in scenario.faults if each.fault.kind == "crash")
    rounds: int = 3 + scenario.params.get("degree", 0) + min(stopped + planned, len(scenario.nodes))
    return max(longest_call_s(scenario), rounds * round_s(scenario))


def with_workload(workload: type[FileSharingWorkload]) -> Problem:
    """Returns the problem, with an algorithm's own subclass of the workload."""
    return Problem(
        name="file-sharing",
        service=file_sharing_pb2.DESCRIPTOR.services_by_name["FileSharing"],
        workload=workload,
        handout=files.problem(__file__),
        reports=(file_sharing_pb2.Neighbours,),
        waits_in=frozenset({"Publish", "Search", "Download", "Leave"}),
        properties=(checks.availability,),
        display=Display(figures.figures, figures.measures),
    )
