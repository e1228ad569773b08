"""MOSPF: link-state routing in which routers also flood who is in which group."""

from partita.kit import Display, Finding, History
from partita.problems.routing import checks, databases, evidence, problem
from partita.problems.routing.databases import MIN_INTERVAL
from partita.problems.routing.link_state import WithDatabase
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import ANY_SOURCE, StateEntry
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, rule
from partita.problems.routing.traffic import Traffic
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.mospf_pb2 import DESCRIPTOR


class Mospf(WithDatabase):
    service = DESCRIPTOR.services_by_name["Mospf"]

    def join_s(self, network: NetworkState) -> float:
        return self.flight_s(network) + MIN_INTERVAL * self.second_s

    def entries(self, history: History, traffic: Traffic) -> set[StateEntry]:
        """Adds that every router knows of every group, and caches each flow that it sees."""
        groups = {
            StateEntry(each.node, ANY_SOURCE, member.group)
            for each in databases.transfers(history)
            for member in each.record.members
            if self.intact.is_router(each.node)
        }
        return super().entries(history, traffic) | groups | self.entries_of_packets(traffic)


class MospfWorkload(RoutingWorkload):
    protocol = Mospf


@rule("membership", from_boot=True)
def membership(run: Run) -> Results:
    """When a steady packet is sent, the newest Rosters that each router has received name the
    members of its group that are in reach but not at hand, and none that has left."""
    for steady, held in databases.databases(run):
        network, group = steady.network, steady.packet.group
        members = run.timeline.members[steady.at] - network.down
        for routers in filter(None, databases.connected_routers(network)):
            in_reach = network.distances(routers[0]).keys()
            for node in routers:
                named_by = {
                    member.node: got
                    for got in held[node].values()
                    for member in got.record.members
                    if member.group == group
                    and got.record.origin != node
                    and got.record.origin in in_reach
                    and network.is_router(got.record.origin)
                }
                own_hosts = (other for other in network.graph[node] if not network.is_router(other))
                for missing in sorted((members & in_reach) - named_by.keys() - {node, *own_hosts}):
                    yield Finding(
                        f"node {missing} had long been in group {group}, but the newest Rosters "
                        f"that node {node} had received do not name it",
                        (steady.at,),
                    )
                for gone in sorted(named_by.keys() - members):
                    if gone in network.roles and gone not in in_reach:
                        continue
                    yield Finding(
                        f"node {gone} was not in group {group}, but node {node} had received "
                        f"none newer than {named_by[gone].record}, which names it",
                        (named_by[gone].at, steady.at),
                    )
    yield evidence.steady_and_sent(run, "Roster")


ALGORITHM = problem.algorithm(
    __file__,
    MospfWorkload,
    title="MOSPF: multicast on a link-state database",
    cost="per packet, the links of the tree; 2E−(N−1) for each Advertisement or Roster",
    properties=checks.properties(
        Mospf,
        "the links of a shortest-path tree from its source to the members",
        *databases.PROPERTIES,
        membership,
    ),
    display=Display(figures=databases.figures),
)
