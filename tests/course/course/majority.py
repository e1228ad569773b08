"""A register on a majority. Its properties trust the model to keep a majority up."""

from contextlib import suppress

from course import sketch
from course.protos import probe_pb2
from partita.kit import Finding, Model, NodeDown, Property, parse
from partita.kit.trace import Invoke, Return


async def workload(client, settings):
    """Each call stores a higher number, and returns the highest that was stored before it."""
    choices = client.stream("client")
    for number in range(1, 7):
        await client.sleep(choices.seconds((0, 0.1)))
        with suppress(NodeDown):
            await client.call(choices.pick(client.nodes), "Poke", probe_pb2.PokeRequest(n=number))


def stale_answer(history):
    asked = {e.call: parse(probe_pb2.PokeRequest, e.data).n for _, e in history.all(Invoke)}
    stored = 0
    for position, answer in history.all(Return):
        if parse(probe_pb2.Poked, answer.data).n < stored:
            return Finding(f"node {answer.node} had not heard of {stored}", (position,))
        stored = asked[answer.call]
    return None


def open_call(history):
    for position, call in history.open_calls:
        return Finding(f"node {call.node} never answered", (position,))
    return None


ALGORITHM = sketch(
    "majority-sketch",
    probe_pb2,
    (probe_pb2.Note,),
    workload,
    model=Model(
        tolerates=frozenset({"crash", "restart"}),
        min_nodes=3,
        max_down=lambda nodes: (nodes - 1) // 2,
    ),
    properties=(
        Property("freshness", "A call sees every call that returned before it.", stale_answer),
        Property("liveness", "Every call returns.", open_call, at_end=True),
    ),
)
