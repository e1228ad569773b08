"""Puts a run's events into the rows and cells of the terminal's diagram."""

from collections import Counter
from dataclasses import dataclass, field

from rich.text import Text

from partita.engine.spec import Algorithm
from partita.model.trace import (
    Abort,
    Deliver,
    Drop,
    Event,
    Failure,
    Inject,
    Invoke,
    Lift,
    Log,
    Preempted,
    Remark,
    Report,
    Return,
    Send,
    State,
    Waiting,
)
from partita.report.text import (
    before_forging,
    body,
    failed_text,
    message_text,
    preempted_text,
    printable,
    shorten,
    waiting_text,
)

_CALL, _OUTCOME, _FORGED = "cyan", "bold", "magenta"


@dataclass
class Cell:
    text: str
    style: str = ""
    marked: bool = False
    receivers: list[int] = field(default_factory=list)
    answers: dict[tuple[str, str], list[int]] = field(default_factory=dict)
    """Under a call: who answered, by arrow and text."""

    def render(self) -> Text:
        to = " ──▶ " + ",".join(map(str, self.receivers)) if self.receivers else ""
        if self.marked:
            lines = [Text(f"{self.text}{to}  ✗", "bold red")]
        else:
            lines = [Text(self.text + to, self.style)]
        for (arrow, text), nodes in self.answers.items():
            lines.append(Text(f"{arrow} {','.join(map(str, nodes))} {text}", "dim"))
        return Text("\n").join(lines)


def arrival(event: Deliver | Drop, send: Send, text: str, style: str, marked: bool = False) -> Cell:
    """Returns the receiver's cell for a message that is delivered or lost."""
    if isinstance(event, Drop):
        return Cell(f"✕── {send.node} {text} ({event.reason})", "yellow", marked)
    return Cell(f"◀── {send.node} {text}", style, marked)


@dataclass
class Row:
    time: float
    cells: dict[int, list[Cell]] = field(default_factory=dict)
    note: str = ""
    """A text that spans all lanes."""
    fault: bool = False
    after_gap: bool = False
    """Steps before it are left out."""
    sent: set[int] = field(default_factory=set)
    last: int | None = None
    """The node whose step is still being added to."""

    def marked(self) -> list[int]:
        return [node for node, step in self.cells.items() if any(cell.marked for cell in step)]

    def render(self, node: int) -> Text:
        return Text("\n").join(cell.render() for cell in self.cells.get(node, ()))


