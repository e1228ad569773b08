"""An outside package of algorithms: a probe for the tests, and sketches of later problems.

The sketches hold the core's interfaces to what those problems need: graphs, roles, calls with
replies, durable state, shared LANs. They are not complete algorithms.
"""

from pathlib import Path

from partita.kit import Algorithm, Problem

HERE = Path(__file__).parent


def sketch(name, proto, reports, workload, *, settle_s=1.0, **algorithm):
    clients, peers = proto.DESCRIPTOR.services_by_name.values()
    problem = Problem(
        name=name, service=clients, reports=reports, workload=workload, handout=HERE / "handout.md"
    )
    return Algorithm(
        name=name,
        title=name,
        problem=problem,
        service=peers,
        cost="not judged",
        settle_s=lambda scenario: settle_s,
        reference=HERE / "nodes" / f"{name.removesuffix('-sketch')}.py",
        handout=HERE / "handout.md",
        **algorithm,
    )
