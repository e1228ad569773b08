"""Two-phase commit, with roles, calls, a disk, loss, crashes and restarts."""

from contextlib import suppress
from functools import partial

from course import sketch
from course.protos import commit_pb2
from partita.kit import Finding, Model, NodeDown, Workload, safety
from partita.kit.topology import led_by_first


class VoteAndBegin(Workload):
    async def run(self, client):
        for node in client.nodes[1:]:
            with suppress(NodeDown):
                yes = not client.stream("client {}", node).chance(0.1)
                await client.call(node, "SetVote", commit_pb2.Vote(yes=yes))
        with suppress(NodeDown):
            await client.call(client.nodes[0], "Begin")


@safety("agreement")
def agreement(history):
    """No two decisions differ."""
    reports = history.reports(commit_pb2.Decided)
    decisions = {report.message.SerializeToString(): report.at for report in reports}
    if len(decisions) > 1:
        return Finding("two decisions differ", tuple(decisions.values()))
    return None


ALGORITHM = sketch(
    "commit-sketch",
    commit_pb2,
    (commit_pb2.Decided,),
    VoteAndBegin,
    settle_s=2.0,
    model=Model(
        partial(led_by_first, first="coordinator", others="participant"),
        "one coordinator",
        tolerates=frozenset({"crash", "restart", "loss"}),
    ),
    properties=(agreement,),
)
