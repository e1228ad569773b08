"""Gathers the scene: all that the diagram draws, as JSON data for templates/run.js.

A row is one event. Everything else points to rows by their index, and to nodes by their lane.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from partita.engine.assumptions import views
from partita.engine.figures import Caption, Cut, Edge, Phase, Wait
from partita.model.limits import MAX_REPORT_EVENTS, MAX_STATE_EVENTS
from partita.model.trace import Inject, Send, State
from partita.report.entries import SAYS, entries
from partita.report.fault_tracker import bands
from partita.report.own_rpcs import protos_in
from partita.report.page.graph import Graph
from partita.report.palette import COLOURS, colours_of
from partita.report.program_steps import steps_of
from partita.report.record import Record
from partita.report.text import printable, shorten

_DETAIL_CHARS = 4_000
_TEXT_BUDGET = 30_000_000
_REAL_STEP_S = 0.002
"""On real nodes, events this close together are taken for one step."""


def window(record: Record, span: range) -> range:
    """Cuts `span` to what a page can hold: what led up to the violation, or else its start."""
    stop = min(span.stop, (record.violation_at or 0) + MAX_REPORT_EVENTS // 10)
    start = max(span.start, stop - MAX_REPORT_EVENTS)
    return range(start, min(span.stop, start + MAX_REPORT_EVENTS))


class _Texts(dict[str, int]):
    """Gives each distinct text an index. Past the budget, new ones are cut short."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self._left = _TEXT_BUDGET

    def __missing__(self, text: str) -> int:
        self.kept.append(shorten(text, _DETAIL_CHARS if self._left > 0 else 100))
        self._left -= len(self.kept[-1])
        self[text] = len(self.kept) - 1
        return len(self.kept) - 1


def scene(record: Record, span: range) -> dict[str, Any]:
    scenario, algorithm, first = record.scenario, record.algorithm, span.start
    layout = views(algorithm.model, scenario.nodes, scenario.topology)
    mesh = all(len(view.peers) == len(layout) - 1 for view in layout.values())
    nodes = sorted(scenario.nodes) if mesh else list(scenario.nodes)
    lanes: dict[int | None, int] = {node: lane for lane, node in enumerate(nodes)}
    texts, graph = _Texts(), Graph(nodes, layout, scenario.topology)

    def row_at(position: int) -> int:
        return max(-1, min(position, span.stop) - first)

    rows = [
        (
            *(round(each.time, 6), texts[each.kind], lanes.get(each.node, -1)),
            *(texts[each.name], texts[each.label], texts[each.detail], texts[each.note]),
            *(lanes.get(each.peer, -1), -1 if each.cause is None else row_at(each.cause)),
            -1 if each.request is None else row_at(each.request),
        )
        for each in entries(algorithm, record.events, span)
    ]
    sent_at = {send.message: position for position, send in record.history.all(Send)}
    earlier, at = _attributes(record, first), record.violation_at
    states = [position for position, _ in record.history.all(State)]
    return {
        "first": first,
        "nodes": nodes,
        "roles": [layout[node].roles.get(node, "") for node in nodes],
        **graph.data,
        "drawn": [
            (
                *(row_at(each.at), row_at(span.stop if each.until is None else each.until)),
                *(*ends, texts[printable(each.text)], each.style),
            )
            for each in record.figures
            if isinstance(each, Edge) and each.node in lanes and each.at < span.stop
            if each.until is None or each.until >= first
            if (ends := graph.ends(each))
        ],
        "types": record.types,
        "typeColours": colours_of(record.types),
        "colours": COLOURS,
        "says": SAYS,
        "certain": record.history.certain,
        "statesEnd": row_at(states[-1]) if len(states) >= MAX_STATE_EVENTS else len(rows),
        "stepGap": 0 if record.result.get("backend") == "sim" else _REAL_STEP_S,
        "earlier": [earlier[node] for node in nodes],
        "texts": texts.kept,
        "rows": rows,
        "bands": [
            {
                "kind": band.fault.kind,
                "text": str(band.fault),
                "from": row_at(band.start),
                "to": row_at(band.stop),
                "lane": lanes.get(band.fault.node, -1),
                "link": [lanes.get(node, -1) for node in band.fault.link or ()],
                "bothWays": band.fault.both_ways,
                "groups": [[lanes.get(node, -1) for node in group] for group in band.fault.groups],
            }
            for band in bands(record.history)
            if band.start < span.stop and band.stop >= first
        ],
        "phases": [
            (lanes[phase.node], row_at(phase.at), row_at(stop), texts[phase.text], phase.strong)
            for phase, stop in _phases(record)
            if phase.node in lanes and phase.at < span.stop and stop >= first
        ],
        "captions": [
            (row_at(each.at), texts[printable(each.text)])
            for each in record.figures
            if isinstance(each, Caption) and each.at in span
        ],
        "waits": [
            (row_at(each.since), row_at(each.at), texts[printable(each.text)])
            for each in record.figures
            if isinstance(each, Wait) and each.at in span
        ],
        "cuts": [
            {
                "name": printable(cut.name),
                "after": sorted(
                    (lanes[n], row_at(at)) for n, at in cut.after.items() if n in lanes
                ),
                "crossing": [row_at(sent_at[m]) for m in cut.crossing if m in sent_at],
            }
            for cut in record.figures
            if isinstance(cut, Cut) and any(at in span for at in cut.after.values())
        ],
        "focus": None if at is None else row_at(_focus(record, at)),
        "marks": [row_at(p) for v in record.violations[:1] for p in v["events"] if p in span],
        "violation": {"property": printable(record.violations[0]["property"]), "row": row_at(at)}
        if at is not None and at in span
        else None,
    }


def _focus(record: Record, violation_at: int) -> int:
    """Returns where the page opens. A program's run that fails at its end ends in heartbeats."""
    events, marks = record.events, record.violations[0]["events"]
    if protos_in(events) is None or violation_at in marks:
        return violation_at
    news = [s.position for s in steps_of(events, marks) if not (s.repeats or s.resembles)]
    faults = [position for position, _ in record.history.all(Inject)]
    return max([*marks, *faults] if marks else news, default=violation_at)


def _attributes(record: Record, before: int) -> defaultdict[int | None, dict[str, str]]:
    """Returns the attributes that each node had before that position."""
    known: defaultdict[int | None, dict[str, str]] = defaultdict(dict)
    for event in record.events[:before]:
        if isinstance(event, State):
            known[event.node] |= event.changes
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            known[event.fault.node] = {}
    return known


def _phases(record: Record) -> Iterator[tuple[Phase, int]]:
    """Yields each phase with the position of its end. Of two at one position, the later counts."""
    crashes = [
        Phase(position, event.fault.node)
        for position, event in record.history.all(Inject)
        if event.fault.kind == "crash" and event.fault.node
    ]
    given = [each for each in record.figures if isinstance(each, Phase)]
    changes = {(each.at, each.node): each for each in [*given, *crashes]}
    current: dict[int, Phase] = {}
    for (position, node), phase in sorted(changes.items()):
        before = current.setdefault(node, phase)
        if (before.text, before.strong) != (phase.text, phase.strong):
            current[node] = phase
            if before.text:
                yield before, position
    yield from ((phase, len(record.events)) for phase in current.values() if phase.text)
