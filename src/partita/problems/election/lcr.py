from partita.kit import Algorithm, Formula, History, Model, Scenario, message_cost
from partita.kit.topology import one_way_ring
from partita.kit.trace import Report, Return, Serve
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION, optional_calls
from partita.v1.election import lcr_pb2


def _settle_s(scenario: Scenario) -> float:
    """Time for three laps and to see that the ring is quiet: with the grace, at a second a hop."""
    size = len(scenario.nodes)
    return max(4.0 + 1.25 * size, 3.75 * size - 20.0)


def _most_by_type(scenario: Scenario) -> dict[str, int]:
    n = len(scenario.nodes)
    return {"Candidate": n * (n + 1) // 2, "Elected": n}


def _elections(history: History) -> int:
    """An Elect that reaches its node after the result may start the ring anew."""
    decided_at = min((position for position, _ in history.all(Report)), default=len(history.events))
    served = {event.call: position for position, event in history.all(Serve)}
    if not history.certain:
        returned = {event.call: position for position, event in history.all(Return)}
        served = {call: returned.get(call, len(history.events)) for call in served}
    return 1 + sum(position > decided_at for position in served.values())


def _allowance(history: History) -> tuple[int, str]:
    most = _elections(history) * sum(_most_by_type(history.scenario).values())
    return most, f"an election on a ring of {len(history.scenario.nodes)}"


ALGORITHM = Algorithm(
    name="lcr",
    title="LCR election on a ring",
    problem=ELECTION,
    service=lcr_pb2.DESCRIPTOR.services_by_name["Lcr"],
    model=Model(one_way_ring, "one-way ring", knows="neighbours", fifo=True, min_nodes=2),
    cost="N(N+1)/2 + N at worst",
    properties=(
        checks.ALWAYS_AGREEMENT,
        checks.termination(_settle_s, {"Candidate", "Elected"}),
        message_cost("N(N+1)/2 + N messages", _allowance),
    ),
    settle_s=_settle_s,
    black_box=(checks.ALWAYS_AGREEMENT, checks.termination(_settle_s, ())),
    optional_calls=optional_calls,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search_nodes=(2, 8),
    formula=Formula(
        "N(N+1)/2 + N",
        "election",
        _elections,
        _most_by_type,
        "the formula is the worst case, in which ids fall along the ring and all start.",
    ),
)
