"""A run's events and their order, from calls, messages and reports. No stamp is read here."""

from collections import defaultdict, deque
from dataclasses import dataclass
from typing import Literal

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Deliver, HappenedBefore, Invoke, Report, Return, Send
from partita.problems.logical_time.script import Key, name_in
from partita.v1.logical_time.logical_time_pb2 import PostRequest

_NEVER_REPORTED = -1


@dataclass(slots=True, eq=False)
class Occurrence:
    """An event that a node has been given cause for, by a call or by a Note."""

    node: int
    name: str
    kind: Literal["step", "send", "receipt"]
    due_at: int
    """The position of its Invoke or Deliver."""
    call: int = 0
    to: int = 0
    post: "Occurrence | None" = None
    """The send that a receipt belongs to."""
    sent: bool = False
    reported_at: int = _NEVER_REPORTED

    @property
    def reported(self) -> bool:
        return self.reported_at != _NEVER_REPORTED

    def __str__(self) -> str:
        what = "step" if self.kind == "step" else f"{self.kind} of"
        return f"node {self.node}'s {what} {self.name}"


class Timeline:
    def __init__(self, history: History) -> None:
        self.due: list[Occurrence] = []
        self.events: dict[int, Occurrence] = {}
        """Those that were reported, by the position of the report."""
        self.flaws: list[Finding] = []
        """Reports and Notes that fit nothing."""
        self._open: defaultdict[Key, deque[Occurrence]] = defaultdict(deque)
        self._posts: dict[Key, Occurrence] = {}
        self._notes: dict[int, Occurrence] = {}
        self._reports: dict[Key, int] = {}
        self._has_all_calls = history.has_all_calls
        self._earlier: set[Key] = set()
        for position, event in history.merged(Invoke, Send, Deliver, Report):
            if isinstance(event, Report):
                self._report(position, event)
            elif isinstance(event, Invoke):
                self._invoke(position, event)
            elif isinstance(event, Send):
                self._send(position, event)
            elif isinstance(event, Deliver) and (post := self._notes.get(event.message)):
                self._expect(Occurrence(event.node, post.name, "receipt", position, post=post))
        self._require_call_order(history)

        causes = {at: [each.post.reported_at] for at, each in self.events.items() if each.post}
        lines = {line.event: line for line in history.scenario.workload.script or ()}
        for line in lines.values():
            if line.after and {line.key, lines[line.after].key} <= self._reports.keys():
                causes[self._reports[line.key]] = [self._reports[lines[line.after].key]]
        self.happened = HappenedBefore({at: e.node for at, e in self.events.items()}, causes)

    def _expect(self, occurrence: Occurrence) -> Occurrence:
        self.due.append(occurrence)
        waiting = self._open[occurrence.node, occurrence.name]
        if not occurrence.post:
            waiting.clear()  # A call that is made again takes the place of one that failed.
        waiting.append(occurrence)
        return occurrence

    def _invoke(self, position: int, invoke: Invoke) -> None:
        node, call = invoke.node, invoke.call
        if invoke.rpc == "Step":
            self._expect(Occurrence(node, name_in(invoke.data), "step", position, call))
        elif invoke.rpc == "Post":
            request = parse(PostRequest, invoke.data)
            post = Occurrence(node, request.name, "send", position, call, request.to)
            self._posts[node, request.name] = self._expect(post)

    def _send(self, position: int, send: Send) -> None:
        if send.node == send.to:
            return
        post = self._posts.get((send.node, name := name_in(send.data)))
        if post and post.to == send.to:
            self._notes[send.message], post.sent = post, True
            return
        if not post and not self._has_all_calls:  # The Post may have come before the load.
            return
        but = f"that Post was for node {post.to}" if post else "had no Post of that name"
        message = f"node {send.node} sent node {send.to} a Note named {name[:40]!r}, but {but}"
        self.flaws.append(Finding(message, (position,)))

    def _report(self, position: int, report: Report) -> None:
        key = report.node, name_in(report.data)
        if waiting := self._open.get(key):
            self.events[position] = occurrence = waiting.popleft()
            self._reports[key] = occurrence.reported_at = position
        elif (first := self._reports.get(key)) is not None:
            self.flaws.append(
                Finding(f"{self.events[first]} was reported twice", (first, position))
            )
        elif not self._has_all_calls and key[1] and key not in self._earlier:
            self._earlier.add(key)  # Its call or its Note may be from before the load.
        else:
            message = (
                f"node {report.node} reported an Event named {key[1][:40]!r}, but no Step, Post "
                "or Note of that name had reached it"
            )
            self.flaws.append(Finding(message, (position,)))

    def _require_call_order(self, history: History) -> None:
        returned = {event.call: position for position, event in history.all(Return)}
        latest: dict[int, Occurrence] = {}
        for position, event in self.events.items():
            if event.post:
                continue
            other = latest.setdefault(event.node, event)
            if event.due_at > other.due_at:
                latest[event.node] = event
            elif returned.get(event.call, other.due_at) < other.due_at:
                message = f"{other} was reported before {event}, which the client asked for first"
                self.flaws.append(Finding(message, (other.reported_at, position)))


timeline = per_history(Timeline)
