"""Total order by a token: the node that holds it numbers its own messages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from partita.kit import (
    CheckResult,
    Delivered,
    Display,
    Duration,
    Field,
    Finding,
    History,
    Model,
    Parameters,
    Sent,
    formula_cost,
    in_order,
    kept_if,
    safety,
)
from partita.kit.figures import Phase
from partita.problems.multicast.order import total_order
from partita.problems.multicast.problem import (
    SEARCH,
    messages_with_token,
    multicast_algorithm,
    per_multicast,
)
from partita.problems.multicast.reliability import integrity, validity
from partita.v1.multicast.token_sequencer_pb2 import DESCRIPTOR, Token

_LONGEST_PAUSE_S = 0.5


class Params(Parameters):
    pause: Annotated[Duration, Field(le=_LONGEST_PAUSE_S)] = 0.0
    """How long the reference keeps the token when it has nothing to send."""


def _token_moves(history: History) -> list[Sent[Token] | Delivered[Token]]:
    return in_order(history.sends(Token), history.deliveries(Token))


@safety("single-token")
def single_token(history: History) -> CheckResult:
    """One node makes the token. After that, a node sends a Token only if it has it."""
    held = Counter[int]()
    last_sent: Sent[Token] | None = None
    for move in _token_moves(history):
        if isinstance(move, Delivered):
            held[move.node] += 1
            continue
        if held[move.node]:
            held[move.node] -= 1
        elif last_sent:
            return Finding(
                f"node {move.node} sent a Token that it did not have, so there are two: "
                f"node {last_sent.node} had already sent one",
                (last_sent.at, move.at),
            )
        last_sent = move
    return kept_if(last_sent, "no Token was sent")


def _figures(history: History) -> Iterator[Phase]:
    for move in _token_moves(history):
        if isinstance(move, Delivered):
            yield Phase(move.at, move.node, "token", strong=True)
        else:
            yield Phase(move.at, move.node)


_FORMULA = replace(
    per_multicast("N−1", lambda n: {"Data": n - 1}), remark="the token's hops are left out here."
)

ALGORITHM = multicast_algorithm(
    __file__,
    title="Total order by a token",
    proto=DESCRIPTOR,
    model=Model(topology_name="logical ring on a full mesh", min_nodes=2),
    formula=_FORMULA,
    cost="N−1 per multicast, plus token hops",
    properties=(
        integrity,
        total_order,
        validity,
        single_token,
        formula_cost(_FORMULA, free="Token"),
    ),
    settle_s=lambda scenario: 5.0 + _LONGEST_PAUSE_S * len(scenario.nodes),
    params=Params,
    idle_messages=("Token",),
    display=Display(_figures, messages_with_token),
    search=replace(SEARCH, never_idle=True),
)
