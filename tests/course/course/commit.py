"""Two-phase commit, with roles, calls, a disk, loss, crashes and restarts."""

from contextlib import suppress
from dataclasses import replace

from course import sketch
from course.protos import commit_pb2
from partita.kit import Finding, Model, NodeDown, Property
from partita.kit.topology import full_mesh
from partita.kit.trace import Report


def star(ids):
    roles = dict.fromkeys(ids, "participant") | {ids[0]: "coordinator"}
    return replace(full_mesh(ids), roles=roles)


async def workload(client, settings):
    for node in client.nodes[1:]:
        with suppress(NodeDown):
            yes = not client.stream("client {}", node).chance(0.1)
            await client.call(node, "SetVote", commit_pb2.Vote(yes=yes))
    with suppress(NodeDown):
        await client.call(client.nodes[0], "Begin")


def one_decision(history):
    decisions = {report.data: position for position, report in history.all(Report)}
    return (
        Finding("two decisions differ", tuple(decisions.values())) if len(decisions) > 1 else None
    )


ALGORITHM = sketch(
    "commit-sketch",
    commit_pb2,
    (commit_pb2.Decided,),
    workload,
    settle_s=2.0,
    model=Model(star, "one coordinator", tolerates=frozenset({"crash", "restart", "loss"})),
    properties=(Property("agreement", "No two decisions differ.", one_decision),),
)
