"""Follows each submitted order through its Requests, its executions and its Replies."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

from partita.kit import (
    Call,
    Delivered,
    Finding,
    History,
    Injected,
    Reported,
    Sent,
    dispatch,
    per_history,
)
from partita.kit.text import quoted
from partita.problems.rpc_semantics.bank import memo_of
from partita.problems.rpc_semantics.workload import SEMANTICS
from partita.v1.rpc_semantics import rpc_semantics_pb2 as pb

_SEMANTICS_NAMES = {number: name for name, number in SEMANTICS.items()}


@dataclass(slots=True, eq=False)
class Submission:
    """A call of Submit, with the positions of all that it led to."""

    call: Call[pb.Submission, pb.Outcome]
    semantics: str
    result: pb.Result | None
    """The result that the call returned, if any."""
    requests: list[int] = field(default_factory=list)
    """Where the client sent each Request."""
    reached_at: int | None = None
    """Where a Request first came to the server."""
    executions: list[int] = field(default_factory=list)
    answered: bool = False
    """Whether the server sent a Reply with a result of this order."""
    replies: dict[str, int] = field(default_factory=dict)
    """By receipt, where a Reply first brought it to the client."""

    @property
    def memo(self) -> str:
        return self.call.request.order.memo

    def __str__(self) -> str:
        return f"node {self.call.node}'s {self.semantics} call {quoted(self.memo)}"


class Submissions:
    """A run's submissions, followed by their memos, so a solution may number calls as it likes."""

    def __init__(self, history: History) -> None:
        self.server = history.nodes[0]
        self.all: list[Submission] = []
        self.issued: dict[str, tuple[int, pb.Result]] = {}
        """By receipt, where the bank first gave the server a result, and that result."""
        self.unrequested: list[Finding] = []
        """Executions and Replies that no Request accounts for."""
        self.overlaps: list[tuple[int, int]] = []
        """The positions of an Execute, and of another that came before the bank had answered it."""
        faults = [each for each in history.faults("crash", "restart") if each.node == self.server]
        self._crashes = [fault.at for fault in faults if fault.kind == "crash"]
        self._restarts = [fault.at for fault in faults if fault.kind == "restart"]
        self._has_all_calls = history.has_all_calls
        self._by_memo: dict[str, Submission] = {}
        self._by_send: dict[int, Submission] = {}
        self._replies_owed = Counter[Submission]()
        """The copies of each Request that have come to the server, less the Replies."""
        self._executing_since: int | None = None
        dispatch(
            (history.calls("Submit"), self._on_submit),
            (history.calls("Executed", "Recalled"), self._on_bank_answer),
            (history.sends(pb.Request), self._on_request),
            (history.sends(pb.Reply), self._on_reply),
            (history.deliveries(pb.Request), self._on_request_delivered),
            (history.deliveries(pb.Reply), self._on_reply_delivered),
            (history.reports(pb.Execute), self._on_execute),
            (history.faults("crash"), self._on_crash),
        )

    def server_was_down(self, since: int, until: int) -> bool:
        """Returns True if the server was down at some moment between these positions."""
        return bisect_left(self._crashes, until) > bisect_left(self._restarts, since)

    def _on_submit(self, call: Call[pb.Submission, pb.Outcome]) -> None:
        semantics = _SEMANTICS_NAMES.get(call.request.semantics, "unknown")
        submission = Submission(call, semantics, _result(call.response))
        self.all.append(submission)
        self._by_memo[submission.memo] = submission

    def _on_bank_answer(self, call: Call[pb.Outcome, object]) -> None:
        if result := _result(call.request):
            self.issued.setdefault(result.receipt, (call.at, result))
            if call.rpc == "Executed":
                self._executing_since = None

    def _on_request(self, sent: Sent[pb.Request]) -> None:
        submission = self._by_memo.get(sent.message.order.memo)
        if submission and (sent.node, sent.to) == (submission.call.node, self.server):
            submission.requests.append(sent.at)
            self._by_send[sent.at] = submission

    def _on_reply(self, sent: Sent[pb.Reply]) -> None:
        submission = self._by_memo.get(memo_of(sent.message.result.receipt))
        if submission and sent.to == submission.call.node:
            submission.answered = True
            self._by_send[sent.at] = submission
            self._replies_owed[submission] -= 1
            if self._replies_owed[submission] < 0:
                text = f"the server sent more Replies for {submission} than it had had Requests"
                self.unrequested.append(Finding(text, (sent.at,)))

    def _on_request_delivered(self, delivered: Delivered[pb.Request]) -> None:
        if submission := self._by_send.get(delivered.sent.at):
            self._replies_owed[submission] += 1
            if submission.reached_at is None:
                submission.reached_at = delivered.at

    def _on_reply_delivered(self, delivered: Delivered[pb.Reply]) -> None:
        if submission := self._by_send.get(delivered.sent.at):
            submission.replies.setdefault(delivered.message.result.receipt, delivered.at)

    def _on_crash(self, crash: Injected) -> None:
        if crash.node == self.server:
            self._executing_since = None

    def _on_execute(self, report: Reported[pb.Execute]) -> None:
        order = report.message.order
        submission = self._by_memo.get(order.memo)
        if report.node == self.server:
            if self._executing_since is not None:
                self.overlaps.append((self._executing_since, report.at))
            self._executing_since = report.at
        if report.node != self.server:
            flaw = "but only the server may"
        elif submission is None:
            flaw = "which no user had submitted"
        elif submission.reached_at is None:
            flaw = "but no Request with that order had reached it"
        elif order != submission.call.request.order:
            flaw = "but not with the account and the amount that were submitted"
        else:
            submission.executions.append(report.at)
            return
        if submission or self._has_all_calls:  # Or else it may be an earlier user's call.
            text = f"node {report.node} reported an Execute of {quoted(order.memo)}, {flaw}"
            self.unrequested.append(Finding(text, (report.at,)))


def _result(outcome: pb.Outcome | None) -> pb.Result | None:
    return outcome.result if outcome and outcome.HasField("result") else None


submissions_of = per_history(Submissions)
