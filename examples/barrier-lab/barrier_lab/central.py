"""The algorithm: its messages, what it may assume, and what it may cost."""

from math import ceil
from pathlib import Path

from barrier_lab import central_pb2
from barrier_lab.barrier import BARRIER, PROPERTIES
from partita.kit import Algorithm, History, Model, Search, message_cost


def allowance(history: History) -> tuple[int, str]:
    nodes = len(history.nodes)
    rounds = ceil(len(history.calls()) / nodes)
    return rounds * 2 * (nodes - 1), f"{rounds} rounds on {nodes} nodes"


ALGORITHM = Algorithm(
    name="central-barrier",
    title="A barrier with a coordinator",
    problem=BARRIER,
    service=central_pb2.DESCRIPTOR.services_by_name["CentralBarrier"],
    model=Model(),
    cost="2(N−1) per round",
    properties=(*PROPERTIES, message_cost("2(N−1) messages per round", allowance)),
    settle_s=5.0,
    reference=Path(__file__).with_name("reference.py"),
    handout=Path(__file__).with_suffix(".md"),
    search=Search(runs={"reordered": 500}),
)
