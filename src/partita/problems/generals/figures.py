"""Shows each general's rounds and decision in reports, and how often they agree in sweeps."""

from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase
from partita.problems.generals.agreements import agreements_of, order_name
from partita.problems.generals.oral_checks import votes_on
from partita.problems.generals.rounds import f_of


def figures(history: History) -> Iterator[Figure]:
    commander, *lieutenants = history.nodes
    for agreement in agreements_of(history):
        order = agreement.order
        yield Phase(order.at, commander, f"orders {order_name(order.attack)}", strong=True)
        yield from (Phase(order.at, node, "round 1") for node in lieutenants)
        for (node, round), announcement in agreement.announced.items():
            if node != commander:
                yield Phase(announcement.at, node, f"round {round}")
        for node, decision in agreement.decisions.items():
            text = f"{order_name(decision.attack)}s"
            yield Phase(decision.at, node, text, strong=agreement.is_loyal(node))
            votes = votes_on((commander,), node, agreement, lieutenants, f_of(history.scenario))
            yield Caption(decision.at, f"{votes.count(True)} of {len(votes)} for attack")


def measures(history: History) -> dict[str, float]:
    found: dict[str, float] = {"rounds": f_of(history.scenario) + 1}
    if agreements := agreements_of(history):
        unanimous = [
            each
            for each in agreements
            if len({value.attack for value in each.loyal_decisions.values()}) == 1
        ]
        found["loyal lieutenants agree (%)"] = 100 * len(unanimous) / len(agreements)
    return found
