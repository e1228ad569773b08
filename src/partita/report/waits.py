"""Lists a simulated program's threads that were held up, or still waited when a run failed."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from partita.model.trace import Event, Preempted, Waiting
from partita.model.units import plural
from partita.model.verdict import Violation
from partita.report.text import printable, shorten

_MAX_WAITS, _MAX_PLACES = 10, 4
_WAIT_CHARS = 220


def may_be_stuck(wait: Waiting) -> bool:
    """Whether a wait may be a hang, unlike a sleep between two rounds of work."""
    return bool(wait.call or wait.for_ever or wait.in_the_way)


def stuck_threads(events: Sequence[Event], violation: Violation) -> Iterator[RenderableType]:
    """Lists the waits: full thread pools first, then the nodes that the violation marks."""
    waits = [e for e in events if isinstance(e, Waiting) and e.what and may_be_stuck(e)]
    if not (violation.at_end and waits):
        return
    blamed = {getattr(events[position], "node", 0) for position in violation.events}
    waits.sort(key=lambda wait: (bool(wait.where), wait.node not in blamed, wait.node))
    yield Text("Still waiting at the end:")
    for wait in waits[:_MAX_WAITS]:
        place = f"node {wait.node}, {wait.where}" if wait.where else f"node {wait.node}"
        what = shorten(printable(wait.what), _WAIT_CHARS)
        yield _item(place, what)
    if len(waits) > _MAX_WAITS:
        yield Text(f"│ and {plural(len(waits) - _MAX_WAITS, 'other')}", "dim")


def held_threads(events: Sequence[Event], violation: Violation) -> Iterator[RenderableType]:
    """Quotes the last few lines at which the search switched threads before the violation."""
    if violation.events and not violation.at_end:
        events = events[: max(violation.events)]
    held = (event for event in events if isinstance(event, Preempted))
    places = {event.where: event.code for event in held if event.where}
    if not places:
        return
    yield Text("Other threads ran while one was held up here, as can happen at any line:")
    for where, code in list(places.items())[-_MAX_PLACES:]:
        yield _item(where, shorten(printable(code), _WAIT_CHARS))


def _item(place: str, text: str) -> Table:
    """Formats an item of a list, whose text is indented where it wraps."""
    item = Table.grid()
    item.add_column(no_wrap=True)
    item.add_column(overflow="fold")
    item.add_row(Text("│ ", "dim"), Text.assemble((printable(place), "bold"), f": {text}"))
    return item
