"""The algorithm: its messages, what it may assume, and what it may cost."""

from pathlib import Path

from barrier_lab import central_pb2
from barrier_lab.barrier import BARRIER, PROPERTIES
from partita.engine.history import History
from partita.engine.spec import Algorithm, Model
from partita.kit.cost import message_cost
from partita.model.trace import Invoke


def allowance(history: History) -> tuple[int, str]:
    nodes = len(history.scenario.nodes)
    rounds = -(-len(history.all(Invoke)) // nodes)
    return rounds * 2 * (nodes - 1), f"{rounds} rounds on {nodes} nodes"


ALGORITHM = Algorithm(
    name="central-barrier",
    title="A barrier with a coordinator",
    problem=BARRIER,
    service=central_pb2.DESCRIPTOR.services_by_name["CentralBarrier"],
    model=Model(),
    cost="2(N−1) per round",
    properties=(*PROPERTIES, message_cost("2(N−1) messages per round", allowance)),
    settle_s=lambda scenario: 5.0,
    reference=Path(__file__).with_name("reference.py"),
    handout=Path(__file__).with_suffix(".md"),
    search_runs={"reordered": 500},
)
