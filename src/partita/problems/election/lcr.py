"""The election of LeLann, Chang and Roberts: only the highest id gets all round a ring."""

from partita.kit import Algorithm, Formula, History, Model, Scenario, Search, message_cost
from partita.kit.topology import one_way_ring
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION
from partita.v1.election import lcr_pb2
from partita.v1.election.election_pb2 import Leader


def _settle_s(scenario: Scenario) -> float:
    """Returns time for three laps and a quiet spell. With the grace, a hop may take a second."""
    size = len(scenario.nodes)
    return max(4.0 + 1.25 * size, 3.75 * size - 20.0)


def _most_by_type(scenario: Scenario) -> dict[str, int]:
    n = len(scenario.nodes)
    return {"Candidate": n * (n + 1) // 2, "Elected": n}


def _elections(history: History) -> int:
    """Counts the elections: an Elect that reaches its node after the result may start another."""
    reports = history.reports(Leader)
    if not reports:
        return 1
    decided_at = reports[0].at
    elections = 1
    for call in history.calls("Elect"):
        if call.served_at is None:
            continue
        # A plain gRPC node may begin on a call at any time until it returns.
        begun_by = call.served_at if history.certain else call.returned_at
        if begun_by is None or begun_by > decided_at:
            elections += 1
    return elections


def _allowance(history: History) -> tuple[int, str]:
    most = _elections(history) * sum(_most_by_type(history.scenario).values())
    return most, f"an election on a ring of {len(history.nodes)}"


ALGORITHM = Algorithm(
    name="lcr",
    title="LCR election on a ring",
    problem=ELECTION,
    service=lcr_pb2.DESCRIPTOR.services_by_name["Lcr"],
    model=Model(one_way_ring, "one-way ring", knows="neighbours", fifo=True, min_nodes=2),
    cost="N(N+1)/2 + N at worst",
    properties=(
        checks.agreement_always,
        checks.termination(_settle_s, {"Candidate", "Elected"}),
        message_cost("N(N+1)/2 + N messages", _allowance),
    ),
    settle_s=_settle_s,
    black_box=(checks.agreement_always, checks.termination(_settle_s)),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search=Search(nodes=(2, 8)),
    formula=Formula(
        "N(N+1)/2 + N",
        "election",
        _elections,
        _most_by_type,
        "the formula is the worst case, in which ids fall along the ring and all start.",
    ),
)
