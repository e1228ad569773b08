"""Each call, with the requests, executions and replies that belong to it."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Abort, Deliver, Inject, Invoke, Report, Return, Send
from partita.problems.rpc_semantics.bank import memo_of
from partita.problems.rpc_semantics.workload import SEMANTICS
from partita.v1.rpc_semantics import rpc_semantics_pb2 as pb

_WORDS = {number: word for word, number in SEMANTICS.items()}
_QUOTED_CHARS = 40


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    semantics: str
    order: pb.Order
    returned_at: int | None = None
    aborted: bool = False
    result: pb.Result | None = None
    requests: list[int] = field(default_factory=list)
    """The position of each send."""
    reached_at: int | None = None
    """Where a Request first came to the server."""
    executions: list[int] = field(default_factory=list)
    answered: bool = False
    """The server sent a Reply with a result of it."""
    replies: dict[str, int] = field(default_factory=dict)
    """By receipt, where a Reply first brought it to the client."""

    def __str__(self) -> str:
        return f"node {self.node}'s {self.semantics} call {quoted(self.order.memo)}"


class Calls:
    """Orders are followed by their memos, so a solution may number its calls as it likes."""

    def __init__(self, history: History) -> None:
        self.server = history.scenario.nodes[0]
        self.all: list[Call] = []
        self.issued: dict[str, tuple[int, pb.Result]] = {}
        """By receipt, the results that the bank gave the server, and where it first did."""
        self.flaws: list[Finding] = []
        """Executions and Replies that no Request accounts for."""
        self.overlaps: list[tuple[int, int]] = []
        """Each Execute that came while an earlier one was unanswered, after that one."""
        self.crashes: list[int] = []
        self._restarts: list[int] = []
        self._has_all_calls = history.has_all_calls
        self._by_memo: dict[str, Call] = {}
        self._by_id: dict[int, Call] = {}
        self._carried: dict[int, tuple[Call, str | None]] = {}
        self._unanswered = Counter[Call]()
        """The copies of its Request that have come to the server, less the Replies."""
        self._running: int | None = None
        for at, event in history.merged(Invoke, Return, Abort, Send, Deliver, Report, Inject):
            if isinstance(event, Send):
                self._send(at, event)
            elif isinstance(event, Deliver) and event.message in self._carried:
                call, receipt = self._carried[event.message]
                if receipt is not None:
                    call.replies.setdefault(receipt, at)
                else:
                    self._unanswered[call] += 1
                    call.reached_at = call.reached_at or at
            elif isinstance(event, Invoke):
                self._invoke(at, event)
            elif isinstance(event, Return) and event.call in self._by_id:
                call = self._by_id[event.call]
                call.returned_at, call.result = at, _result(parse(pb.Outcome, event.data))
            elif isinstance(event, Abort) and event.call in self._by_id:
                self._by_id[event.call].aborted = True
            elif isinstance(event, Report) and event.type == "Execute":
                self._execute(at, event.node, parse(pb.Execute, event.data).order)
            elif isinstance(event, Inject) and event.fault.node == self.server:
                if event.fault.kind == "crash":
                    self.crashes.append(at)
                    self._running = None
                elif event.fault.kind == "restart":
                    self._restarts.append(at)

    def server_was_down(self, since: int, until: int) -> bool:
        """At some moment between these positions."""
        return bisect_left(self.crashes, until) > bisect_left(self._restarts, since)

    def _invoke(self, at: int, invoke: Invoke) -> None:
        if invoke.rpc == "Submit":
            asked = parse(pb.Submission, invoke.data)
            call = Call(at, invoke.node, _WORDS.get(asked.semantics, "unknown"), asked.order)
            self.all.append(call)
            self._by_id[invoke.call] = self._by_memo[asked.order.memo] = call
        elif result := _result(parse(pb.Outcome, invoke.data)):
            self.issued.setdefault(result.receipt, (at, result))
            if invoke.rpc == "Executed":
                self._running = None

    def _send(self, at: int, send: Send) -> None:
        if send.type == "Request":
            call = self._by_memo.get(parse(pb.Request, send.data).order.memo)
            if call and (send.node, send.to) == (call.node, self.server):
                call.requests.append(at)
                self._carried[send.message] = call, None
        elif send.type == "Reply":
            receipt = parse(pb.Reply, send.data).result.receipt
            call = self._by_memo.get(memo_of(receipt))
            if call and send.to == call.node:
                call.answered = True
                self._carried[send.message] = call, receipt
                self._unanswered[call] -= 1
                if self._unanswered[call] < 0:
                    text = f"the server sent more Replies for {call} than it had had Requests"
                    self.flaws.append(Finding(text, (at,)))

    def _execute(self, at: int, node: int, order: pb.Order) -> None:
        call = self._by_memo.get(order.memo)
        if node == self.server:
            if self._running is not None:
                self.overlaps.append((self._running, at))
            self._running = at
        if node != self.server:
            flaw = "but only the server may"
        elif call is None:
            flaw = "which no user had submitted"
        elif call.reached_at is None:
            flaw = "but no Request with that order had reached it"
        elif order != call.order:
            flaw = "but not with the account and the amount that were submitted"
        else:
            call.executions.append(at)
            return
        if call or self._has_all_calls:  # Or else it may be an earlier user's call.
            text = f"node {node} reported an Execute of {quoted(order.memo)}, {flaw}"
            self.flaws.append(Finding(text, (at,)))


def _result(outcome: pb.Outcome) -> pb.Result | None:
    return outcome.result if outcome.HasField("result") else None


calls_of = per_history(Calls)
