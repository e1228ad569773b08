"""Napster: peers ask one central index who has a file, and fetch it from each other."""

from collections.abc import Iterator
from dataclasses import replace

from partita.kit import Algorithm, Display, Formula, History, Search
from partita.kit.figures import Edge
from partita.problems import files
from partita.problems.file_sharing import checks, layouts, napster_checks, problem
from partita.problems.file_sharing.calls import calls_of
from partita.problems.file_sharing.figures import end_of, link
from partita.problems.file_sharing.uptimes import uptimes_of
from partita.problems.file_sharing.workload import FileSharingWorkload
from partita.v1.file_sharing import napster_pb2


def _overlay(history: History) -> Iterator[Edge]:
    """Yields each peer's link to the index, and each search on it."""
    uptimes, (index, *peers) = uptimes_of(history), history.nodes
    for node in peers:
        for joined_at in uptimes.boots(node):
            if uptimes.is_up(index, joined_at):
                yield link(history, joined_at, node, index, "to the index")
    for search in calls_of(history).searches:
        if search.node != index and uptimes.is_up(search.node, search.at):
            yield Edge(search.at, end_of(history, search), search.node, index, "query", "strong")


_SERVICE = napster_pb2.DESCRIPTOR.services_by_name["Napster"]
_MODEL = replace(
    problem.BASE_MODEL, topology=layouts.around_an_index, topology_name="peers that know one index"
)


class NapsterWorkload(FileSharingWorkload):
    model = _MODEL


ALGORITHM = Algorithm(
    name="napster",
    title="Napster: file sharing with a central index",
    problem=problem.with_workload(NapsterWorkload),
    service=_SERVICE,
    model=_MODEL,
    cost="2 per search",
    properties=(
        napster_checks.direct_transfer,
        *checks.common(_MODEL, _SERVICE),
        napster_checks.central_index,
        napster_checks.completeness,
        napster_checks.one_lookup_per_search,
    ),
    settle_s=problem.longest_call_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=problem.Params,
    formula=Formula(
        "2",
        "search",
        lambda history: len(history.calls("Search")),
        lambda scenario: {"Lookup": 1, "Listing": 1},
    ),
    display=Display(_overlay),
    search=Search(
        nodes=(3, 6),
        favoured_nodes=4,
        params=(problem.SMALL_CHUNK, {"chunk": 16, "timeout": 0.1}, {"chunk": 25, "timeout": 2.0}),
        runs={"calm": 200, "reordered": 600, "crashes": 800},
    ),
)
