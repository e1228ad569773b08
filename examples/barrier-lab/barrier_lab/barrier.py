"""The problem: what clients do, and what they are promised."""

from collections import Counter
from pathlib import Path

from barrier_lab import barrier_pb2
from partita.engine.client import Client
from partita.engine.history import History
from partita.engine.settings import Counts, DurationSpan, Settings
from partita.engine.spec import CheckResult, Finding, NotJudged, Problem, Property
from partita.kit.termination import calls_return
from partita.model.trace import Invoke, Return


class Workload(Settings):
    rounds: Counts = (3, 3)
    think: DurationSpan = (0.0, 0.02)


async def workload(client: Client, settings: Workload) -> None:
    rounds = client.stream("rounds").between(*settings.rounds)

    async def one_client(node: int) -> None:
        choices = client.stream("client {}", node)
        for _ in range(rounds):
            await client.sleep(choices.seconds(settings.think))
            await client.call(node, "Wait")

    await client.together(map(one_client, client.nodes))


def early_leaver(history: History) -> CheckResult:
    if not history.all(Return):
        return NotJudged("no node passed the barrier")
    calls: Counter[int] = Counter()
    for position, event in history.merged(Invoke, Return):
        if isinstance(event, Invoke):
            calls[event.node] += 1
        elif isinstance(event, Return):
            last = min(history.scenario.nodes, key=lambda node: calls[node])
            if calls[last] < calls[event.node]:
                message = f"node {event.node} passed the barrier before node {last} had reached it"
                return Finding(message, (position,))
    return None


PROPERTIES = (
    Property(
        "no-early-leaver", "Nobody passes a barrier that some node has not reached.", early_leaver
    ),
    calls_return("liveness", "Every Wait returns."),
)

BARRIER = Problem(
    name="barrier",
    service=barrier_pb2.DESCRIPTOR.services_by_name["Barrier"],
    reports=(),
    settings=Workload,
    workload=workload,
    vary=lambda choices, nodes, pause_s: Workload.model_construct(
        rounds=(1, 4), think=(0.0, choices.pick([1, 10]) * pause_s)
    ),
    smallest=lambda nodes: [Workload.model_construct(rounds=(2, 2))],
    smallest_in_words="there are two rounds",
    handout=Path(__file__).with_suffix(".md"),
    waits_in=frozenset({"Wait"}),
    outcomes={"Wait": "passes"},
)
