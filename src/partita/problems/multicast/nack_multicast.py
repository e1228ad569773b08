from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field, field_validator

from partita.kit import Duration, Scenario, Settings
from partita.problems.multicast.cost import per_multicast
from partita.problems.multicast.lossy import LONGEST_TIMER_S, LOSSY, LOSSY_MULTICAST
from partita.problems.multicast.nack_checks import COST, QUIESCENCE
from partita.problems.multicast.order import FIFO_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.v1.multicast import nack_multicast_pb2


class Params(Settings):
    heartbeat: Annotated[Duration, Field(le=LONGEST_TIMER_S)] = 1.0
    """The time between two of a sender's Heartbeats. With 0 it sends none."""

    @field_validator("heartbeat")
    @classmethod
    def _not_a_storm(cls, heartbeat_s: float) -> float:
        if 0 < heartbeat_s < 0.1:
            raise ValueError("write at least 100ms, or 0 for no heartbeat.")
        return heartbeat_s


def _breaches(scenario: Scenario) -> Iterator[str]:
    if not scenario.params["heartbeat"]:
        yield "no heartbeat"


ALGORITHM = multicast_algorithm(
    __file__,
    "Reliable multicast by negative acknowledgements",
    nack_multicast_pb2.DESCRIPTOR,
    replace(LOSSY, breaches=_breaches),
    per_multicast("N−1", lambda n: {"Data": n - 1, "Nack": 0}),
    (INTEGRITY, FIFO_ORDER, VALIDITY, QUIESCENCE, COST),
    problem=LOSSY_MULTICAST,
    cost="N−1 per multicast, plus heartbeats",
    params=Params,
    search_runs={"calm": 60, "reordered": 200, "stalled": 120, "lossy": 400},
)
