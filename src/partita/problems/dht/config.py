"""A ring's parameters, and the times that follow from them."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import model_validator

from partita.kit import Duration, Field, KeyProblem, Parameters, Scenario, Word

_DEFAULT_PERIOD_S = 0.25
_PERIOD_S_PER_NODE = 0.002
_REAL_TRIP_S = 0.01
_MOST_JOINS_SIDE_BY_SIDE = 24


class Params(Parameters):
    lookup: Annotated[Literal["fingers", "linear"], Word] = "fingers"
    """With `linear`, nodes keep no fingers, and a lookup goes from successor to successor."""
    bits: Annotated[int, Field(ge=1, le=32)] | None = None
    """The circle has 2^bits places. It is never less than the highest id needs, which is also the
    default."""
    successors: Annotated[int, Field(ge=1, le=32)] = 3
    """The length of the successor list."""
    copies: Annotated[int, Field(ge=1)] = 3
    """How many nodes hold each item, its owner among them. At most `successors`."""
    period: Annotated[Duration, Field(ge=0.001)] | None = None
    """Between two rounds of upkeep. By default 250 ms, or 2 ms for each node if that is more, so
    that a large ring does not spend its whole run on upkeep."""
    timeout: Annotated[Duration, Field(ge=0.001)] = 0.25
    """Longer than any round trip."""

    @model_validator(mode="after")
    def _copies_fit_the_list(self) -> Self:
        if self.copies > self.successors:
            message = f"{self.copies} copies need as many `successors`, not {self.successors}."
            raise KeyProblem(
                message, "copies" if "copies" in self.model_fields_set else "successors"
            )
        return self

    @classmethod
    def derived(cls, scenario: Scenario) -> dict[str, float]:
        config = config_of(scenario)
        return {"bits": config.bits, "period": config.period_s}


@dataclass(frozen=True, slots=True)
class RingConfig:
    """The parameters of one run, with the defaults that depend on its size filled in."""

    bits: int
    linear: bool
    successors: int
    copies: int
    period_s: float
    timeout_s: float
    heal_s: float
    """The time that a ring gets, after the last call or fault, to put everything right."""


def config_of(scenario: Scenario) -> RingConfig:
    params, count = scenario.params, len(scenario.nodes)
    bits = max(params.get("bits") or 0, max(scenario.nodes).bit_length())
    linear, timeout_s = params["lookup"] == "linear", params["timeout"]
    period_s = params.get("period") or max(_DEFAULT_PERIOD_S, round(_PERIOD_S_PER_NODE * count, 3))
    successors, copies = params["successors"], params["copies"]
    joins = min(scenario.workload.joins, count, _MOST_JOINS_SIDE_BY_SIDE)
    trip_s = min(timeout_s, 2 * scenario.longest_delay_s + _REAL_TRIP_S)
    round_s = period_s + timeout_s + (6 + count.bit_length()) * trip_s
    heal_s = (2 * (bits + successors + copies + joins) + 6) * round_s
    if linear:
        heal_s += 4 * count * trip_s
    return RingConfig(bits, linear, successors, copies, period_s, timeout_s, heal_s)


def default_settle_s(scenario: Scenario) -> float:
    """Returns a short time, because the clients stay awake while the ring may still heal."""
    config = config_of(scenario)
    return config.period_s + config.timeout_s
