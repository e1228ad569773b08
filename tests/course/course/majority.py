"""A register on a majority. Its properties trust the model to keep a majority up."""

from contextlib import suppress

from course import sketch
from course.protos import probe_pb2
from partita.kit import Finding, Model, NodeDown, Workload, liveness, minority, safety


class RisingNumbers(Workload):
    """Each call stores a higher number, and returns the highest that was stored before it."""

    async def run(self, client):
        choices = client.stream("client")
        for number in range(1, 7):
            await client.sleep(choices.seconds((0, 0.1)))
            node = choices.pick(client.nodes)
            with suppress(NodeDown):
                await client.call(node, "Poke", probe_pb2.PokeRequest(n=number))


@safety("freshness")
def freshness(history):
    """A call sees every call that returned before it."""
    stored = 0
    for returned in history.returns("Poke"):
        if returned.response.n < stored:
            return Finding(f"node {returned.node} had not heard of {stored}", (returned.at,))
        stored = returned.call.request.n
    return None


@liveness("liveness")
def all_calls_return(history):
    """Every call returns."""
    for at, call in history.open_calls:
        return Finding(f"node {call.node} never answered", (at,))
    return None


ALGORITHM = sketch(
    "majority-sketch",
    probe_pb2,
    (probe_pb2.Note,),
    RisingNumbers,
    model=Model(
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=3,
        max_down=minority,
    ),
    properties=(freshness, all_calls_return),
)
