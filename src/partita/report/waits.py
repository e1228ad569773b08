"""Lists a simulated program's threads that still waited when a run failed on liveness."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from partita.model.trace import Event, Waiting
from partita.model.units import plural
from partita.model.verdict import Violation
from partita.report.text import printable, shorten

_MAX_WAITS = 10
_WAIT_CHARS = 220


def may_be_stuck(wait: Waiting) -> bool:
    """A thread that sleeps between two rounds of its work is not."""
    return bool(wait.call or wait.for_ever)


def stuck_threads(events: Sequence[Event], violation: Violation) -> Iterator[Text]:
    """If there are too many, those of the nodes that the violation marks come first."""
    waits = [e for e in events if isinstance(e, Waiting) and e.what and may_be_stuck(e)]
    if not (violation.at_end and waits):
        return
    blamed = {getattr(events[position], "node", 0) for position in violation.events}
    waits.sort(key=lambda wait: (wait.node not in blamed, wait.node))
    yield Text("Still waiting at the end:")
    for wait in waits[:_MAX_WAITS]:
        place = f"node {wait.node}, {wait.where}" if wait.where else f"node {wait.node}"
        what = shorten(printable(wait.what), _WAIT_CHARS)
        yield Text.assemble(("│ ", "dim"), (printable(place), "bold"), f": {what}")
    if len(waits) > _MAX_WAITS:
        yield Text(f"│ and {plural(len(waits) - _MAX_WAITS, 'other')}", "dim")
