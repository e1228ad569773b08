"""Reliable multicast by acknowledgements: the origin resends until every peer has answered."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from partita.kit import Duration, Field, Parameters, Scenario, Varies, Word, formula_cost
from partita.problems.multicast.ack_checks import quiescence, retransmission, unless_timer_ticked
from partita.problems.multicast.cost import per_multicast
from partita.problems.multicast.lossy import LONGEST_TIMER_S, LOSSY_MODEL, LOSSY_MULTICAST
from partita.problems.multicast.problem import SEARCH, multicast_algorithm
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast import ack_multicast_pb2


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.1, le=LONGEST_TIMER_S)] = 0.5
    """How long to wait for an Ack before sending again. It is no bound on delay."""
    retransmit: Annotated[
        Literal["selective", "group", "never"], Word, Varies("selective", "group")
    ] = "selective"
    """`selective` sends again to the peers whose Ack is missing, `group` to all peers, and `never`
    to none."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["retransmit"] == "never":
        yield "one-shot sending"


_FORMULA = per_multicast("2(N−1)", lambda n: {"Data": n - 1, "Ack": n - 1})
_COST = unless_timer_ticked(formula_cost(_FORMULA, only_when_calm=True))

ALGORITHM = multicast_algorithm(
    __file__,
    title="Reliable multicast by acknowledgements",
    problem=LOSSY_MULTICAST,
    proto=ack_multicast_pb2.DESCRIPTOR,
    model=replace(LOSSY_MODEL, breaches=_breaches),
    formula=_FORMULA,
    properties=(integrity, validity, quiescence, retransmission, _COST),
    params=Params,
    search=replace(SEARCH, runs={"calm": 100, "reordered": 300, "stalled": 80, "lossy": 600}),
)
