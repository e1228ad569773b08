"""Reliable multicast by negative acknowledgements: a node that sees a gap asks the origin."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field, field_validator

from partita.kit import (
    CheckResult,
    Duration,
    Finding,
    History,
    NotJudged,
    Parameters,
    Scenario,
    Sent,
    kept_if,
    liveness,
    when_calm,
)
from partita.kit.text import plural, tally
from partita.problems.multicast import lossy
from partita.problems.multicast.order import fifo_order
from partita.problems.multicast.problem import (
    SEARCH,
    count_multicasts,
    describe_run,
    multicast_algorithm,
    per_multicast,
)
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast.nack_multicast_pb2 import DESCRIPTOR, Data, Heartbeat, Nack


class Params(Parameters):
    heartbeat: Annotated[Duration, Field(le=lossy.LONGEST_TIMER_S)] = 1.0
    """The time between two of a sender's Heartbeats. With 0 it sends none."""

    @field_validator("heartbeat")
    @classmethod
    def _not_a_storm(cls, heartbeat_s: float) -> float:
        if 0 < heartbeat_s < 0.1:
            raise ValueError("write at least 100ms, or 0 for no heartbeat.")
        return heartbeat_s


class _DataId(NamedTuple):
    origin: int
    receiver: int
    number: int


def _first_arrivals(history: History) -> dict[_DataId, int]:
    """Returns the position at which each Data first reached each receiver."""
    return {
        _DataId(each.sender, each.node, each.message.number): each.at
        for each in reversed(lossy.deliveries_from_peers(history, Data))
    }


@liveness("quiescence")
def quiescence(history: History) -> CheckResult:
    """A node stops asking once it has what it asked for."""
    if not (nacks := history.sends_to_peers(Nack)):
        return NotJudged("no Nack was sent")
    arrived_at = _first_arrivals(history)
    needless: defaultdict[_DataId, list[Sent[Nack]]] = defaultdict(list)
    for nack in nacks:
        wanted = [_DataId(nack.to, nack.node, number) for number in nack.message.numbers]
        if wanted and all(arrived_at.get(data, nack.at) < nack.at for data in wanted):
            needless[wanted[0]].append(nack)
    for data, repeats in needless.items():
        if lossy.sustained_until(repeats) and lossy.is_near_end(history, repeats[-1]):
            return Finding(
                f"node {data.receiver} was still asking node {data.origin} for its message "
                f"{data.number} when the run ended, long after that had reached it",
                (arrived_at[data], repeats[-1].at),
            )
    return None


@liveness("message-cost")
def _cost(history: History) -> CheckResult:
    """A run sends at most N−1 messages per multicast, besides heartbeats."""
    sends = [(at, send) for at, send in history.peer_sends if send.type != "Heartbeat"]
    multicasts = count_multicasts(history)
    most = multicasts * (len(history.nodes) - 1)
    if len(sends) <= most:
        return kept_if(multicasts, "nothing was multicast")
    if _heartbeat_passed_data(history):
        return NotJudged("a Heartbeat passed its Data, and so showed a gap")
    first_extra_at, _ = sends[most]
    return Finding(
        f"{plural(len(sends), 'message')} besides heartbeats for {describe_run(history)}, but the "
        f"limit is {most:,}, at N−1 per multicast when nothing is lost ({tally(sends)})",
        (first_extra_at,),
    )


def _heartbeat_passed_data(history: History) -> bool:
    """Returns True if a Heartbeat overtook a Data, as one that waits at its sender can be."""
    arrived_at = _first_arrivals(history)
    return any(
        arrived_at.get(_DataId(beat.sender, beat.node, beat.message.last), beat.at) > beat.at
        for beat in lossy.deliveries_from_peers(history, Heartbeat)
    )


def _breaches(scenario: Scenario) -> Iterator[str]:
    if not scenario.params["heartbeat"]:
        yield "no heartbeat"


ALGORITHM = multicast_algorithm(
    __file__,
    title="Reliable multicast by negative acknowledgements",
    problem=lossy.LOSSY_MULTICAST,
    proto=DESCRIPTOR,
    model=replace(lossy.LOSSY_MODEL, breaches=_breaches),
    formula=per_multicast("N−1", lambda n: {"Data": n - 1, "Nack": 0}),
    cost="N−1 per multicast, plus heartbeats",
    properties=(
        integrity,
        fifo_order,
        validity,
        quiescence,
        when_calm(_cost, "N−1 messages per multicast, besides heartbeats"),
    ),
    params=Params,
    search=replace(SEARCH, runs={"calm": 60, "reordered": 200, "stalled": 120, "lossy": 400}),
)
