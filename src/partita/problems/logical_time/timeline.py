"""Reads a run's events and their order from calls, messages and reports. No stamp is read here."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Any, Literal

from partita.kit import Call, Finding, History, per_history
from partita.kit.text import quoted
from partita.kit.trace import Deliver, HappenedBefore, Invoke, Report, Send
from partita.problems.logical_time.script import EventKey, name_in

_NEVER_REPORTED = -1


@dataclass(slots=True, eq=False)
class ClockEvent:
    """An event that a node has to report, because a call or a Note has reached it."""

    node: int
    name: str
    kind: Literal["step", "send", "receipt"]
    due_at: int
    """The position of the call, or of the Note's arrival."""
    call: Call[Any, Any] | None = None
    """For a step or a send: the client's call."""
    to: int = 0
    """For a send: the node that its Note is for."""
    note_sent: bool = False
    send: "ClockEvent | None" = None
    """For a receipt: the send of its Note."""
    reported_at: int = _NEVER_REPORTED

    @property
    def reported(self) -> bool:
        return self.reported_at != _NEVER_REPORTED

    def __str__(self) -> str:
        what = "step" if self.kind == "step" else f"{self.kind} of"
        return f"node {self.node}'s {what} {self.name}"


class Timeline:
    """The events of one run, and which of them happened before which."""

    def __init__(self, history: History) -> None:
        self.expected: list[ClockEvent] = []
        self.reported: dict[int, ClockEvent] = {}
        """The events that were reported, by the position of the report."""
        self.mismatches: list[Finding] = []
        """A finding for each report or Note that fits no call, or comes out of order."""
        self._unreported: defaultdict[EventKey, deque[ClockEvent]] = defaultdict(deque)
        self._sends: dict[EventKey, ClockEvent] = {}
        self._send_by_message: dict[int, ClockEvent] = {}
        self._reported_at: dict[EventKey, int] = {}
        self._has_all_calls = history.has_all_calls
        self._from_before_load: set[EventKey] = set()
        calls = {call.at: call for call in history.calls("Step", "Post")}
        for at, event in history.merged(Invoke, Send, Deliver, Report):
            if isinstance(event, Report):
                self._add_report(at, event)
            elif isinstance(event, Send):
                self._add_note(at, event)
            elif isinstance(event, Deliver):
                if send := self._send_by_message.get(event.message):
                    self._expect(ClockEvent(event.node, send.name, "receipt", at, send=send))
            elif at in calls:
                self._add_call(calls[at])
        self._check_call_order()
        nodes = {at: event.node for at, event in self.reported.items()}
        self.happened = HappenedBefore(nodes, self._causes(history))

    def _causes(self, history: History) -> dict[int, list[int]]:
        """Returns what each event follows at another node: a send, or a script's `after`."""
        causes = {at: [event.send.reported_at] for at, event in self.reported.items() if event.send}
        lines = {line.event: line for line in history.scenario.workload.script or ()}
        for line in lines.values():
            if line.after and {line.key, lines[line.after].key} <= self._reported_at.keys():
                causes[self._reported_at[line.key]] = [self._reported_at[lines[line.after].key]]
        return causes

    def _expect(self, event: ClockEvent) -> None:
        self.expected.append(event)
        unreported = self._unreported[event.node, event.name]
        if event.call:
            unreported.clear()  # A call that is made again takes the place of one that failed.
        unreported.append(event)

    def _add_call(self, call: Call[Any, Any]) -> None:
        name = call.request.name
        if call.rpc == "Step":
            self._expect(ClockEvent(call.node, name, "step", call.at, call))
        else:
            send = ClockEvent(call.node, name, "send", call.at, call, to=call.request.to)
            self._sends[call.node, name] = send
            self._expect(send)

    def _add_note(self, at: int, note: Send) -> None:
        if note.node == note.to:
            return
        name = name_in(note.data)
        send = self._sends.get((note.node, name))
        if send and send.to == note.to:
            send.note_sent = True
            self._send_by_message[note.message] = send
        elif send or self._has_all_calls:  # Otherwise the Post may have come before the load.
            but = f"that Post was for node {send.to}" if send else "had no Post of that name"
            text = f"node {note.node} sent node {note.to} a Note named {quoted(name)}, but {but}"
            self.mismatches.append(Finding(text, (at,)))

    def _add_report(self, at: int, report: Report) -> None:
        name = name_in(report.data)
        key = report.node, name
        if unreported := self._unreported.get(key):
            event = self.reported[at] = unreported.popleft()
            self._reported_at[key] = event.reported_at = at
        elif (first_at := self._reported_at.get(key)) is not None:
            text = f"{self.reported[first_at]} was reported twice"
            self.mismatches.append(Finding(text, (first_at, at)))
        elif not self._has_all_calls and name and key not in self._from_before_load:
            self._from_before_load.add(key)  # Its call or its Note may be from before the load.
        else:
            text = (
                f"node {report.node} reported an Event named {quoted(name)}, but no Step, Post "
                "or Note of that name had reached it"
            )
            self.mismatches.append(Finding(text, (at,)))

    def _check_call_order(self) -> None:
        """Objects to each event that is reported after one whose call began after its return."""
        latest: dict[int, ClockEvent] = {}
        for at, event in self.reported.items():
            if not event.call:
                continue
            other = latest.setdefault(event.node, event)
            if event.due_at > other.due_at:
                latest[event.node] = event
            elif event.call.returned_at is not None and event.call.returned_at < other.due_at:
                text = f"{other} was reported before {event}, which the client asked for first"
                self.mismatches.append(Finding(text, (other.reported_at, at)))


timeline_of = per_history(Timeline)
