from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Scenario, Settings, Stream
from partita.kit.trace import left_down
from partita.problems import files
from partita.problems.mutex import checks, token_checks, token_figures
from partita.problems.mutex.problem import MUTEX, Workload
from partita.v1.mutex import token_ring_pb2

_RECOVERY_LAPS = 4
_SETTLE_LAPS = 6


class Params(Settings):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.2
    """Longer than any round trip."""
    hold: Annotated[Duration, Field(ge=0.01)] = 0.1
    """No client stays inside for longer."""
    patience: Annotated[float, Field(ge=0.05, le=1)] = 1.0
    """The share of the longest lap for which a node misses the token before it elects."""


def _lap_s(nodes: Sequence[int], params: Mapping[str, Any]) -> float:
    """At each node: a pause, a client's stay, and a pass."""
    return len(nodes) * float(params["hold"] + 2 * params["timeout"])


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.workload.hold[1] > scenario.params["hold"]:
        yield "holding time"
    if len(scenario.nodes) - left_down(planned.fault for planned in scenario.faults) < 2:
        yield "a ring of one"


def _vary_workload(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """From a rush, in which every client stays as long as it may, to a ring that mostly idles."""
    hold_s, lap_s = params["hold"], _lap_s(nodes, params)
    longest = (hold_s, hold_s)
    hold = choices.pick([(0.0, hold_s), longest, longest, (0.0, round(hold_s / 10, 6))])
    if pause_s > lap_s:
        entries, think_s = choices.pick([(2, 3), (3, 5)]), pause_s
    else:
        entries = choices.pick([(1, 1), (0, 2), (1, 3), (2, 4)])
        think_s = choices.pick([0.0, pause_s, lap_s / 4, lap_s])
    return Workload.model_construct(entries=entries, think=(0.0, round(think_s, 6)), hold=hold)


ALGORITHM = Algorithm(
    name="token-ring",
    title="Mutual exclusion on a token ring",
    problem=MUTEX,
    service=token_ring_pb2.DESCRIPTOR.services_by_name["TokenRing"],
    model=Model(
        topology_name="logical ring on a full mesh",
        fifo=True,
        round_trip="timeout",
        tolerates=frozenset({"crash"}),
        # A message to oneself takes no time, so a lone node's token could spin for ever.
        max_down=lambda nodes: max(nodes - 2, 0),
        breaches=_breaches,
        recovery_s=lambda scenario: _RECOVERY_LAPS * _lap_s(scenario.nodes, scenario.params),
    ),
    cost="N per lap, 2N with acks",
    properties=(
        checks.MUTUAL_EXCLUSION,
        token_checks.SINGLE_TOKEN,
        token_checks.LIVENESS,
        token_checks.TERMINATION,
        token_checks.FAIRNESS,
        token_checks.MESSAGE_COST,
    ),
    settle_s=lambda scenario: _SETTLE_LAPS * _lap_s(scenario.nodes, scenario.params),
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=token_checks.PER_LAP,
    params=Params,
    vary_params=[
        {"timeout": 0.2, "hold": 0.1, "patience": 1.0},
        {"timeout": 0.1, "hold": 0.4, "patience": 1.0},
        {"timeout": 0.1, "hold": 0.3, "patience": 1.0},
        {"timeout": 0.6, "hold": 0.05, "patience": 1.0},
        {"timeout": 0.1, "hold": 0.3, "patience": 0.4},
        {"timeout": 0.1, "hold": 0.3, "patience": 0.1},
        {"timeout": 0.2, "hold": 0.2, "patience": 0.05},
    ],
    vary_workload=_vary_workload,
    restless=True,
    search_runs={"calm": 100, "reordered": 160, "crashes": 800},
    real_runs=9,
    figures=token_figures.figures,
    measures=token_figures.measures,
)
