"""The `message-cost` property, for any algorithm that has a formula."""

from collections.abc import Callable

from partita.engine.history import History, tally
from partita.engine.properties import CheckResult, Finding, NotJudged, Property, no_crash_or_loss
from partita.engine.spec_parts import Formula
from partita.kit.calm import when_calm
from partita.model.trace import Invoke
from partita.model.units import plural


def message_cost(
    formula: str,
    allowance: Callable[[History], tuple[int, str]],
    free: str = "",
    *,
    only_when_calm: bool = False,
) -> Property:
    """Returns the `message-cost` property, which is judged on runs with no crash or loss.

    `formula` is the limit in words. `allowance` returns the most messages that a run may send, and
    what for. Messages of the type `free` are not counted.
    """

    def check(history: History) -> CheckResult:
        sends = [pair for pair in history.peer_sends if pair[1].type != free]
        most, purpose = allowance(history)
        if not (most or history.all(Invoke) or sends):
            return NotJudged("nothing was asked for, and nothing sent")
        if len(sends) <= most:
            return None
        return Finding(
            f"{plural(len(sends), 'message')} for {purpose}, but the limit is {most:,}, "
            f"at {formula} ({tally(sends)})",
            (sends[most][0],),
        )

    meaning = f"Unless nodes crash or links fail, a run sends at most {formula}."
    if free:
        meaning += f" A `{free}` is not counted."
    cost = Property("message-cost", meaning, check, at_end=True, needs=(no_crash_or_loss,))
    return when_calm(cost, formula) if only_when_calm else cost


def formula_cost(
    formula: Formula,
    *,
    only_when_calm: bool = False,
    free: str = "",
    limit: str = "",
    describe: Callable[[History, int], str] | None = None,
) -> Property:
    """Returns the `message-cost` property that holds a run to the algorithm's formula.

    Set `only_when_calm` if a right solution may send again when a message is slow. Messages of the
    type `free` are not counted. `limit` words the formula in another way. From a run and its
    units, `describe` does so for the size of the run, which is by default `3 rounds on 4 nodes`.
    """

    def allowance(history: History) -> tuple[int, str]:
        units = formula.units(history)
        most = int(units * formula.total(history.scenario))
        if describe:
            return most, describe(history, units)
        return most, f"{plural(units, formula.per)} on {plural(len(history.nodes), 'node')}"

    limit = limit or f"{formula.text} messages per {formula.per}"
    return message_cost(limit, allowance, free, only_when_calm=only_when_calm)
