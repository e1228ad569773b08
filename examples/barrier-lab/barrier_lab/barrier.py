"""The problem: what clients do, and what they are promised."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from barrier_lab import barrier_pb2
from partita.kit import (
    Call,
    CheckResult,
    Client,
    Counts,
    Display,
    DurationSpan,
    Finding,
    History,
    NotJudged,
    Pauses,
    Problem,
    Varies,
    Workload,
    calls_return,
    in_order,
    safety,
)


class Rounds(Workload):
    smallest_in_words = "there are two rounds"

    rounds: Annotated[Counts, Varies((2, 2), (1, 4), (1, 4))] = (3, 3)
    """How often each client calls Wait."""
    think: Annotated[DurationSpan, Pauses(1, 10)] = (0.0, 0.02)
    """Before each call."""

    async def run(self, client: Client) -> None:
        rounds = client.stream("rounds").between(*self.rounds)

        async def one_client(node: int) -> None:
            choices = client.stream("client {}", node)
            for _ in range(rounds):
                await client.sleep(choices.seconds(self.think))
                await client.call(node, "Wait")

        await client.together(map(one_client, client.nodes))


@safety("no-early-leaver")
def no_early_leaver(history: History) -> CheckResult:
    """Nobody passes a barrier that some node has not reached."""
    if not history.returns():
        return NotJudged("no node passed the barrier")
    arrivals: Counter[int] = Counter()
    for step in in_order(history.calls(), history.returns()):
        if isinstance(step, Call):
            arrivals[step.node] += 1
            continue
        last = min(history.nodes, key=lambda node: arrivals[node])
        if arrivals[last] < arrivals[step.node]:
            message = f"node {step.node} passed the barrier before node {last} had reached it"
            return Finding(message, (step.at,))
    return None


PROPERTIES = (no_early_leaver, calls_return("liveness", "Every Wait returns."))

BARRIER = Problem(
    name="barrier",
    service=barrier_pb2.DESCRIPTOR.services_by_name["Barrier"],
    workload=Rounds,
    handout=Path(__file__).with_suffix(".md"),
    waits_in={"Wait"},
    display=Display(outcomes={"Wait": "passes"}),
)
