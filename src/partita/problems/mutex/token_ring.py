"""A lock that is a token going round a ring. An election replaces a token that is lost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Self

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    History,
    Model,
    Parameters,
    Scenario,
    Search,
    Stream,
    in_order,
)
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import left_down
from partita.problems import files
from partita.problems.mutex import checks, token_checks
from partita.problems.mutex.problem import MUTEX, LockWorkload, phases
from partita.problems.mutex.tokens import Move, moves, starter_of
from partita.v1.mutex import token_ring_pb2

_RECOVERY_LAPS = 4
_SETTLE_LAPS = 6
_CHART = "Where the token is (node id)"


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.2
    """Longer than any round trip."""
    hold: Annotated[Duration, Field(ge=0.01)] = 0.1
    """No client stays inside for longer."""
    patience: Annotated[float, Field(ge=0.05, le=1)] = 1.0
    """The share of the longest lap for which a node misses the token before it elects."""


def _lap_s(nodes: Sequence[int], params: Mapping[str, Any]) -> float:
    """Returns the longest time that the token may need to go round."""
    return len(nodes) * token_checks.longest_visit_s(params)


def _breaches(scenario: Scenario) -> Iterator[str]:
    _, longest_hold_s = scenario.workload.hold
    if longest_hold_s > scenario.params["hold"]:
        yield "holding time"
    if len(scenario.nodes) - left_down(planned.fault for planned in scenario.faults) < 2:
        yield "a ring of one"


class TokenRingWorkload(LockWorkload):
    """The clients of a lock, which in a search never stay for longer than the ring allows."""

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws anything from a rush, in which clients stay as long as they may, to idling."""
        hold_s, lap_s = params["hold"], _lap_s(nodes, params)
        longest = (hold_s, hold_s)
        hold = choices.pick([(0.0, hold_s), longest, longest, (0.0, round(hold_s / 10, 6))])
        if pause_s > lap_s:
            entries = choices.pick([(2, 3), (3, 5)])
            think_s = pause_s
        else:
            entries = choices.pick([(1, 1), (0, 2), (1, 3), (2, 4)])
            think_s = choices.pick([0.0, pause_s, lap_s / 4, lap_s])
        return cls.model_construct(entries=entries, think=(0.0, round(think_s, 6)), hold=hold)


def figures(history: History) -> Iterator[Figure]:
    """Yields each node's phases, a chart of the token's way, and where one is lost or made."""
    yield from _phases(history)
    for move in moves(history):
        if move.state == "held":
            time_s = history.events[move.at].time
            yield Reading(_CHART, f"token {move.token}", time_s, move.node)
        if move.origin and move.token > 1:
            yield Caption(move.at, "new token")
        elif move.state == "lost" and move.node not in history.running:
            yield Caption(move.at, "token lost")


def _phases(history: History) -> Iterator[Phase]:
    """Yields the lock's own phases, and shows the token where a node has it and is not inside."""
    locks: dict[int, Phase] = {}
    holders: dict[int, int] = {}
    changes: list[Phase | Move] = in_order(phases(history), moves(history))
    for change in changes:
        at, node = change.at, change.node
        if isinstance(change, Phase):
            locks[node] = change
        elif change.state == "held":
            holders[change.token] = node
        else:
            holders.pop(change.token, None)
            if not change.sender:
                continue
            node = change.sender
        lock = locks.get(node, Phase(at, node))
        if node in holders.values() and not lock.strong:
            yield Phase(at, node, "has the token")
        else:
            yield Phase(at, node, lock.text, lock.strong)


def measures(history: History) -> dict[str, float]:
    """Returns the longest wait for the lock, and how many elections and tokens there were."""
    waits_s = (wait_s for entry, wait_s in history.latencies if entry.rpc == "Acquire")
    started = {
        (send.node, send.data) for _, send in history.peer_sends if starter_of(send) == send.node
    }
    return {
        "longest wait (ms)": 1000 * max(waits_s, default=0),
        "elections": len(started),
        "tokens": max((move.token for move in moves(history)), default=0),
    }


ALGORITHM = Algorithm(
    name="token-ring",
    title="Mutual exclusion on a token ring",
    problem=replace(MUTEX, workload=TokenRingWorkload),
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
        token_checks.single_token,
        token_checks.LIVENESS,
        token_checks.termination,
        token_checks.fairness,
        token_checks.cost_per_lap,
    ),
    settle_s=lambda scenario: _SETTLE_LAPS * _lap_s(scenario.nodes, scenario.params),
    black_box=(checks.MUTUAL_EXCLUSION, checks.LIVENESS),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    formula=token_checks.PER_LAP,
    params=Params,
    display=Display(figures=figures, measures=measures),
    search=Search(
        params=[
            {"timeout": 0.2, "hold": 0.1, "patience": 1.0},
            {"timeout": 0.1, "hold": 0.4, "patience": 1.0},
            {"timeout": 0.1, "hold": 0.3, "patience": 1.0},
            {"timeout": 0.6, "hold": 0.05, "patience": 1.0},
            {"timeout": 0.1, "hold": 0.3, "patience": 0.4},
            {"timeout": 0.1, "hold": 0.3, "patience": 0.1},
            {"timeout": 0.2, "hold": 0.2, "patience": 0.05},
        ],
        runs={"calm": 100, "reordered": 160, "crashes": 800},
        real_runs=9,
        never_idle=True,
    ),
)
