"""Chooses the steps of an ordinary program's run that fit a short diagram, and words them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import ceil
from typing import Any

from partita.engine.adapter import ONLY_CONFIRMED
from partita.engine.spec import Algorithm
from partita.model.trace import Deliver, Drop, Event, Inject, Invoke, Lift, Report, Return, Send
from partita.model.units import plural
from partita.report.diagram_rows import Cell, Row, Rows, arrival
from partita.report.program_steps import Step, steps_of
from partita.report.step_ranking import ranked
from partita.report.text import body, failed_text, message_text, printable

_MAX_LINES = 36
_MAX_MARKS = 12
_MAX_FAULTS = 12
_BOOKKEEPING = ("session", "sequence")
_MAX_TYPES_COUNTED = 5
_BROADCAST_S = 0.03
_FIELD_CHARS = 70


def program_rows(
    algorithm: Algorithm, protos: bytes, events: Sequence[Event], marks: set[int], lane_width: int
) -> tuple[list[Row], str]:
    """Returns the rows, and a remark on what they leave out."""
    steps, writer = steps_of(events, marks), _Writer(algorithm, protos)
    news = [step for step in steps if not step.repeats and writer.lines(step)]
    faults = _faults_and_triggers(events, news)
    marked = [step for step in news if step.position in marks][-_MAX_MARKS:]
    calls = defaultdict(list)
    for step in news:
        calls[step.call].append(step)
    chosen: set[int] = set()
    lines = 0
    for index, step in enumerate([*marked, *faults, *ranked(algorithm.contract, news, marked)]):
        if lines >= _MAX_LINES and index >= len(marked) + len(faults):
            break
        for part in [step] if step.call is None else calls[step.call]:
            if part.position not in chosen:
                chosen.add(part.position)
                lines += sum(ceil(len(line) / lane_width) for line in writer.lines(part))
    skipped = False
    for step in news:
        if step.position not in chosen:
            skipped = skipped or not step.resembles
            continue
        writer.add(step, marked=step.position in marks)
        writer.rows.rows[-1].after_gap |= skipped
        skipped = False
    return writer.rows.rows, _left_out([step for step in steps if step.position not in chosen])


def _faults_and_triggers(events: Sequence[Event], steps: list[Step]) -> list[Step]:
    """Returns the last faults, and the calls between nodes at whose very moment they came."""
    faults = [step for step in steps if isinstance(step.event, Inject | Lift)][-_MAX_FAULTS:]
    triggers = set()
    for fault in faults:
        before = events[fault.position - 1]
        at_once = isinstance(fault.event, Inject) and before.time == fault.event.time
        if at_once and isinstance(before, Send | Deliver):
            triggers.add(before.message)
    return faults + [
        step
        for step in steps
        if any(part and part.message in triggers for part in (step.send, step.answer))
    ]


def _left_out(steps: list[Step]) -> str:
    requests = (step.event for step in steps if isinstance(step.event, Send))
    types = Counter(printable(send.type) for send in requests if send.call >= 0)
    parts = [f"{count:,} {name}" for name, count in types.most_common(_MAX_TYPES_COUNTED)]
    if len(types) > _MAX_TYPES_COUNTED:
        parts.append(plural(len(types) - _MAX_TYPES_COUNTED, "other rpc"))
    for kind, noun in ((Invoke, "client call"), (Report, "report"), (Inject, "fault")):
        if count := sum(isinstance(step.event, kind) for step in steps):
            parts.append(plural(count, noun))
    return f"left out: {', '.join(parts)}" if parts else ""


class _Writer:
    def __init__(self, algorithm: Algorithm, protos: bytes) -> None:
        self._contract, self._protos = algorithm.contract, protos
        self._outcomes = algorithm.problem.display.outcomes
        self.rows = Rows(algorithm)

    def lines(self, step: Step) -> list[str]:
        """Returns what a step will say, which is nothing for a return that tells nothing."""
        if step.send:
            return self._cell(step, step.send).render().plain.split("\n")
        if isinstance(step.event, Inject | Lift):
            return [step.event.fault.kind]
        cell = self._outcome(step.event)
        return [cell.text] if cell else []

    def add(self, step: Step, *, marked: bool) -> None:
        event, send = step.event, step.send
        if isinstance(event, Inject | Lift):
            self.rows.add(event, marked=marked)
        elif cell := self._cell(step, send) if send else self._outcome(event):
            cell.marked = marked
            node = getattr(event, "node", 0)
            if not self._joins_broadcast(event.time, node, cell):
                self.rows.place(event.time, node, cell, alone=True)

    def _joins_broadcast(self, time: float, node: int, cell: Cell) -> bool:
        row = self.rows.rows[-1] if self.rows.rows else None
        if not row or node not in row.cells or time - row.time > _BROADCAST_S:
            return False
        last = row.cells[node][-1]
        if not cell.receivers or cell.text != last.text or cell.receivers[0] in last.receivers:
            return False
        last.receivers += cell.receivers
        last.marked |= cell.marked
        for answer, nodes in cell.answers.items():
            last.answers.setdefault(answer, []).extend(nodes)
        return True

    def _outcome(self, event: Event) -> Cell | None:
        cell = self.rows.cell_of(event)
        if cell and isinstance(event, Invoke):
            fields = _brief(body(self._contract, event) or {})
            told = {name: value for name, value in fields.items() if name not in _BOOKKEEPING}
            cell.text = message_text(event.rpc, told or fields)
        elif cell and isinstance(event, Return) and event.rpc not in self._outcomes:
            fields = body(self._contract, event) or {}
            told = {name: value for name, value in fields.items() if value}
            if not told and event.rpc not in ONLY_CONFIRMED:
                told = dict([*fields.items()][:1])  # An empty value is what was read.
            cell.text = message_text(f"{event.rpc} returns ", told)
        return cell

    def _cell(self, step: Step, send: Send) -> Cell:
        text, style = self._text(send, send.type), "yellow" if send.status else ""
        if isinstance(step.event, Deliver | Drop):
            return arrival(step.event, send, text, style)
        cell = Cell(text, style, receivers=[send.to])
        if isinstance(answer := step.answer, Drop):
            what = "" if answer.message == send.message else "reply "
            cell.answers["✕──", f"{what}lost ({answer.reason})"] = [send.to]
        elif step.unanswered:
            cell.answers["···", "no reply"] = [send.to]
        elif answer:
            said = self._text(answer, "" if answer.rpc else answer.type).strip()
            cell.answers["◀──", said or "OK"] = [send.to]
        return cell

    def _text(self, send: Send, name: str) -> str:
        if send.status:
            return failed_text(name, send.status, _FIELD_CHARS)
        return message_text(name, _brief(body(self._contract, send, self._protos)), _FIELD_CHARS)


def _brief(value: Any) -> Any:
    """Leaves out the fields that are zero or empty. `false` stays, as it is often the answer."""
    if isinstance(value, dict):
        return {name: _brief(item) for name, item in value.items() if item or item is False}
    return [_brief(item) for item in value] if isinstance(value, list) else value
