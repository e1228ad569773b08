"""IGMP: one router between two LANs of hosts."""

from course import sketch
from course.protos import igmp_pb2
from partita.kit import Model, Workload
from partita.kit.topology import Link, Topology


def two_lans(ids):
    router, *hosts = ids
    lans = [Link(name, (router, *hosts[i::2]), shared=True) for i, name in enumerate("ab")]
    peers = {
        node: tuple(
            sorted({n for lan in lans if node in lan.members for n in lan.members} - {node})
        )
        for node in ids
    }
    return Topology(peers, dict.fromkeys(hosts, "host") | {router: "router"}, tuple(lans))


class Joins(Workload):
    async def run(self, client):
        for host in client.nodes[1::2]:
            await client.call(host, "Join", igmp_pb2.JoinRequest(group=7))


ALGORITHM = sketch(
    "igmp-sketch",
    igmp_pb2,
    (igmp_pb2.Listening,),
    Joins,
    model=Model(two_lans, "two LANs", knows="neighbours", min_nodes=3),
    properties=(),
)
