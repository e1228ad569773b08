"""Promises nothing. Each test brings a node of its own and reads the trace."""

from contextlib import suppress

from course import sketch
from course.protos import probe_pb2
from partita.kit import Fault, Model, NodeDown, Workload
from partita.kit.topology import Link, Topology


class Script(Workload):
    steps: list = []  # noqa: RUF012
    """In order: a node to poke, seconds to wait, or the fields of a fault."""

    async def run(self, client):
        for number, step in enumerate(self.steps):
            if isinstance(step, dict):
                await client.inject(Fault(**step))
            elif isinstance(step, float):
                await client.sleep(step)
            else:
                with suppress(NodeDown):
                    await client.call(step, "Poke", probe_pb2.PokeRequest(n=number))


def probe(name, model):
    return sketch(name, probe_pb2, (probe_pb2.Note,), Script, model=model, properties=())


RELIABLE = probe("probe", Model(fifo=True))
LOSSY = probe("lossy-probe", Model(fifo=True, tolerates=frozenset({"loss"})))
JOINING = probe("joining-probe", Model(fifo=True, latecomers=lambda nodes: nodes[-1:]))


def wired(ids):
    """1, 2 and 3 share a LAN, and 4 hangs on 3."""
    links = Link("office", (1, 2, 3), shared=True), Link("3-4", (3, 4), weight=7)
    peers = {1: (2, 3), 2: (1, 3), 3: (1, 2, 4), 4: (3,)}
    return Topology(peers, links=links, routes={1: {4: 3}}, distances={1: {4: 10}})


WIRED = probe("wired-probe", Model(wired, fifo=True, knows="contact", min_nodes=4))
