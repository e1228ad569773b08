"""Super-peers: a search floods only the upper tier, which indexes its leaves' files."""

from dataclasses import replace

from partita.kit import Algorithm, Display, Formula, Scenario, Search
from partita.problems import files
from partita.problems.file_sharing import checks, flood_checks, layouts, problem, super_peer_homes
from partita.problems.file_sharing.figures import query_paths
from partita.problems.file_sharing.workload import FileSharingWorkload
from partita.v1.file_sharing import super_peer_pb2


def _most_queries(scenario: Scenario) -> dict[str, int]:
    layout = layouts.layout_of(scenario)
    supers = [node for node, role in layout.roles.items() if role == "super-peer"]
    return {"Query": 1 + sum(len(layout.peers[node]) for node in supers) - (len(supers) - 1)}


_SERVICE = super_peer_pb2.DESCRIPTOR.services_by_name["SuperPeer"]
_MODEL = replace(
    problem.BASE_MODEL, topology=layouts.two_tiers, topology_name="ring of super-peers with leaves"
)


class SuperPeerWorkload(FileSharingWorkload):
    model = _MODEL


ALGORITHM = Algorithm(
    name="super-peer",
    title="Super-peers: file sharing in two tiers",
    problem=problem.with_workload(SuperPeerWorkload),
    service=_SERVICE,
    model=_MODEL,
    cost="1 + 2E−(S−1) Queries per flood, for S super-peers",
    properties=(
        super_peer_homes.leaves_never_relay,
        *flood_checks.RULES,
        *checks.common(_MODEL, _SERVICE),
        super_peer_homes.completeness,
        super_peer_homes.registration,
    ),
    settle_s=problem.flood_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=problem.FloodParams,
    formula=Formula(
        "1 + 2E−(S−1)",
        "flood",
        lambda history: len(history.calls("Search")),
        _most_queries,
        "A super-peer's own search saves the first hop.",
    ),
    display=Display(lambda history: [*super_peer_homes.overlay(history), *query_paths(history)]),
    search=Search(
        nodes=(4, 8),
        favoured_nodes=6,
        params=(
            problem.SMALL_CHUNK | {"ttl": 4},
            problem.SMALL_CHUNK | {"ttl": 2, "timeout": 0.1, "heartbeat": 1.0},
            problem.SMALL_CHUNK | {"ttl": 3, "timeout": 2.0, "heartbeat": 8.0},
            {"heartbeat": 3.0},
        ),
        runs={"calm": 80, "reordered": 170, "crashes": 450},
        never_idle=True,
        alike_ids=True,
    ),
)
