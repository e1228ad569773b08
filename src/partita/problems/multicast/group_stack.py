from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import Any

from partita.kit import Model, Property, Stream
from partita.problems import files
from partita.problems.multicast import figures
from partita.problems.multicast.order import CAUSAL_ORDER, FIFO_ORDER, TOTAL_ORDER
from partita.problems.multicast.problem import MULTICAST, multicast_algorithm
from partita.problems.multicast.reliability import AGREEMENT, INTEGRITY, VALIDITY
from partita.problems.multicast.stack_cost import FORMULA, MESSAGE_COST, QUIESCENCE
from partita.problems.multicast.stack_layers import Params, has, layers, settle_s, stacks, tolerated
from partita.problems.multicast.stack_secrecy import CONFIDENTIALITY, UNIQUE_NONCES, opened
from partita.problems.multicast.stack_views import VIEW_CONSISTENCY, VIEW_CONVERGENCE
from partita.problems.multicast.views import view_phases
from partita.problems.multicast.workload import Workload, varied
from partita.v1.multicast import group_stack_pb2
from partita.v1.multicast.view_pb2 import View

_MODEL = Model(tolerates=frozenset({"crash", "loss", "duplicate"}), tolerates_under=tolerated)
_MOST_MULTICASTS = 14
_BRIEF_PAUSE_S = 0.001
_GRACE_S = 24.0
"""With the shortest settle time, this leaves the handout's 25 s before `quiescence` begins."""


def _vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """The layers multiply each other's messages, so a long burst would look like a storm. With
    views, some clients go on for long enough to multicast in a later one."""
    keys = varied(choices, nodes, pause_s, _MODEL)
    least, most = keys["multicasts"]
    keys["multicasts"] = least, min(most, _MOST_MULTICASTS)
    if "membership" in layers(params) and _BRIEF_PAUSE_S < pause_s < 1 and choices.chance(0.6):
        keys |= {"multicasts": (2, 3), "think": (1.0, 2.0), "replies": 0.0}
    return Workload.model_construct(**keys)


def _options() -> Iterator[dict[str, str]]:
    """Each stack, with a key of its own. Heartbeats make a run dear, so stacks without them come
    more often, and most of all those that must bear every fault at once."""
    for stack in stacks():
        params = {"layers": stack, "key": sha256(stack.encode()).hexdigest()[:32]}
        cheap_weight = 5 if tolerated(params) == _MODEL.tolerates and "relay" in stack else 2
        yield from [params] * (1 if "membership" in stack else cheap_weight)


def _with_key(property: Property) -> Property:
    """So that it can say where a text had got to."""
    return replace(property, check=lambda history: property.check(opened(history)))


def _given(property: Property, *names: str) -> Property:
    return property.only_if(f"`layers` has {' or '.join(f'`{n}`' for n in names)}", has(*names))


ALGORITHM = multicast_algorithm(
    __file__,
    "A stack of layers, as in JGroups",
    group_stack_pb2.DESCRIPTOR,
    _MODEL,
    FORMULA,
    (
        _with_key(INTEGRITY),
        _given(CONFIDENTIALITY, "encryption"),
        _given(UNIQUE_NONCES, "encryption"),
        _given(_with_key(FIFO_ORDER), "fifo", "causal"),
        _given(_with_key(CAUSAL_ORDER), "causal"),
        _given(_with_key(TOTAL_ORDER), "total"),
        _given(_with_key(VIEW_CONSISTENCY), "membership"),
        _with_key(VALIDITY),
        _given(_with_key(AGREEMENT), "relay"),
        _given(_with_key(VIEW_CONVERGENCE), "membership"),
        _given(QUIESCENCE, "reliability"),
        MESSAGE_COST,
    ),
    problem=replace(
        MULTICAST,
        reports=(*MULTICAST.reports, View),
        no_own_protocol="its subject is the layers, and only its own messages show those",
        figures=lambda history: figures.figures(opened(history)),
        measures=lambda history: figures.measures(opened(history)),
    ),
    cost=f"{FORMULA.text}, per multicast",
    reference=files.reference(__file__).with_suffix(""),
    params=Params,
    vary_workload=_vary,
    vary_params=list(_options()),
    settle_s=lambda scenario: settle_s(scenario.params),
    grace_s=_GRACE_S,
    figures=lambda history: view_phases(opened(history)),
    search_nodes=(2, 4),
    telling_nodes=3,
    search_runs={"calm": 80, "reordered": 400, "stalled": 160, "lossy": 400, "crashes": 800},
    crash_chains=True,
    black_box=(),
)
