"""The multicast problem, and the defaults and counts of messages that its algorithms share."""

from collections.abc import Callable, Mapping
from typing import Any

from google.protobuf.descriptor import FileDescriptor

from partita.kit import (
    Algorithm,
    Display,
    Formula,
    History,
    Problem,
    ProgramSupport,
    Property,
    Search,
)
from partita.kit.text import plural
from partita.problems import files
from partita.problems.multicast.figures import figures, measures
from partita.problems.multicast.multicast_log import multicast_log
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
    handout=files.problem(__file__),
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


def count_multicasts(history: History) -> int:
    return len(multicast_log(history).messages)


def describe_run(history: History) -> str:
    """Returns the size of a run in words, like `3 multicasts on 4 nodes`."""
    multicasts = plural(count_multicasts(history), "multicast")
    return f"{multicasts} on {plural(len(history.nodes), 'node')}"


def per_multicast(text: str, by_type: Callable[[int], Mapping[str, float]]) -> Formula:
    """Returns a formula. From the number of nodes, `by_type` gives the most of each message."""
    return Formula(
        text, "multicast", count_multicasts, lambda scenario: by_type(len(scenario.nodes))
    )


def messages_with_token(history: History) -> dict[str, float]:
    """Returns a measure by which sweeps can compare the total orders, one of which has a token.

    A token never stops, so its hops count only from the first call to the last delivery.
    """
    log = multicast_log(history)
    if not log.deliveries:
        return {}
    busy = range(log.messages[0].at, log.deliveries[-1].at)
    count = sum(send.type != "Token" or at in busy for at, send in history.peer_sends)
    return {"messages per multicast, token included": count / len(log.messages)}
