"""Checks what the generals must achieve, whatever the algorithm."""

from collections import Counter

from partita.kit import (
    CheckResult,
    Finding,
    History,
    in_loads_too,
    kept_if,
    liveness,
    safety,
    unfinished_calls,
)
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Drop
from partita.problems.generals.agreements import Agreement, agreements_of, order_name


@safety("agreement")
def loyal_generals_agree(history: History) -> CheckResult:
    """All loyal generals decide alike. A commander's decision is the order that it was given."""
    tested = False
    for agreement in agreements_of(history):
        loyal = list(agreement.loyal_decisions.items())
        if agreement.is_loyal(agreement.commander):
            loyal.append((agreement.commander, agreement.order))
        tested = tested or len(loyal) > 1
        first_on_side = {value.attack: (node, value.at) for node, value in reversed(loyal)}
        if len(first_on_side) == 2:
            attacker, attack_at = first_on_side[True]
            retreater, retreat_at = first_on_side[False]
            text = f"node {attacker} attacks and node {retreater} retreats, though both are loyal"
            return Finding(
                f"{text} ({_faulty_nodes(agreement)})", tuple(sorted((attack_at, retreat_at)))
            )
    return kept_if(tested, "no two loyal generals decided")


@safety("validity")
def validity(history: History) -> CheckResult:
    """If the commander is loyal, every loyal lieutenant obeys it."""
    tested = False
    for agreement in agreements_of(history):
        commander, order = agreement.commander, agreement.order
        if not agreement.is_loyal(commander):
            continue
        for node, decision in agreement.loyal_decisions.items():
            tested = True
            if decision.attack != order.attack:
                return Finding(
                    f"the loyal commander, node {commander}, ordered {order_name(order.attack)}, "
                    f"but the loyal node {node} decided {order_name(decision.attack)} "
                    f"({_faulty_nodes(agreement)})",
                    (order.at, decision.at),
                )
    return kept_if(tested, "no loyal lieutenant decided under a loyal commander")


def _faulty_nodes(agreement: Agreement) -> str:
    parts = []
    if agreement.traitors:
        parts.append(f"{name_nodes(sorted(agreement.traitors))} forged or withheld messages")
    if agreement.crashed:
        parts.append(f"{name_nodes(sorted(agreement.crashed))} crashed")
    return "; ".join(parts) or "there was no traitor"


def any_decided(history: History) -> bool:
    return any(agreement.decisions for agreement in agreements_of(history))


@in_loads_too
@liveness("termination")
def termination(history: History) -> CheckResult:
    """Every call returns, and a node sends as many messages as it announces, so that all decide."""
    if finding := unfinished_calls(history):
        return finding
    if agreements := agreements_of(history):
        last = agreements[-1]
        if waiting := set(history.running) - {last.commander, *last.decisions, *last.crashed}:
            why, at = _why_stuck(history, last)
            return Finding(f"{name_nodes(sorted(waiting))} never decided: {why}", (at,))
    return kept_if(any_decided(history), "no lieutenant had to decide")


def _why_stuck(history: History, agreement: Agreement) -> tuple[str, int]:
    """Says why an agreement did not end, and returns the position that shows it."""
    sent = Counter((relay.node, len(relay.path)) for relay in agreement.relays)
    for (node, round), (messages, at) in agreement.announced.items():
        if sent[node, round] < messages and node not in agreement.crashed:
            why = (
                f"round {round} never ended. Node {node} announced {plural(messages, 'message')} "
                f"for it, but sent other nodes {sent[node, round]} with a path of that length"
            )
            return why, at
    ended = {*history.delivered_at, *(drop.message for _, drop in history.all(Drop))}
    for at, send in history.peer_sends:
        if send.message not in ended:
            return f"a fault still holds a message from node {send.node} to node {send.to}", at
    return f"round {agreement.rounds_over + 1} was never ended", agreement.order.at
