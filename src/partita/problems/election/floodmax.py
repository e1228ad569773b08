"""The FloodMax election: nodes flood the highest id that they know, for diameter rounds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from partita.kit import (
    Algorithm,
    Display,
    Field,
    Finding,
    Formula,
    History,
    Model,
    Parameters,
    Scenario,
    Search,
    formula_cost,
)
from partita.kit.figures import Caption
from partita.kit.text import name_nodes, plural
from partita.kit.topology import MAX_NODES, STRONGLY_CONNECTED, Shape, diameter
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.floodmax_pb2 import DESCRIPTOR, Highest


class Params(Parameters):
    diameter: Annotated[int, Field(ge=1, le=MAX_NODES)] | None = None
    """What the nodes are told. If not given, the truth."""

    @classmethod
    def derived(cls, scenario: Scenario) -> dict[str, int]:
        return {"diameter": _rounds(scenario)}


def _true_diameter(scenario: Scenario) -> int:
    return diameter(scenario.topology or Shape("mesh"), scenario.nodes)


def _rounds(scenario: Scenario) -> int:
    return scenario.params.get("diameter") or _true_diameter(scenario)


def _breaches(scenario: Scenario) -> Iterator[str]:
    """Names a diameter that is too small. One that is too large only costs more."""
    if (told := _rounds(scenario)) < (true := _true_diameter(scenario)):
        yield f"a diameter of {told} where it is {true}"


def _settle_s(scenario: Scenario) -> float:
    """Returns time to wake everyone and for every round, at half a second a hop."""
    return 4.0 + 0.625 * (_true_diameter(scenario) + _rounds(scenario))


_FORMULA = Formula(
    "diameter × directed links",
    "election",
    lambda history: 1,
    lambda scenario: {"Highest": _rounds(scenario) * scenario.link_count},
)


def _describe_run(history: History, elections: int) -> str:
    scenario = history.scenario
    return f"{plural(_rounds(scenario), 'round')} on {plural(scenario.link_count, 'link')}"


def _why_stuck(history: History) -> str | None:
    """Says what holds up the node that is furthest behind, if any has yet to report a Leader."""
    done = {report.node for report in history.reports(Leader)}
    waiting = [node for node in history.running if node not in done]
    if not waiting:
        return None
    rounds = defaultdict[int, int](int)
    heard = defaultdict[int, set[tuple[int, int]]](set)  # By node, each sender and round.
    for sent in history.sends_to_peers(Highest):
        rounds[sent.node] = max(rounds[sent.node], sent.message.round)
        if sent.event.message in history.delivered_at:
            heard[sent.to].add((sent.node, sent.message.round))
    node = min(waiting, key=lambda node: (rounds[node], not heard[node]))
    number = rounds[node]
    if not number and heard[node]:
        return f"Node {node} got a message, but never began round 1"
    if not number:
        return f"Node {node} never began round 1"
    incoming = sorted(other for other, peers in history.scenario.peers.items() if node in peers)
    if silent := [other for other in incoming if (other, number) not in heard[node]]:
        return f"In round {number}, node {node} has not heard from {name_nodes(silent)}"
    return f"Node {node} has heard every incoming neighbour in round {number}, but never ended it"


def _with_cause(history: History, finding: Finding) -> Finding:
    cause = _why_stuck(history)
    return replace(finding, message=f"{finding.message}. {cause}") if cause else finding


def _captions(history: History) -> Iterator[Caption]:
    """Marks where each node begins each round, with the highest id that it then knows."""
    begun = set()
    for sent in history.sends_to_peers(Highest):
        if (sent.node, sent.message.round) not in begun:
            begun.add((sent.node, sent.message.round))
            yield Caption(sent.at, f"round {sent.message.round}: {sent.message.id}")


ALGORITHM = Algorithm(
    name="floodmax",
    title="FloodMax election on any graph",
    problem=ELECTION,
    service=DESCRIPTOR.services_by_name["FloodMax"],
    model=Model(
        topology_name="strongly connected graph",
        knows="neighbours",
        min_nodes=2,
        shapes=STRONGLY_CONNECTED,
        breaches=_breaches,
    ),
    cost=_FORMULA.text,
    properties=(
        checks.agreement_always,
        checks.termination(_settle_s, {"Highest"}).on_finding(_with_cause),
        formula_cost(_FORMULA, limit=_FORMULA.text, describe=_describe_run),
    ),
    settle_s=_settle_s,
    black_box=(checks.agreement_always, checks.termination(_settle_s)),
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(nodes=(2, 8)),
    formula=_FORMULA,
    display=Display(figures=_captions),
)
