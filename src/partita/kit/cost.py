"""The `message-cost` property, for any algorithm that has a formula."""

from collections.abc import Callable

from partita.engine.history import History, tally
from partita.engine.properties import no_crash_or_loss
from partita.engine.spec import CheckResult, Finding, NotJudged, Property
from partita.model.trace import Invoke
from partita.model.units import plural


def message_cost(
    formula: str, allowance: Callable[[History], tuple[int, str]], free: str = ""
) -> Property:
    """`allowance` gives the most that a run may send, and says what for. Messages of the type
    `free` are not counted."""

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
    return Property(
        "message-cost",
        meaning,
        check,
        at_end=True,
        needs=(no_crash_or_loss,),
    )
