"""A protocol stack, as in JGroups: the chosen layers decide which properties it promises."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any, Self

from partita.kit import Display, Model, Property, Stream
from partita.problems import files
from partita.problems.multicast.figures import figures, measures
from partita.problems.multicast.order import causal_order, fifo_order, total_order
from partita.problems.multicast.problem import MULTICAST, SEARCH, multicast_algorithm
from partita.problems.multicast.reliability import agreement, integrity, validity
from partita.problems.multicast.stack_checks import (
    FORMULA,
    MESSAGE_COST,
    quiescence,
    view_consistency,
    view_convergence,
)
from partita.problems.multicast.stack_layers import Params, all_stacks, layers, settle_s, tolerated
from partita.problems.multicast.stack_secrecy import confidentiality, decrypted, unique_nonces
from partita.problems.multicast.views import view_phases
from partita.problems.multicast.workload import MulticastWorkload
from partita.v1.multicast import group_stack_pb2
from partita.v1.multicast.view_pb2 import View

_MODEL = Model(tolerates=frozenset({"crash", "loss", "duplicate"}), tolerates_under=tolerated)
_MOST_MULTICASTS = 14
"""The layers multiply each other's messages, so a longer burst would look like a storm."""
_BRIEF_PAUSE_S = 0.001
_GRACE_S = 24.0
"""With the shortest settle time, this leaves the handout's 25 s before `quiescence` begins."""


class StackWorkload(MulticastWorkload):
    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws short bursts. With views, some clients go on until there is a later view."""
        drawn = super().draw(choices, nodes, pause_s, params)
        if "membership" in layers(params) and _BRIEF_PAUSE_S < pause_s < 1 and choices.chance(0.6):
            return drawn.but(multicasts=(2, 3), think=(1.0, 2.0), replies=0.0)
        assert drawn.multicasts
        least, most = drawn.multicasts
        return drawn.but(multicasts=(least, min(most, _MOST_MULTICASTS)))


def _searched_params() -> Iterator[dict[str, str]]:
    """Yields each stack with a key of its own, as often as a search should try it."""
    for stack in all_stacks():
        params = {"layers": stack, "key": sha256(stack.encode()).hexdigest()[:32]}
        if "membership" in stack:  # Heartbeats make a run expensive.
            weight = 1
        elif "relay" in stack and tolerated(params) == _MODEL.tolerates:  # Every fault at once.
            weight = 5
        else:
            weight = 2
        yield from [params] * weight


def _on_plaintext(promise: Property) -> Property:
    """Returns a property that reads decrypted packets, so it can say where a text had got to."""
    return replace(promise, check=lambda history: promise.check(decrypted(history)))


def _with_layer(promise: Property, *names: str) -> Property:
    """Returns a property that is promised only if the stack has any of these layers."""
    listed = " or ".join(f"`{name}`" for name in names)
    return promise.only_if(
        f"`layers` has {listed}", lambda params: any(name in layers(params) for name in names)
    )


ALGORITHM = multicast_algorithm(
    __file__,
    title="A stack of layers, as in JGroups",
    problem=replace(
        MULTICAST,
        workload=StackWorkload,
        reports=(*MULTICAST.reports, View),
        display=Display(
            figures=lambda history: figures(decrypted(history)),
            measures=lambda history: measures(decrypted(history)),
        ),
        programs=replace(
            MULTICAST.programs,
            no_own_protocol="its subject is the layers, and only its own messages show those",
        ),
    ),
    proto=group_stack_pb2.DESCRIPTOR,
    model=_MODEL,
    formula=FORMULA,
    cost=f"{FORMULA.text}, per multicast",
    properties=(
        _on_plaintext(integrity),
        _with_layer(confidentiality, "encryption"),
        _with_layer(unique_nonces, "encryption"),
        _with_layer(_on_plaintext(fifo_order), "fifo", "causal"),
        _with_layer(_on_plaintext(causal_order), "causal"),
        _with_layer(_on_plaintext(total_order), "total"),
        _with_layer(_on_plaintext(view_consistency), "membership"),
        _on_plaintext(validity),
        _with_layer(_on_plaintext(agreement), "relay"),
        _with_layer(_on_plaintext(view_convergence), "membership"),
        _with_layer(quiescence, "reliability"),
        MESSAGE_COST,
    ),
    black_box=(),
    reference=files.reference(__file__).with_suffix(""),
    params=Params,
    settle_s=lambda scenario: settle_s(scenario.params),
    grace_s=_GRACE_S,
    display=Display(figures=lambda history: view_phases(decrypted(history))),
    search=replace(
        SEARCH,
        nodes=(2, 4),
        favoured_nodes=3,
        params=list(_searched_params()),
        runs={"calm": 80, "reordered": 400, "stalled": 160, "lossy": 400, "crashes": 800},
        crash_chains=True,
    ),
)
