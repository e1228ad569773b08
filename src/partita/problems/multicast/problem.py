"""The multicast problem, and the defaults that its algorithms share."""

from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FileDescriptor

from partita.kit import Algorithm, Display, Formula, Problem, ProgramSupport, Property, Search
from partita.problems import files
from partita.problems.multicast.figures import figures, measures
from partita.problems.multicast.order import causal_order, fifo_order, total_order
from partita.problems.multicast.promptness import promptness
from partita.problems.multicast.reliability import agreement, integrity, validity
from partita.problems.multicast.workload import MulticastWorkload
from partita.v1.multicast import multicast_pb2

_BLACK_BOX = (integrity, validity, agreement, fifo_order, causal_order, total_order)
_GRACE_S = 23.0
"""With the settle time, this makes the handout's 25 s and 3 s more. A search that lets one message
in each millisecond can take that long over those of a burst."""

MULTICAST = Problem(
    name="multicast",
    service=multicast_pb2.DESCRIPTOR.services_by_name["Group"],
    workload=MulticastWorkload,
    handout=Path(__file__).with_suffix(".md"),
    reports=(multicast_pb2.Delivery,),
    properties=(*_BLACK_BOX, promptness),
    display=Display(figures, measures),
    programs=ProgramSupport(black_box=_BLACK_BOX),
)

SEARCH = Search(runs={"reordered": 1_500, "stalled": 300}, alike_ids=True)


def multicast_algorithm(
    module_file: str,
    *,
    proto: FileDescriptor,
    formula: Formula,
    properties: tuple[Property, ...],
    **fields: Any,
) -> Algorithm:
    """Returns an algorithm that is named after its module, with the one service of `proto`.

    List the gravest property first. `fields` are further fields of `Algorithm`, and take the place
    of the defaults here.
    """
    (service,) = proto.services_by_name.values()
    defaults: dict[str, Any] = {
        "name": files.handout(module_file).stem,
        "problem": MULTICAST,
        "cost": f"{formula.text} per multicast",
        "settle_s": 5.0,
        "grace_s": _GRACE_S,
        "reference": files.reference(module_file),
        "handout": files.handout(module_file),
        "search": SEARCH,
        "black_box": tuple(each for each in properties if each in _BLACK_BOX),
    }
    return Algorithm(service=service, formula=formula, properties=properties, **(defaults | fields))