class Rows:
    """Puts steps that fall together side by side, and folds messages that only repeat."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        self._sends: dict[int, Send] = {}
        self._deliveries: Counter[int] = Counter()
        self._repeats: Counter[tuple[int, int, str, bool]] = Counter()
        self._folding, self._may_fold = False, True
        self._reported: dict[int, bytes] = {}
        self._folded: Counter[str] = Counter()
        self.rows: list[Row] = []

    def unfold(self) -> None:
        """Stops folding the steps that repeat earlier ones."""
        self._may_fold = False

    def add(self, event: Event, *, marked: bool) -> None:
        if isinstance(event, Send):
            self._sends[event.message] = event
        elif isinstance(event, Deliver):
            self._deliveries[event.message] += 1
        if isinstance(event, Send | Deliver | Drop):
            if (send := self._sends.get(event.message)) and not self._folds(event, send, marked):
                self._add_message(event, send, marked)
        elif isinstance(event, Lift):
            self._note(event.time, f"{event.fault.kind} ends")
        elif isinstance(event, Inject):
            self._repeats.clear()
            if event.fault.node is None:
                self._note(event.time, str(event.fault))
            else:
                fault_cell = Cell(event.fault.kind.upper(), "bold yellow", marked)
                if clock := event.fault.clock:
                    drift = f", drift {clock.drift:+.2g}" if clock.drift else ""
                    fault_cell.text = f"clock is off by {clock.offset_s:+.4g}s{drift}"
                if event.fault.strategy:
                    fault_cell.text += f" ({shorten(', '.join(event.fault.strategy), 60)})"
                self.place(event.time, event.fault.node, fault_cell, alone=True)
                self.rows[-1].fault = event.fault.kind != "clock"
        elif self._folding and not marked and self._says_nothing_new(event):
            pass  # It belongs to a step that was folded away.
        elif cell := self.cell_of(event):
            cell.marked = marked
            if not isinstance(event, Log) and not self._says_nothing_new(event):
                self._repeats.clear()
            if isinstance(event, Report):
                self._reported[event.node] = event.data
            self.place(event.time, event.node, cell)  # type: ignore[union-attr]

    def close(self) -> None:
        if self._folded:
            counts = ", ".join(f"{count:,} more {name}" for name, count in self._folded.items())
            self.rows.append(Row(self.rows[-1].time, note=f"… {counts}"))
            self._folded.clear()

    def cell_of(self, event: Event) -> Cell | None:
        fields = body(self._algorithm.contract, event)
        match event:
            case Invoke():
                return Cell(message_text(event.rpc, fields), _CALL)
            case Return() if event.rpc in self._algorithm.problem.display.outcomes:
                return Cell(self._algorithm.problem.display.outcomes[event.rpc], _OUTCOME)
            case Return() if fields:
                return Cell(message_text(f"{event.rpc} returns ", fields), _OUTCOME)
            case Report():
                return Cell(f"reports {message_text(event.type, fields)}", _OUTCOME)
            case Abort():
                return Cell(failed_text("call", event.status), "yellow")
            case Log():
                return Cell(f"“{shorten(printable(event.text), 100)}”", "green")
            case State():
                changes = " ".join(f"{name}={text}" for name, text in event.changes.items())
                return Cell(shorten(printable(changes), 160), "dim")
            case Waiting():
                return Cell(waiting_text(event), "red")
            case Preempted():
                return Cell(preempted_text(event), "magenta")
            case Remark():
                return Cell(shorten(printable(event.text), 160), "magenta")
            case Failure():
                return Cell(event.blame.kind, "red")
        return None

    def _says_nothing_new(self, event: Event) -> bool:
        if isinstance(event, Report):
            return self._reported.get(event.node) == event.data
        return isinstance(event, State)

    def _folds(self, event: Send | Deliver | Drop, send: Send, marked: bool) -> bool:
        key = send.node, send.to, f"{send.type}{send.data!r:.200}", event is send
        self._repeats[key] += 1
        self._folding = self._may_fold and not marked and self._repeats[key] > 1
        if self._folding and event is send:
            self._folded[printable(send.type)] += 1
        return self._folding

    def _add_message(self, event: Send | Deliver | Drop, send: Send, marked: bool) -> None:
        text = message_text(send.type, body(self._algorithm.contract, send))
        style = ""
        if truth := before_forging(self._algorithm.contract, send):
            text, style = f"{text} forged", _FORGED
            if event is send:
                text += f" {message_text('from ', truth)}"
        if isinstance(event, Deliver) and self._deliveries[send.message] > 1:
            text += " (copy)"
        if isinstance(event, Deliver | Drop):
            cell = arrival(event, send, text, style, marked)
            self.place(event.time, event.node, cell, after=send.message)
        else:
            goes_on = self.rows and self.rows[-1].last == send.node and not self._folded
            last = self.rows[-1].cells[send.node][-1] if goes_on else None
            if last and last.receivers and last.text == text:
                last.receivers.append(send.to)
                last.marked |= marked
            else:
                self.place(event.time, send.node, Cell(text, style, marked, [send.to]))
            self.rows[-1].sent.add(send.message)
        if (truth and event is send) or (isinstance(event, Drop) and event.reason == "withheld"):
            self.rows[-1].fault = True

    def place(
        self, time: float, node: int, cell: Cell, after: int | None = None, *, alone: bool = False
    ) -> None:
        self.close()
        self._folding = False
        row = self.rows[-1] if self.rows and not alone else None
        if row and (row.note or abs(row.time - time) > 5e-4 or after in row.sent):
            row = None
        if row and row.last != node:
            # Which came first, a call or another node's outcome, has to be plain to see.
            styles = {cell.style, *(other.style for step in row.cells.values() for other in step)}
            if node in row.cells or {_CALL, _OUTCOME} <= styles:
                row = None
        if not row:
            self.rows.append(row := Row(time))
        row.cells.setdefault(node, []).append(cell)
        row.last = node

    def _note(self, time: float, text: str) -> None:
        self.close()
        self.rows.append(Row(time, note=text, fault=True))
