"""Follows each caller's question through its Requests, its executions and its Replies."""

from dataclasses import dataclass, field

from partita.kit import Call, Delivered, Finding, History, Reported, Sent, dispatch, per_history
from partita.kit.text import quoted
from partita.v1.group_call import group_call_pb2 as pb


@dataclass(slots=True, eq=False)
class Question:
    """A call of Ask, with what became of it at each member."""

    call: Call[pb.Question, pb.Answers]
    asked: dict[int, int] = field(default_factory=dict)
    """By member, the position at which its Request first came."""
    executed: set[int] = field(default_factory=set)
    replied: dict[int, int] = field(default_factory=dict)
    """By member, the position at which its Reply first reached the caller."""

    @property
    def wanted(self) -> int:
        return self.call.request.wanted

    @property
    def result(self) -> str:
        """What the procedure gives at every member."""
        return self.call.request.text.upper()

    def __str__(self) -> str:
        return f"node {self.call.node}'s call {quoted(self.call.request.text)}"


class Questions:
    """A run's questions, followed by their texts, so a solution may number calls as it likes."""

    def __init__(self, history: History) -> None:
        self.all: list[Question] = []
        self.by_result: dict[str, Question] = {}
        self.unrequested: list[Finding] = []
        """Executions that no Request accounts for."""
        self._has_all_calls = history.has_all_calls
        self._by_text: dict[str, Question] = {}
        self._by_reply: dict[int, Question] = {}
        dispatch(
            (history.calls("Ask"), self._on_ask),
            (history.deliveries(pb.Request), self._on_request_delivered),
            (history.reports(pb.Execution), self._on_execution),
            (history.sends(pb.Reply), self._on_reply),
            (history.deliveries(pb.Reply), self._on_reply_delivered),
        )

    def _on_ask(self, call: Call[pb.Question, pb.Answers]) -> None:
        question = Question(call)
        self.all.append(question)
        self._by_text[call.request.text] = self.by_result[question.result] = question

    def _on_request_delivered(self, delivered: Delivered[pb.Request]) -> None:
        if question := self._by_text.get(delivered.message.text):
            question.asked.setdefault(delivered.sent.to, delivered.at)

    def _on_reply(self, sent: Sent[pb.Reply]) -> None:
        question = self.by_result.get(sent.message.result)
        if question and sent.to == question.call.node != sent.node and sent.node in question.asked:
            self._by_reply[sent.at] = question

    def _on_reply_delivered(self, delivered: Delivered[pb.Reply]) -> None:
        if question := self._by_reply.get(delivered.sent.at):
            question.replied.setdefault(delivered.sender, delivered.at)

    def _on_execution(self, report: Reported[pb.Execution]) -> None:
        execution, node = report.message, report.node
        question = self._by_text.get(execution.text)
        if question is None and not self._has_all_calls:
            return  # It may be a call from before this load.
        if question is None:
            flaw = ", which no client had asked"
        elif execution.caller != (caller := question.call.node):
            flaw = f" for caller {execution.caller}, but it was node {caller} that called"
        elif node != caller and node not in question.asked:
            flaw = ", but no Request with that text had reached it"
        else:
            question.executed.add(node)
            return
        text = f"node {node} executed {quoted(execution.text)}{flaw}"
        self.unrequested.append(Finding(text, (report.at,)))


questions_of = per_history(Questions)
