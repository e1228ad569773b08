"""What the generals must achieve, whatever the algorithm."""

from collections import Counter

from partita.kit import Finding, History, Property, in_loads_too, only_kept_if, unfinished_calls
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Deliver, Drop
from partita.problems.generals.agreements import Agreement, Said, agreements_of, word


def _loyal_decisions(agreement: Agreement) -> list[tuple[int, Said]]:
    return [pair for pair in agreement.decisions.items() if agreement.is_loyal(pair[0])]


def _blame(agreement: Agreement) -> str:
    parts = [
        f"{name_nodes(sorted(nodes))} {deed}"
        for nodes, deed in (
            (agreement.traitors, "forged or withheld messages"),
            (agreement.crashed, "crashed"),
        )
        if nodes
    ]
    return f" ({'; '.join(parts) or 'there was no traitor'})"


def _loyal_sides(agreement: Agreement) -> list[tuple[int, Said]]:
    loyal = _loyal_decisions(agreement)
    if agreement.is_loyal(agreement.commander):
        loyal.append((agreement.commander, agreement.order))
    return loyal


def _disagreement(history: History) -> Finding | None:
    for agreement in agreements_of(history):
        loyal = _loyal_sides(agreement)
        sides = {said.attack: (node, said.at) for node, said in reversed(loyal)}
        if len(sides) == 2:
            (attacker, one), (other, two) = sides[True], sides[False]
            text = f"node {attacker} attacks and node {other} retreats, though both are loyal"
            return Finding(text + _blame(agreement), tuple(sorted((one, two))))
    return None


AGREEMENT = only_kept_if(
    Property(
        "agreement",
        "All loyal generals decide alike. A commander's decision is the order that it was given.",
        _disagreement,
    ),
    lambda history: any(len(_loyal_sides(each)) > 1 for each in agreements_of(history)),
    "no two loyal generals decided",
)


def _disobedience(history: History) -> Finding | None:
    for agreement in agreements_of(history):
        commander, order = agreement.commander, agreement.order
        for node, decision in _loyal_decisions(agreement) if agreement.is_loyal(commander) else ():
            if decision.attack != order.attack:
                return Finding(
                    f"the loyal commander, node {commander}, ordered {word(order.attack)}, but the "
                    f"loyal node {node} decided {word(decision.attack)}{_blame(agreement)}",
                    (order.at, decision.at),
                )
    return None


def _had_to_obey(history: History) -> bool:
    agreements = agreements_of(history)
    return any(each.is_loyal(each.commander) and _loyal_decisions(each) for each in agreements)


def any_decided(history: History) -> bool:
    return any(agreement.decisions for agreement in agreements_of(history))


VALIDITY = only_kept_if(
    Property(
        "validity", "If the commander is loyal, every loyal lieutenant obeys it.", _disobedience
    ),
    _had_to_obey,
    "no loyal lieutenant decided under a loyal commander",
)


def _unfinished(history: History) -> Finding | None:
    if finding := unfinished_calls(history):
        return finding
    for last in agreements_of(history)[-1:]:
        waiting = set(history.running) - {last.commander, *last.decisions, *last.crashed}
        if waiting:
            why, events = _why_stuck(history, last)
            return Finding(f"{name_nodes(sorted(waiting))} never decided: {why}", events)
    return None


def _why_stuck(history: History, agreement: Agreement) -> tuple[str, tuple[int, ...]]:
    sent = Counter((told.node, len(told.path)) for told in agreement.told)
    for (node, number), (count, at) in agreement.announced.items():
        if sent[node, number] < count and node not in agreement.crashed:
            return (
                f"round {number} never ended. Node {node} announced {plural(count, 'message')} "
                f"for it, but sent other nodes {sent[node, number]} with a path of that length"
            ), (at,)
    landed = {e.message for _, e in history.all(Deliver)} | {
        e.message for _, e in history.all(Drop)
    }
    for at, send in history.peer_sends:
        if send.message not in landed:
            return f"a fault still holds a message from node {send.node} to node {send.to}", (at,)
    return f"round {agreement.rounds_over + 1} was never ended", (agreement.order.at,)


TERMINATION = only_kept_if(
    in_loads_too(
        Property(
            "termination",
            "Every call returns, and a node sends as many messages as it announces, so that all "
            "decide.",
            _unfinished,
            at_end=True,
        )
    ),
    any_decided,
    "no lieutenant had to decide",
)
