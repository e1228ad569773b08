"""Chandy–Lamport on a directed graph whose nodes know only their neighbours."""

from course import sketch
from course.protos import snapshot_pb2
from partita.engine.history import parse
from partita.engine.spec import Finding, Model, Property
from partita.model.topology import Topology
from partita.model.trace import Report


def ring_with_a_chord(ids):
    peers = {node: {ids[(i + 1) % len(ids)]} for i, node in enumerate(ids)}
    peers[ids[1]].add(ids[0])
    return Topology({node: tuple(sorted(those)) for node, those in peers.items()})


async def workload(client, settings):
    async def pay(node):
        choices = client.stream(f"client {node}")
        for turn in range(8):
            await client.sleep(choices.seconds((0, 0.005)))
            await client.call(node, "Pay", snapshot_pb2.PayRequest(amount=choices.between(1, 9)))
            if node == client.nodes[0] and turn == 3:
                await client.call(node, "Snapshot")

    await client.together(map(pay, client.nodes))


def conserved(history):
    pieces = [parse(snapshot_pb2.Piece, report.data) for _, report in history.all(Report)]
    total = sum(piece.balance + sum(piece.in_flight.values()) for piece in pieces)
    return None if total == 100 * len(history.scenario.nodes) else Finding(f"it holds {total}")


ALGORITHM = sketch(
    "snapshot-sketch",
    snapshot_pb2,
    (snapshot_pb2.Piece,),
    workload,
    model=Model(ring_with_a_chord, "directed graph", knows="neighbours", fifo=True, min_nodes=2),
    properties=(Property("conservation", "No money is lost.", conserved, at_end=True),),
)
