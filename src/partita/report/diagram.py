"""Draws a run in the terminal, with a lane for each node and time going down."""

from collections.abc import Sequence
from math import inf

from rich.table import Table
from rich.text import Text

from partita.engine.spec import Algorithm
from partita.model.trace import Event
from partita.model.units import name_nodes, plural
from partita.report.diagram_rows import Row, Rows
from partita.report.own_rpcs import protos_in
from partita.report.program_rows import program_rows
from partita.report.text import printable

_MAX_ROWS = 24
_LAST_EVENTS = 16
"""So many events before a violation are shown even if they repeat earlier ones."""
_FAULT_DISTANCE = 4
"""A fault is as worth showing as a row this far before a mark."""
_LEAST_LANE_WIDTH = 15


def draw(
    algorithm: Algorithm,
    nodes: Sequence[int],
    events: Sequence[Event],
    marks: Sequence[int],
    width: int,
    *,
    to_the_end: bool,
) -> list[Table | Text]:
    """Draws the rows that lead up to the last of `marks`, or `to_the_end` of the run."""
    shown = events if to_the_end or not marks else events[: max(marks) + 1]
    room = max(2, (width - 12) // (_LEAST_LANE_WIDTH + 2))
    protos, left_out = protos_in(shown), ""
    if protos is None:
        rows = _folded_rows(algorithm, shown, marks, to_the_end=to_the_end)
    else:
        lane_width = max(_LEAST_LANE_WIDTH, (width - 12) // min(room, len(nodes)) - 2)
        rows, left_out = program_rows(algorithm, protos, shown, set(marks), lane_width)

    culprits = [node for row in rows for node in row.marked()]
    lanes = sorted(list(dict.fromkeys([*culprits, *sorted(nodes)]))[:room])
    kept = [row for row in rows if row.note or row.cells.keys() & set(lanes)]
    if not kept:
        return []

    table = Table(box=None, padding=(0, 1), pad_edge=False, header_style="bold underline")
    table.add_column("time", style="dim", justify="right", no_wrap=True)
    for node in lanes:
        table.add_column(f"node {node}", overflow="fold")
    last_time = None
    for row in _within_limit(kept) if protos is None else kept:
        cells = [row.render(node) for node in lanes]
        if row.note:
            cells[0] = Text(
                printable(row.note), "dim" if row.note.startswith("…") else "bold yellow"
            )
        time = f"{row.time:.3f}s"
        if row.after_gap:
            table.add_row(f"… {time}", *cells)
        else:
            table.add_row("" if time == last_time else time, *cells)
        last_time = time
    hidden = sorted(set(nodes).difference(lanes))
    remarks = [f"no room for {name_nodes(hidden)}" if hidden else "", left_out]
    return [table, *(Text(f"({remark})", "dim") for remark in remarks if remark)]


def _folded_rows(
    algorithm: Algorithm, events: Sequence[Event], marks: Sequence[int], *, to_the_end: bool
) -> list[Row]:
    rows, marked = Rows(algorithm), set(marks)
    for position, event in enumerate(events):
        if marks and not to_the_end and position == max(0, len(events) - _LAST_EVENTS):
            rows.unfold()
        rows.add(event, marked=position in marked)
    rows.close()
    return rows.rows


def _within_limit(rows: list[Row]) -> list[Row]:
    """Keeps the marked rows, then the faults, then those just before a mark, then the last."""
    if len(rows) <= _MAX_ROWS:
        return rows
    distance: dict[int, float] = {}
    next_mark = len(rows) - 1
    for index in reversed(range(len(rows))):
        if rows[index].marked():
            next_mark = index
        distance[index] = min(next_mark - index, _FAULT_DISTANCE if rows[index].fault else inf)
    kept, previous = [], -1
    for index in sorted(sorted(distance, key=distance.__getitem__)[:_MAX_ROWS]):
        if skipped := index - previous - 1:
            kept.append(Row(rows[previous + 1].time, note=f"… {plural(skipped, 'row')} left out"))
        kept.append(rows[index])
        previous = index
    return kept
