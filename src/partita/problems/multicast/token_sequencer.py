from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from partita.kit import (
    CheckResult,
    Duration,
    Finding,
    History,
    Model,
    NotJudged,
    Property,
    Settings,
)
from partita.kit.figures import Figure, Phase
from partita.kit.trace import Deliver, Send
from partita.problems.multicast.cost import per_multicast, within
from partita.problems.multicast.order import TOTAL_ORDER
from partita.problems.multicast.problem import multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, VALIDITY
from partita.problems.multicast.traffic import with_token
from partita.v1.multicast import token_sequencer_pb2

_LONGEST_PAUSE_S = 0.5


class Params(Settings):
    pause: Annotated[Duration, Field(le=_LONGEST_PAUSE_S)] = 0.0
    """How long the reference keeps the token when it has nothing to send."""


def _moves(history: History) -> Iterator[tuple[int, int, bool]]:
    """Each position at which a node got a Token or sent one, and whether it got it."""
    for position, event in history.merged(Send, Deliver):
        if isinstance(event, Send) and event.type == "Token":
            yield position, event.node, False
        elif isinstance(event, Deliver):
            send = history.send_by_number.get(event.message)
            if send and send.type == "Token":
                yield position, event.node, True


def _second_token(history: History) -> CheckResult:
    held, last_sent = Counter[int](), None
    for position, node, got in _moves(history):
        if got:
            held[node] += 1
            continue
        if held[node]:
            held[node] -= 1
        elif last_sent:
            return Finding(
                f"node {node} sent a Token that it did not have, so there are two: "
                f"node {last_sent[1]} had already sent one",
                (last_sent[0], position),
            )
        last_sent = position, node
    return None if last_sent else NotJudged("no Token was sent")


def _figures(history: History) -> Iterator[Figure]:
    for position, node, got in _moves(history):
        yield Phase(position, node, "token" * got, strong=got)


_COST = replace(
    per_multicast("N−1", lambda n: {"Data": n - 1}), remark="the token's hops are left out here."
)

ALGORITHM = multicast_algorithm(
    __file__,
    "Total order by a token",
    token_sequencer_pb2.DESCRIPTOR,
    Model(topology_name="logical ring on a full mesh", min_nodes=2),
    _COST,
    (
        INTEGRITY,
        TOTAL_ORDER,
        VALIDITY,
        Property(
            "single-token",
            "One node makes the token. After that, a node sends a Token only if it has it.",
            _second_token,
        ),
        within(_COST, free="Token"),
    ),
    cost="N−1 per multicast, plus token hops",
    settle_s=lambda scenario: 5.0 + _LONGEST_PAUSE_S * len(scenario.nodes),
    params=Params,
    restless=True,
    idle_messages=("Token",),
    figures=_figures,
    measures=with_token,
)
