from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from partita.kit import Duration, Scenario, Settings, Word, when_calm
from partita.problems.multicast.ack_checks import QUIESCENCE, RETRANSMISSION, sparing_timers
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.lossy import LONGEST_TIMER_S, LOSSY, LOSSY_MULTICAST
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.v1.multicast import ack_multicast_pb2


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.1, le=LONGEST_TIMER_S)] = 0.5
    """How long to wait for an Ack before sending again. It is no bound on delay."""
    retransmit: Annotated[Literal["selective", "group", "never"], Word] = "selective"
    """`selective` sends again to the peers whose Ack is missing, `group` to all peers, and `never`
    to none."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["retransmit"] == "never":
        yield "one-shot sending"


_COST = per_multicast("2(N−1)", lambda n: {"Data": n - 1, "Ack": n - 1})

ALGORITHM = multicast_algorithm(
    __file__,
    "Reliable multicast by acknowledgements",
    ack_multicast_pb2.DESCRIPTOR,
    replace(LOSSY, breaches=_breaches),
    _COST,
    (
        INTEGRITY,
        VALIDITY,
        QUIESCENCE,
        RETRANSMISSION,
        sparing_timers(when_calm(within(_COST), "2(N−1) messages per multicast")),
    ),
    problem=LOSSY_MULTICAST,
    params=Params,
    vary_params=[{}, {"retransmit": "group"}],
    search_runs={"calm": 100, "reordered": 300, "stalled": 80, "lossy": 600},
)
