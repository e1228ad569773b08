"""The problem, and what its algorithms have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FileDescriptor

from partita.kit import Algorithm, Formula, Model, Problem, Property, Stream
from partita.problems import files
from partita.problems.multicast import figures
from partita.problems.multicast.clients import Clients
from partita.problems.multicast.order import CAUSAL_ORDER, FIFO_ORDER, TOTAL_ORDER
from partita.problems.multicast.promptness import PROMPTNESS
from partita.problems.multicast.reliability import AGREEMENT, INTEGRITY, VALIDITY
from partita.problems.multicast.workload import Workload, varied
from partita.v1.multicast import multicast_pb2

_BLACK_BOX = (INTEGRITY, VALIDITY, AGREEMENT, FIFO_ORDER, CAUSAL_ORDER, TOTAL_ORDER)
_GRACE_S = 23.0
"""With the settle time, this makes the handout's 25 s and 3 s more. A search that lets one message
in each millisecond can take that long over those of a burst."""


def _vary(
    model: Model, *, prompt: bool = False
) -> Callable[[Stream, Sequence[int], float], Workload]:
    def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
        return Workload.model_construct(**varied(choices, nodes, pause_s, model, prompt=prompt))

    return vary


def _smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for senders, count in ((1, 1), (1, 2), (2, 1)):
        yield Workload.model_construct(
            multicasts=(count, count), senders=tuple(nodes[:senders]), replies=0.0
        )


MULTICAST = Problem(
    name="multicast",
    service=multicast_pb2.DESCRIPTOR.services_by_name["Group"],
    reports=(multicast_pb2.Delivery,),
    settings=Workload,
    workload=lambda client, settings: Clients(client, settings).play(),
    vary=_vary(Model()),
    burst=Workload.burst,
    smallest=_smallest,
    smallest_in_words="one node multicasts once or twice, or two nodes once each",
    handout=Path(__file__).with_suffix(".md"),
    local_calls=frozenset({"Multicast"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=(INTEGRITY, VALIDITY, AGREEMENT, FIFO_ORDER, CAUSAL_ORDER, TOTAL_ORDER, PROMPTNESS),
    black_box=_BLACK_BOX,
)


def multicast_algorithm(
    module_file: str,
    title: str,
    peer_file: FileDescriptor,
    model: Model,
    formula: Formula,
    properties: tuple[Property, ...],
    **others: Any,
) -> Algorithm:
    """It is named after its module, and `peer_file` has its one service. List the gravest property
    first. `others` are further fields of `Algorithm`, and take the place of any that are set here.
    """
    prompt = any(each.check is PROMPTNESS.check for each in properties)
    (service,) = peer_file.services_by_name.values()
    usual: dict[str, Any] = {
        "name": files.handout(module_file).stem,
        "problem": replace(MULTICAST, vary=_vary(model, prompt=prompt)),
        "cost": f"{formula.text} per multicast",
        "settle_s": lambda scenario: 5.0,
        "grace_s": _GRACE_S,
        "reference": files.reference(module_file),
        "handout": files.handout(module_file),
        "search_runs": {"reordered": 1_500, "stalled": 300},
        "alike_ids": True,
        "black_box": tuple(each for each in properties if each in _BLACK_BOX),
    }
    return Algorithm(
        title=title,
        service=service,
        model=model,
        formula=formula,
        properties=properties,
        **(usual | others),
    )
