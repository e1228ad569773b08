from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Problem, Scenario, Settings
from partita.kit.topology import NEEDS_LANS
from partita.model.shipped import shipped
from partita.problems import files
from partita.problems.routing.problem import NETWORKS
from partita.problems.session_directory import checks, figures, workload
from partita.problems.session_directory.run import LONGEST, ROUTING, hop_s, rule
from partita.v1.session_directory.session_directory_pb2 import DESCRIPTOR, Listing


class Params(Settings):
    second: Annotated[Duration, Field(gt=0)] = 0.002
    """How long one second of the protocol's timers lasts. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long."""


def _settle_s(scenario: Scenario) -> float:
    """The longest period, and the flood that ends it."""
    return float(LONGEST * scenario.params["second"] + (len(scenario.nodes) + 2) * hop_s(scenario))


_PROBLEM = Problem(
    name="session-directory",
    service=DESCRIPTOR.services_by_name["Directory"],
    reports=(Listing,),
    settings=workload.Workload,
    workload=workload.play,
    vary=lambda choices, nodes, pause_s: workload.vary(choices, nodes, pause_s, dict(Params())),
    smallest=workload.smallest,
    smallest_in_words="the first node announces a session",
    no_programs=NEEDS_LANS,
    handout=Path(__file__).with_name("problem.md"),
    figures=figures.figures,
    measures=figures.measures,
)
_PROPERTIES = (
    rule(
        "integrity",
        "An origin announces what its client last said, under rising numbers. Only routers pass "
        "announcements on, unchanged, and a node lists only what it has been told.",
        checks.inventions,
        tested=checks.any_sent_or_listed,
        otherwise="nothing was announced or listed",
    ),
    rule(
        "scope",
        "No announcement takes a link that its scope may not cross.",
        checks.leaks,
        tested=checks.any_border_met,
        otherwise="no session came to a link that its scope may not cross",
    ),
    rule(
        "period",
        "A session is announced at once and then every 200 to 400 s, until it is withdrawn. Its "
        "deletion is sent at once, and at most three times.",
        checks.periods,
        tested=checks.any_sent,
        otherwise="no announcement was sent",
    ),
    rule(
        "expiry",
        "A node lists a session as its newest announcement describes it, until a deletion comes "
        "or 3,600 s pass without another.",
        checks.timeouts,
        tested=checks.any_heard,
        otherwise="no node heard an announcement",
    ),
    rule(
        "listing",
        "Every call returns. On a still network, all nodes within a session's scope know of each "
        "call within two crossings. After a fault they list every live session within a period "
        "more.",
        checks.gaps,
        tested=checks.any_duty,
        otherwise="no node was due to list a session",
        at_end=True,
    ),
    rule(
        "message-cost",
        "No node sends an announcement twice on one link, or back on the link by which it came.",
        checks.repeats,
        tested=checks.any_sent,
        otherwise="no announcement was sent",
    ),
)
ALGORITHM = Algorithm(
    name="session-directory",
    title="A session directory, as in SAP",
    problem=_PROBLEM,
    service=DESCRIPTOR.services_by_name["SessionDirectory"],
    model=Model(
        topology_name="any network of routers, hosts and LANs",
        knows="neighbours",
        fifo=True,
        round_trip="round_trip",
        tolerates=frozenset({"cut", "crash", "restart"}),
        min_nodes=2,
        shapes=NETWORKS,
        routing=ROUTING,
    ),
    cost="per session and period, one announcement, flooded within its scope",
    properties=_PROPERTIES,
    settle_s=_settle_s,
    reference=shipped("references") / "routing" / "session_directory.py",
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {"second": 0.01}),
    vary_workload=workload.vary,
    search_nodes=(3, 7),
    search_runs={"calm": 60, "reordered": 120, "cuts": 100, "crashes": 100, "restarts": 200},
    real_runs=5,
    restless=True,
)
