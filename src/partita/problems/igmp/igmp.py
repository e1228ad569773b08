from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

from partita.kit import Algorithm, Duration, Model, Problem, Scenario, Settings, in_loads_too
from partita.kit.topology import NEEDS_LANS, Shape
from partita.model.shipped import shipped
from partita.problems import files
from partita.problems.igmp import figures, hosts, routers, workload
from partita.problems.igmp.run import CHECK, RESPONSE, ROUTING, rule
from partita.v1.igmp.igmp_pb2 import DESCRIPTOR, Listing


class Params(Settings):
    version: Annotated[int, Field(ge=1, le=2)] = 2
    """1 is RFC 1112, in which hosts leave in silence. 2 is RFC 2236."""
    second: Annotated[Duration, Field(gt=0)] = 0.1
    """How long one second of the protocol's timers lasts. 1s gives the RFC's."""
    round_trip: Annotated[Duration, Field(gt=0)] = 0.1
    """No message and its answer take this long. It is at most one `second`."""


def _breaches(scenario: Scenario) -> Iterator[str]:
    if scenario.params["round_trip"] > scenario.params["second"]:
        yield "a round_trip longer than the protocol's second"


_PROBLEM = Problem(
    name="igmp",
    service=DESCRIPTOR.services_by_name["HostGroups"],
    reports=(Listing,),
    settings=workload.Workload,
    workload=workload.play,
    vary=lambda choices, nodes, pause_s: workload.vary(choices, nodes, pause_s, dict(Params())),
    smallest=workload.smallest,
    smallest_in_words="the last node joins a group and leaves it",
    no_programs=NEEDS_LANS,
    handout=Path(__file__).with_name("problem.md"),
    figures=figures.figures,
    measures=figures.measures,
)
_PROPERTIES = (
    rule(
        "integrity",
        "Hosts and routers each send only their own messages, those of the run's version, and to "
        "the whole link. A host speaks only of groups that its client has joined or left.",
        routers.misfits,
        hosts.falsehoods,
        tested=routers.any_message,
        otherwise="no message was sent",
    ),
    rule(
        "reporting",
        "Every call returns. A host reports at once on joining, and answers each Query in time "
        "unless another member does.",
        hosts.silences,
        tested=hosts.any_member,
        otherwise="no host stayed in a group",
        at_end=True,
    ),
    rule(
        "suppression",
        "A host sends at most three Reports on joining and one for a Query, after a random delay, "
        "and not if it has heard another member's.",
        hosts.chatter,
        tested=hosts.any_report,
        otherwise="no host sent a Report",
        from_boot=True,
    ),
    rule(
        "querier",
        "A router sends general queries at the RFC's intervals from its boot on, but none until a "
        "lower id on the link has been silent for 255 s.",
        routers.needless_queries,
        routers.missing_queries,
        tested=routers.any_query,
        otherwise="no router was due to send a Query",
        from_boot=True,
    ),
    rule(
        "leave",
        "In version 2, the last host to report says when it leaves. The querier, and no other "
        "router, then sends up to two group queries.",
        hosts.farewells,
        routers.last_members,
        tested=hosts.any_leave,
        otherwise="no host left a group in version 2",
    ),
    rule(
        "expiry",
        "A router lists a group on a link from a Report there until its timer runs out, and at no "
        "other time.",
        routers.wrong_tables,
        tested=routers.any_report_heard,
        otherwise="no router heard a Report",
    ),
    in_loads_too(
        rule(
            "membership",
            "Every router lists the groups of the hosts on its links, except around a takeover or "
            "a check.",
            routers.lost_members,
            tested=lambda run: hosts.any_member(run) and routers.any_report_heard(run),
            otherwise="no router had a member on its links",
        )
    ),
)
ALGORITHM = Algorithm(
    name="igmp",
    title="IGMP, versions 1 and 2",
    problem=_PROBLEM,
    service=DESCRIPTOR.services_by_name["Igmp"],
    model=Model(
        topology_name="any network of routers, hosts and LANs",
        knows="neighbours",
        fifo=True,
        round_trip="round_trip",
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=2,
        shapes=(Shape("lan"), Shape("lan"), Shape("campus")),
        breaches=_breaches,
        routing=ROUTING,
    ),
    cost="on each link in 125 s, one query and about one report for each group",
    properties=_PROPERTIES,
    settle_s=lambda scenario: (
        (RESPONSE + CHECK) * scenario.params["second"] + 2 * scenario.params["round_trip"]
    ),
    reference=shipped("references") / "routing" / "igmp.py",
    handout=files.handout(__file__),
    params=Params,
    vary_params=({}, {}, {"second": 1.0}, {"version": 1}),
    vary_workload=workload.vary,
    search_nodes=(3, 8),
    search_runs={"calm": 80, "reordered": 200, "crashes": 150, "restarts": 150},
    real_runs=8,
    restless=True,
)
