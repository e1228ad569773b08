from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Formula, Model, Scenario
from partita.kit.topology import Shape, ShapeKind
from partita.problems import files
from partita.problems.file_sharing import (
    checks,
    flood_checks,
    gnutella_links,
    layouts,
    problem,
    workload,
)
from partita.problems.file_sharing.figures import query_paths
from partita.problems.file_sharing.ledger import inside_the_model, ledger_of, timed_property
from partita.v1.file_sharing import gnutella_pb2


class Params(problem.FloodParams):
    degree: Annotated[int, Field(ge=0, le=100)] = 3
    """A node opens new links while it has fewer live neighbours. With 0, the overlay stays the
    scenario's `topology`."""


def _settle_s(scenario: Scenario) -> float:
    rounds = 3 + scenario.params["degree"] + problem.crashes(scenario)
    return max(problem.longest_call_s(scenario), rounds * flood_checks.round_s(scenario))


def _most_queries(scenario: Scenario) -> dict[str, int]:
    """E is the links at boot, and as many as the nodes may open."""
    size, degree = len(scenario.nodes), scenario.params["degree"]
    opened = sum(max(0, degree - len(others)) for others in scenario.peers.values())
    return {"Query": min(scenario.link_count + 2 * opened, size * (size - 1)) - (size - 1)}


_SHAPES: tuple[ShapeKind, ...] = ("tree", "line", "ring", "random", "star", "grid", "mesh")
_SMALL = {"chunk": problem.SMALL_CHUNK}

_SERVICE = gnutella_pb2.DESCRIPTOR.services_by_name["Gnutella"]
_MODEL = Model(
    topology_name="overlay that grows from any connected graph",
    knows="contact",
    fifo=True,
    round_trip="timeout",
    tolerates=frozenset({"crash"}),
    min_nodes=2,
    latecomers=layouts.last_quarter,
    shapes=tuple(map(Shape, _SHAPES)),
)

ALGORITHM = Algorithm(
    name="gnutella",
    title="Gnutella: file sharing by flooding",
    problem=problem.FILE_SHARING,
    service=_SERVICE,
    model=_MODEL,
    cost="2E−(N−1) Queries per flood",
    properties=(
        *flood_checks.RULES,
        *checks.common(_MODEL, _SERVICE),
        flood_checks.completeness(
            "A search names every other live holder that its flood must reach: see rule 8.",
            gnutella_links.links_of,
        ),
        timed_property(
            "neighbours",
            "A node opens links only while it has fewer than `degree`, and in the end has so many "
            "if its neighbours know enough others. Queries keep to links.",
            gnutella_links.wrong_neighbours,
            in_loads=False,
        ).needing(inside_the_model),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=(
        _SMALL | {"degree": 2, "ttl": 4},
        _SMALL | {"degree": 0, "timeout": 0.1, "heartbeat": 1.0},
        _SMALL | {"degree": 0, "ttl": 2, "timeout": 0.1, "heartbeat": 0.4},
        _SMALL | {"degree": 2, "ttl": 3, "timeout": 2.0, "heartbeat": 8.0},
        {"heartbeat": 3.0},
    ),
    vary_workload=workload.vary_with_params,
    search_nodes=(3, 8),
    search_runs={"calm": 50, "reordered": 110, "crashes": 280},
    telling_nodes=5,
    alike_ids=True,
    restless=True,
    formula=Formula(
        "2E−(N−1)",
        "flood",
        lambda history: len(ledger_of(history).calls["Search"]),
        _most_queries,
        "E counts every link that `degree` may add, and a flood ends where its ttl does.",
    ),
    figures=lambda history: [*gnutella_links.overlay(history), *query_paths(history)],
)
