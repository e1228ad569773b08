"""Gnutella: peers flood a search through an overlay that they keep up themselves."""

from dataclasses import replace
from typing import Annotated

from partita.kit import Algorithm, Display, Field, Formula, Scenario, Search
from partita.kit.topology import Shape, ShapeKind
from partita.problems import files
from partita.problems.file_sharing import checks, flood_checks, gnutella_links, problem
from partita.problems.file_sharing.figures import query_paths
from partita.problems.file_sharing.workload import FileSharingWorkload
from partita.v1.file_sharing import gnutella_pb2


class Params(problem.FloodParams):
    degree: Annotated[int, Field(ge=0, le=100)] = 3
    """A node opens new links while it has fewer live neighbours. With 0, the overlay stays the
    scenario's `topology`."""


def _most_queries(scenario: Scenario) -> dict[str, int]:
    """Returns the Queries of one flood, where E counts the links at boot and all that may open."""
    size, degree = len(scenario.nodes), scenario.params["degree"]
    opened = sum(max(0, degree - len(others)) for others in scenario.peers.values())
    return {"Query": min(scenario.link_count + 2 * opened, size * (size - 1)) - (size - 1)}


_SHAPES: tuple[ShapeKind, ...] = ("tree", "line", "ring", "random", "star", "grid", "mesh")

_SERVICE = gnutella_pb2.DESCRIPTOR.services_by_name["Gnutella"]
_MODEL = replace(
    problem.BASE_MODEL,
    topology_name="overlay that grows from any connected graph",
    shapes=tuple(map(Shape, _SHAPES)),
)


class GnutellaWorkload(FileSharingWorkload):
    model = _MODEL


ALGORITHM = Algorithm(
    name="gnutella",
    title="Gnutella: file sharing by flooding",
    problem=problem.with_workload(GnutellaWorkload),
    service=_SERVICE,
    model=_MODEL,
    cost="2E−(N−1) Queries per flood",
    properties=(
        *flood_checks.RULES,
        *checks.common(_MODEL, _SERVICE),
        gnutella_links.completeness,
        gnutella_links.neighbours,
    ),
    settle_s=problem.flood_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    formula=Formula(
        "2E−(N−1)",
        "flood",
        lambda history: len(history.calls("Search")),
        _most_queries,
        "E counts every link that `degree` may add, and a flood ends where its ttl does.",
    ),
    display=Display(lambda history: [*gnutella_links.overlay(history), *query_paths(history)]),
    search=Search(
        nodes=(3, 8),
        favoured_nodes=5,
        params=(
            problem.SMALL_CHUNK | {"degree": 2, "ttl": 4},
            problem.SMALL_CHUNK | {"degree": 0, "timeout": 0.1, "heartbeat": 1.0},
            problem.SMALL_CHUNK | {"degree": 0, "ttl": 2, "timeout": 0.1, "heartbeat": 0.4},
            problem.SMALL_CHUNK | {"degree": 2, "ttl": 3, "timeout": 2.0, "heartbeat": 8.0},
            {"heartbeat": 3.0},
        ),
        runs={"calm": 50, "reordered": 110, "crashes": 280},
        never_idle=True,
        alike_ids=True,
    ),
)
