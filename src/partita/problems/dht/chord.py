from collections.abc import Iterator, Sequence
from pathlib import Path

from partita.kit import Algorithm, Client, Model, Problem, Scenario
from partita.kit.overlay import knowledge
from partita.kit.topology import Topology
from partita.problems import files
from partita.problems.dht import black_box, checks, figures, workload
from partita.problems.dht.black_box_clients import BlackBoxClients
from partita.problems.dht.circle import Circle
from partita.problems.dht.clients import Clients, found
from partita.problems.dht.terms import Params, terms_of, usual_settle_s
from partita.v1.dht import chord_pb2, dht_pb2


def _one_contact(ids: Sequence[int]) -> Topology:
    """Each node knows the one before it in `ids`, and the first knows the last."""
    return Topology({node: (ids[index - 1],) for index, node in enumerate(ids)})


def _breaches(scenario: Scenario) -> Iterator[str]:
    terms = terms_of(scenario)
    circle = Circle(terms, scenario.nodes)
    timed = [planned for planned in scenario.faults if planned.fault.kind == "crash"]
    crashes = {plan.fault.node or 0: plan.at_s for plan in timed if plan.at_s is not None}
    for node in crashes:
        row = circle.onward(node, terms.successors)
        times = [crashes[each] for each in row if each in crashes]
        if len(times) == len(row) and max(times) - min(times) < terms.heal_s:
            yield "a whole successor list crashes"
            return


def _told(scenario: Scenario) -> dict[str, float]:
    terms = terms_of(scenario)
    return {"bits": terms.bits, "period": terms.period_s}


async def _play(client: Client, settings: workload.Workload) -> None:
    kind = BlackBoxClients if client.scenario.own_protocol else Clients
    await kind(client, settings).play()


DHT = Problem(
    name="dht",
    service=dht_pb2.DESCRIPTOR.services_by_name["Dht"],
    reports=(dht_pb2.Table, dht_pb2.Held),
    reports_optional=True,
    settings=workload.Workload,
    opening=found,
    workload=_play,
    vary=workload.vary,
    smallest=workload.smallest,
    smallest_in_words="one node looks up one key",
    handout=Path(__file__).with_name("problem.md"),
    waits_in=frozenset({"Join", "Leave", "Lookup", "Put", "Get"}),
    figures=figures.figures,
    measures=figures.measures,
    properties=checks.BEYOND,
    stranded=checks.never_steady,
    harness_calls=frozenset({"Install", "Maintain"}),
)

_SERVICE = chord_pb2.DESCRIPTOR.services_by_name["Chord"]
_MODEL = Model(
    _one_contact,
    "one contact each",
    knows="contact",
    round_trip="timeout",
    tolerates=frozenset({"crash"}),
    max_down=lambda nodes: min(nodes - 1, max(2, nodes // 3)),
    breaches=_breaches,
)

ALGORITHM = Algorithm(
    name="chord",
    title="Chord",
    problem=DHT,
    service=_SERVICE,
    model=_MODEL,
    cost="about ½·log₂N hops per lookup, or N/2 without fingers; two messages a hop",
    properties=(knowledge(_MODEL, _SERVICE, *checks.ID_FIELDS), *checks.PROMISES),
    black_box=black_box.PROMISES,
    optional_calls=lambda scenario: ("Install", "Maintain") if scenario.own_protocol else (),
    settle_s=usual_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=(
        {},
        {"successors": 2, "copies": 1},
        {"successors": 2, "copies": 2},
        {"lookup": "linear"},
        {"lookup": "linear", "copies": 1},
        {"successors": 4, "copies": 3, "bits": 8},
    ),
    vary_workload=workload.vary_with_params,
    derived_params=_told,
    search_nodes=(2, 8),
    telling_nodes=5,
    search_runs={"calm": 80, "reordered": 100, "crashes": 200},
    restless=True,
)
