"""Virtual synchrony: members agree on each view, and on the messages delivered in it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from partita.kit import Display, Model, Parameters, ProgramSupport, Property, Scenario
from partita.problems.multicast.dynamic_checks import majority, membership, view_accuracy
from partita.problems.multicast.dynamic_figures import figures, measures
from partita.problems.multicast.dynamic_workload import DynamicWorkload
from partita.problems.multicast.order import causal_order, fifo_order, total_order
from partita.problems.multicast.primary_partition import group_unchanged_in_load
from partita.problems.multicast.problem import MULTICAST, SEARCH, multicast_algorithm, per_multicast
from partita.problems.multicast.reliability import agreement, integrity, validity
from partita.problems.multicast.state_transfer import state_transfer
from partita.problems.multicast.view_checks import view_order, view_synchrony
from partita.problems.multicast.views import founders
from partita.v1.multicast import dynamic_group_pb2, multicast_pb2, view_pb2, virtual_synchrony_pb2


class Params(Parameters):
    @classmethod
    def derived(cls, scenario: Scenario) -> Mapping[str, Any]:
        return {"founders": str(sorted(founders(scenario)))}


def _breaches(scenario: Scenario) -> Iterator[str]:
    if not scenario.workload.detector:
        yield "no failure detector"
    if not founders(scenario):
        yield "no founder"


def _for_primary_group(promise: Property) -> Property:
    remark = "Here that binds the members that go on, each from its first view."
    return replace(promise, meaning=f"{promise.meaning} {remark}").needing(group_unchanged_in_load)


_ORDERS = (fifo_order, causal_order, total_order)
_VIEW_PROPERTIES = (view_order, majority, view_accuracy, view_synchrony, state_transfer)
_PROPERTIES = (
    integrity,
    *(replace(each, from_boot=True) for each in _VIEW_PROPERTIES),
    membership,
    _for_primary_group(validity),
    _for_primary_group(agreement),
)

ALGORITHM = multicast_algorithm(
    __file__,
    title="Virtual synchrony (GBCAST)",
    problem=replace(
        MULTICAST,
        service=dynamic_group_pb2.DESCRIPTOR.services_by_name["DynamicGroup"],
        workload=DynamicWorkload,
        reports=(multicast_pb2.Delivery, view_pb2.View, dynamic_group_pb2.State),
        properties=_ORDERS,
        programs=ProgramSupport(black_box=_ORDERS),
    ),
    proto=virtual_synchrony_pb2.DESCRIPTOR,
    model=Model(fifo=True, tolerates=frozenset({"crash", "partition"}), breaches=_breaches),
    formula=per_multicast("N−1", lambda n: {"Data": n - 1}),
    cost="N−1 per multicast, N²+3N−4 per view change; not judged",
    properties=_PROPERTIES,
    black_box=_PROPERTIES,
    params=Params,
    display=Display(figures, measures),
    search=replace(
        SEARCH,
        nodes=(3, 6),
        favoured_nodes=5,
        runs={"calm": 60, "reordered": 300, "stalled": 100, "crashes": 700, "partitions": 2000},
        crash_chains=True,
    ),
)
