from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from partita.kit import Model, Scenario
from partita.problems.multicast import dynamic_figures
from partita.problems.multicast.cost import per_multicast
from partita.problems.multicast.dynamic_checks import (
    MAJORITY,
    MEMBERSHIP,
    VIEW_ACCURACY,
    one_view,
    primary,
)
from partita.problems.multicast.dynamic_clients import DynamicClients
from partita.problems.multicast.dynamic_workload import DynamicWorkload, founders, smallest, vary
from partita.problems.multicast.order import causal_order, fifo_order, total_order
from partita.problems.multicast.problem import MULTICAST, multicast_algorithm
from partita.problems.multicast.reliability import INTEGRITY, agreement, validity
from partita.problems.multicast.state_transfer import STATE_TRANSFER
from partita.problems.multicast.view_checks import VIEW_ORDER, VIEW_SYNCHRONY
from partita.v1.multicast import dynamic_group_pb2, multicast_pb2, view_pb2, virtual_synchrony_pb2

_FOR_PRIMARY = " Here that binds the members that go on, each from its first view."


def _breaches(scenario: Scenario) -> Iterator[str]:
    if not scenario.workload.detector:
        yield "no failure detector"
    if not founders(scenario):
        yield "no founder"


_MODEL = Model(fifo=True, tolerates=frozenset({"crash", "partition"}), breaches=_breaches)

_ORDERS = (fifo_order(primary), causal_order(primary), total_order(primary))

_PROBLEM = replace(
    MULTICAST,
    service=dynamic_group_pb2.DESCRIPTOR.services_by_name["DynamicGroup"],
    reports=(multicast_pb2.Delivery, view_pb2.View, dynamic_group_pb2.State),
    settings=DynamicWorkload,
    workload=lambda client, settings: DynamicClients(client, settings).play(),
    vary=partial(vary, model=_MODEL),
    burst=DynamicWorkload.burst,
    smallest=smallest,
    harness_calls=frozenset({"Suspect"}),
    smallest_in_words="one node multicasts once, while another may join or leave",
    properties=_ORDERS,
    black_box=_ORDERS,
)

_PROPERTIES = (
    INTEGRITY,
    *(
        replace(each, from_boot=True)
        for each in (VIEW_ORDER, MAJORITY, VIEW_ACCURACY, VIEW_SYNCHRONY, STATE_TRANSFER)
    ),
    MEMBERSHIP,
    *(
        replace(each, meaning=each.meaning + _FOR_PRIMARY).needing(one_view)
        for each in (validity(primary), agreement(primary))
    ),
)

ALGORITHM = multicast_algorithm(
    __file__,
    "Virtual synchrony (GBCAST)",
    virtual_synchrony_pb2.DESCRIPTOR,
    _MODEL,
    per_multicast("N−1", lambda n: {"Data": n - 1}),
    _PROPERTIES,
    problem=_PROBLEM,
    cost="N−1 per multicast, N²+3N−4 per view change; not judged",
    derived_params=lambda scenario: {"founders": str(sorted(founders(scenario)))},
    figures=dynamic_figures.figures,
    measures=dynamic_figures.measures,
    search_nodes=(3, 6),
    telling_nodes=5,
    search_runs={"calm": 60, "reordered": 300, "stalled": 100, "crashes": 700, "partitions": 2000},
    crash_chains=True,
    black_box=_PROPERTIES,
)
