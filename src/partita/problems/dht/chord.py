"""Chord: a distributed hash table on a ring, with lookups in O(log N) hops."""

from collections.abc import Iterator, Sequence

from partita.kit import Algorithm, Display, Model, Problem, ProgramSupport, Scenario, Search
from partita.kit.overlay import knowledge
from partita.kit.topology import Topology
from partita.problems import files
from partita.problems.dht import black_box, checks, figures
from partita.problems.dht.circle import Circle
from partita.problems.dht.config import Params, config_of, default_settle_s
from partita.problems.dht.workload import DhtWorkload
from partita.v1.dht import chord_pb2, dht_pb2


def _one_contact(ids: Sequence[int]) -> Topology:
    """Returns a topology in which each node knows the one before it, and the first the last."""
    return Topology({node: (ids[index - 1],) for index, node in enumerate(ids)})


def _breaches(scenario: Scenario) -> Iterator[str]:
    """Names the assumption that a scenario breaks if it crashes a row of nodes too quickly."""
    config = config_of(scenario)
    circle = Circle(config, scenario.nodes)
    timed = [planned for planned in scenario.faults if planned.fault.kind == "crash"]
    crashes = {plan.fault.node or 0: plan.at_s for plan in timed if plan.at_s is not None}
    for node in crashes:
        row = circle.members_from(node, config.successors)
        times = [crashes[each] for each in row if each in crashes]
        if len(times) == len(row) and max(times) - min(times) < config.heal_s:
            yield "a whole successor list crashes"
            return


DHT = Problem(
    name="dht",
    service=dht_pb2.DESCRIPTOR.services_by_name["Dht"],
    workload=DhtWorkload,
    handout=files.problem(__file__),
    reports=(dht_pb2.Table, dht_pb2.Held),
    waits_in=frozenset({"Join", "Leave", "Lookup", "Put", "Get"}),
    properties=checks.UNPROMISED,
    display=Display(figures.figures, figures.measures),
    programs=ProgramSupport(
        reports_optional=True,
        optional_calls=lambda scenario: ("Install", "Maintain") if scenario.own_protocol else (),
    ),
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
    properties=(knowledge(_MODEL, _SERVICE, *checks.ID_FIELDS), *checks.PROPERTIES),
    black_box=black_box.PROPERTIES,
    settle_s=default_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        nodes=(2, 8),
        favoured_nodes=5,
        params=(
            {},
            {"successors": 2, "copies": 1},
            {"successors": 2, "copies": 2},
            {"lookup": "linear"},
            {"lookup": "linear", "copies": 1},
            {"successors": 4, "copies": 3, "bits": 8},
        ),
        runs={"calm": 80, "reordered": 100, "crashes": 200},
        never_idle=True,
    ),
)
