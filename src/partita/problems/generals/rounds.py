"""Computes the size of OM(f): its parameter, its messages and the traitors that it outlasts."""

from math import perm

from partita.kit import Scenario

MOST_MESSAGES = 250_000
"""An agreement that needs more is not begun."""
_USUAL_MESSAGES = 20_000


def _count_messages(generals: int, f: int) -> int:
    return sum(perm(generals - 1, length) for length in range(1, f + 2))


def f_of(scenario: Scenario) -> int:
    """Returns the parameter `f`, or its default for the scenario's number of generals."""
    if (asked := scenario.params["f"]) is not None:
        return int(asked)
    generals, f = len(scenario.nodes), 1
    while 3 * (f + 1) < generals and _count_messages(generals, f + 1) <= _USUAL_MESSAGES:
        f += 1
    return f


def messages_per_agreement(scenario: Scenario) -> int:
    return _count_messages(len(scenario.nodes), f_of(scenario))


def most_traitors(scenario: Scenario) -> int:
    """Returns how many traitors OM(f) outlasts: k ≤ f among more than 2k + f generals."""
    f = f_of(scenario)
    return max(0, min(f, (len(scenario.nodes) - 1 - f) // 2))
