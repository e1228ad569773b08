"""Each general's rounds and decision, for a report."""

from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase
from partita.problems.generals.agreements import agreements_of, word
from partita.problems.generals.oral_checks import votes_on
from partita.problems.generals.rounds import f_of


def figures(history: History) -> Iterator[Figure]:
    (commander, *others), f = history.scenario.nodes, f_of(history.scenario)
    for agreement in agreements_of(history):
        order = agreement.order
        yield Phase(order.at, commander, f"orders {word(order.attack)}", strong=True)
        yield from (Phase(order.at, node, "round 1") for node in others)
        for (node, number), (_, at) in agreement.announced.items():
            if node != commander:
                yield Phase(at, node, f"round {number}")
        for node, decision in agreement.decisions.items():
            yield Phase(decision.at, node, f"{word(decision.attack)}s", agreement.is_loyal(node))
            votes = votes_on((commander,), node, agreement, others, f)
            yield Caption(decision.at, f"{sum(votes)} of {len(votes)} for attack")


def measures(history: History) -> dict[str, float]:
    outcomes = [
        len({said.attack for node, said in each.decisions.items() if each.is_loyal(node)}) == 1
        for each in agreements_of(history)
    ]
    share = {"loyal lieutenants agree (%)": 100 * sum(outcomes) / len(outcomes)} if outcomes else {}
    return {"rounds": f_of(history.scenario) + 1, **share}
