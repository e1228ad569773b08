"""Messages per multicast."""

from collections.abc import Callable, Mapping

from partita.kit import Formula, History, Property, message_cost
from partita.kit.text import plural
from partita.problems.multicast.ledger import ledger


def per_multicast(text: str, by_type: Callable[[int], Mapping[str, float]]) -> Formula:
    """From the number of nodes, `by_type` gives the most messages of each type."""
    return Formula(
        text,
        "multicast",
        lambda history: len(ledger(history).messages),
        lambda scenario: by_type(len(scenario.nodes)),
    )


def within(formula: Formula, free: str = "") -> Property:
    def allowance(history: History) -> tuple[int, str]:
        count, scenario = formula.units(history), history.scenario
        purpose = f"{plural(count, 'multicast')} on {plural(len(scenario.nodes), 'node')}"
        return int(count * formula.total(scenario)), purpose

    return message_cost(f"{formula.text} messages per multicast", allowance, free)
