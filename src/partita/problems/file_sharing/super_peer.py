from partita.kit import Algorithm, Formula, Model, Property, Scenario
from partita.problems import files
from partita.problems.file_sharing import (
    checks,
    flood_checks,
    layouts,
    problem,
    super_peer_homes,
    workload,
)
from partita.problems.file_sharing.figures import query_paths
from partita.problems.file_sharing.ledger import inside_the_model, ledger_of, timed_property
from partita.v1.file_sharing import super_peer_pb2


def _settle_s(scenario: Scenario) -> float:
    rounds = 3 + problem.crashes(scenario)
    return max(problem.longest_call_s(scenario), rounds * flood_checks.round_s(scenario))


def _most_queries(scenario: Scenario) -> dict[str, int]:
    layout = layouts.layout_of(scenario)
    supers = [node for node, role in layout.roles.items() if role == "super-peer"]
    return {"Query": 1 + sum(len(layout.peers[node]) for node in supers) - (len(supers) - 1)}


_SMALL = {"chunk": problem.SMALL_CHUNK}

_SERVICE = super_peer_pb2.DESCRIPTOR.services_by_name["SuperPeer"]
_MODEL = Model(
    layouts.two_tiers,
    "ring of super-peers with leaves",
    knows="contact",
    fifo=True,
    round_trip="timeout",
    tolerates=frozenset({"crash"}),
    min_nodes=2,
    latecomers=layouts.last_quarter,
)

ALGORITHM = Algorithm(
    name="super-peer",
    title="Super-peers: file sharing in two tiers",
    problem=problem.FILE_SHARING,
    service=_SERVICE,
    model=_MODEL,
    cost="1 + 2E−(S−1) Queries per flood, for S super-peers",
    properties=(
        Property(
            "leaves-never-relay",
            "Only leaves register. No `Query` goes to a leaf, and no `Hit` comes from one. "
            "Super-peers flood only to their `peers`.",
            super_peer_homes.wrong_tier,
        ),
        *flood_checks.RULES,
        *checks.common(_MODEL, _SERVICE),
        flood_checks.completeness(
            "A search names every other live holder whose super-peer its flood must reach: see "
            "rule 8.",
            super_peer_homes.homes_of,
        ),
        timed_property(
            "registration",
            "A leaf keeps to one home while that is up. In the end it is registered with a live "
            "super-peer, if it can know of one.",
            super_peer_homes.homeless,
            in_loads=False,
        ).needing(inside_the_model),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=problem.FloodParams,
    vary_params=(
        _SMALL | {"ttl": 4},
        _SMALL | {"ttl": 2, "timeout": 0.1, "heartbeat": 1.0},
        _SMALL | {"ttl": 3, "timeout": 2.0, "heartbeat": 8.0},
        {"heartbeat": 3.0},
    ),
    vary_workload=workload.vary_with_params,
    search_nodes=(4, 8),
    search_runs={"calm": 80, "reordered": 170, "crashes": 450},
    telling_nodes=6,
    alike_ids=True,
    restless=True,
    formula=Formula(
        "1 + 2E−(S−1)",
        "flood",
        lambda history: len(ledger_of(history).calls["Search"]),
        _most_queries,
        "A super-peer's own search saves the first hop.",
    ),
    figures=lambda history: [*super_peer_homes.overlay(history), *query_paths(history)],
)
