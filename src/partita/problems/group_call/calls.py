"""Each call, with the requests, executions and replies that belong to it."""

from dataclasses import dataclass, field

from partita.kit import Finding, History, parse, per_history
from partita.kit.trace import Deliver, Inject, Invoke, Report, Return, Send
from partita.v1.group_call.group_call_pb2 import Answers, Execution, Question, Reply, Request

_QUOTED_CHARS = 40


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    text: str
    wanted: int
    returned_at: int | None = None
    answers: list[tuple[int, str]] = field(default_factory=list)
    """The members and results that it returned."""
    asked: dict[int, int] = field(default_factory=dict)
    """By member, the position at which its Request first came."""
    executed: set[int] = field(default_factory=set)
    replied: dict[int, int] = field(default_factory=dict)
    """By member, the position at which its Reply first reached the caller."""

    @property
    def result(self) -> str:
        return self.text.upper()

    def __str__(self) -> str:
        return f"node {self.node}'s call {quoted(self.text)}"


class Calls:
    """Messages are matched by their texts, so a solution may number its calls as it likes."""

    def __init__(self, history: History) -> None:
        self.all: list[Call] = []
        self.by_result: dict[str, Call] = {}
        self.flaws: list[Finding] = []
        """Executions that no Request accounts for."""
        self.restarted_at: dict[int, int] = {}
        """The position of each node's last restart."""
        self._has_all_calls = history.has_all_calls
        self._by_text: dict[str, Call] = {}
        self._replies: dict[int, tuple[Call, int]] = {}
        by_id: dict[int, Call] = {}
        for position, event in history.merged(Invoke, Return, Send, Deliver, Report, Inject):
            if isinstance(event, Invoke) and event.rpc == "Ask":
                question = parse(Question, event.data)
                self.all.append(call := Call(position, event.node, question.text, question.wanted))
                by_id[event.call] = self._by_text[call.text] = self.by_result[call.result] = call
            elif isinstance(event, Return) and event.call in by_id:
                call, answers = by_id[event.call], parse(Answers, event.data).answers
                call.returned_at = position
                call.answers = [(answer.member, answer.result) for answer in answers]
            elif isinstance(event, Send) and event.type == "Reply":
                self._reply(event)
            elif isinstance(event, Deliver) and event.message in history.send_by_number:
                self._receive(position, history.send_by_number[event.message])
            elif isinstance(event, Report) and event.type == "Execution":
                self._execute(position, event.node, parse(Execution, event.data))
            elif isinstance(event, Inject) and event.fault.kind == "restart" and event.fault.node:
                self.restarted_at[event.fault.node] = position

    def _reply(self, send: Send) -> None:
        call = self.by_result.get(parse(Reply, send.data).result)
        if call and send.to == call.node != send.node and send.node in call.asked:
            self._replies[send.message] = call, send.node

    def _receive(self, position: int, send: Send) -> None:
        if send.message in self._replies:
            answered, member = self._replies[send.message]
            answered.replied.setdefault(member, position)
        elif send.type == "Request" and (call := self._by_text.get(parse(Request, send.data).text)):
            call.asked.setdefault(send.to, position)

    def _execute(self, position: int, node: int, report: Execution) -> None:
        call = self._by_text.get(report.text)
        if call is None and not self._has_all_calls:
            return  # It may be a call from before this load.
        if call is None:
            flaw = ", which no client had asked"
        elif report.caller != call.node:
            flaw = f" for caller {report.caller}, but it was node {call.node} that called"
        elif node != call.node and node not in call.asked:
            flaw = ", but no Request with that text had reached it"
        else:
            call.executed.add(node)
            return
        text = f"node {node} executed {quoted(report.text)}{flaw}"
        self.flaws.append(Finding(text, (position,)))


calls_of = per_history(Calls)
