from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    Formula,
    History,
    Model,
    Scenario,
    Settings,
    message_cost,
    parse,
)
from partita.kit.figures import Caption
from partita.kit.text import name_nodes, plural
from partita.kit.topology import MAX_NODES, STRONGLY_CONNECTED, Shape, diameter
from partita.kit.trace import Deliver, Report
from partita.problems import files
from partita.problems.election import checks
from partita.problems.election.problem import ELECTION, optional_calls
from partita.v1.election import floodmax_pb2


class Params(Settings):
    diameter: Annotated[int, Field(ge=1, le=MAX_NODES)] | None = None
    """What the nodes are told. If not given, the truth."""


def _true_diameter(scenario: Scenario) -> int:
    return diameter(scenario.topology or Shape("mesh"), scenario.nodes)


def _rounds(scenario: Scenario) -> int:
    return scenario.params.get("diameter") or _true_diameter(scenario)


def _breaches(scenario: Scenario) -> Iterator[str]:
    """One that is too large only costs more."""
    if (told := _rounds(scenario)) < (true := _true_diameter(scenario)):
        yield f"a diameter of {told} where it is {true}"


def _settle_s(scenario: Scenario) -> float:
    """Time to wake everyone and for every round, at half a second a hop."""
    return 4.0 + 0.625 * (_true_diameter(scenario) + _rounds(scenario))


def _most_by_type(scenario: Scenario) -> dict[str, int]:
    return {"Highest": _rounds(scenario) * scenario.link_count}


def _allowance(history: History) -> tuple[int, str]:
    scenario = history.scenario
    rounds, links = plural(_rounds(scenario), "round"), plural(scenario.link_count, "link")
    return _most_by_type(scenario)["Highest"], f"{rounds} on {links}"


def _hold_up(history: History) -> str:
    """What keeps the node that is furthest behind in its round, if any has yet to report."""
    scenario, done = history.scenario, {report.node for _, report in history.all(Report)}
    if not (waiting := [node for node in history.running if node not in done]):
        return ""
    arrived = {event.message for _, event in history.all(Deliver)}
    rounds, heard = dict.fromkeys(waiting, 0), set()
    for _, send in history.peer_sends:
        number = parse(floodmax_pb2.Highest, send.data).round
        rounds[send.node] = max(rounds.get(send.node, 0), number)
        if send.message in arrived:
            heard.add((send.node, send.to, number))
    reached = {to for _, to, _ in heard}
    node = min(waiting, key=lambda node: (rounds[node], node not in reached))
    if not (number := rounds[node]):
        return f". Node {node} {'got a message, but ' * (node in reached)}never began round 1"
    incoming = sorted(other for other, peers in scenario.peers.items() if node in peers)
    if silent := [other for other in incoming if (other, node, number) not in heard]:
        return f". In round {number}, node {node} has not heard from {name_nodes(silent)}"
    return f". Node {node} has heard every incoming neighbour in round {number}, but never ended it"


_TERMINATION = checks.termination(_settle_s, {"Highest"})


def _unfinished(history: History) -> CheckResult:
    finding = _TERMINATION.check(history)
    if not isinstance(finding, Finding):
        return finding
    return replace(finding, message=finding.message + _hold_up(history))


def _captions(history: History) -> Iterator[Caption]:
    """Where each node begins each round, with the highest id that it then knows."""
    begun = set()
    for position, send in history.peer_sends:
        message = parse(floodmax_pb2.Highest, send.data)
        if (send.node, message.round) not in begun:
            begun.add((send.node, message.round))
            yield Caption(position, f"round {message.round}: {message.id}")


ALGORITHM = Algorithm(
    name="floodmax",
    title="FloodMax election on any graph",
    problem=ELECTION,
    service=floodmax_pb2.DESCRIPTOR.services_by_name["FloodMax"],
    model=Model(
        topology_name="strongly connected graph",
        knows="neighbours",
        min_nodes=2,
        shapes=STRONGLY_CONNECTED,
        breaches=_breaches,
    ),
    cost="diameter × directed links",
    properties=(
        checks.ALWAYS_AGREEMENT,
        replace(_TERMINATION, check=_unfinished),
        message_cost("diameter × directed links", _allowance),
    ),
    settle_s=_settle_s,
    black_box=(checks.ALWAYS_AGREEMENT, checks.termination(_settle_s, ())),
    optional_calls=optional_calls,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    derived_params=lambda scenario: {"diameter": _rounds(scenario)},
    search_nodes=(2, 8),
    formula=Formula("diameter × directed links", "election", lambda history: 1, _most_by_type),
    figures=_captions,
)
