"""Pairs each reply with its request, and each client call with the messages that it made."""

from dataclasses import dataclass, field
from functools import cached_property

from partita.kit import Call, History, parse, per_history
from partita.kit.client_nodes import CallSpan, OpenCalls
from partita.kit.text import brief
from partita.kit.trace import Deliver, Send
from partita.v1.rpc_binding.rpc_binding_pb2 import Answer, Code, Question, Reply, Request


def code_name(code: int) -> str:
    return str(Code.Name(code)) if code in Code.values() else f"code {code}"


@dataclass(frozen=True)
class Exchange:
    """A peer request of any type, with its reply."""

    asked: Send
    heard_at: int
    """Where the request was delivered."""
    answer: Send
    answered_at: int

    @cached_property
    def request(self) -> Request:
        return parse(Request, self.asked.data)

    @cached_property
    def reply(self) -> Reply:
        return parse(Reply, self.answer.data)


@per_history
def exchanges_of(history: History) -> dict[int, Exchange]:
    """Returns the exchanges by the number of the reply's message, in the order of the replies."""
    heard: dict[tuple[int, int, int], tuple[Send, int]] = {}
    found = {}
    for at, event in history.merged(Send, Deliver):
        if isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            if send.call > 0:
                heard[send.node, send.to, send.call] = send, at
        elif isinstance(event, Send) and (cause := heard.get((event.to, event.node, -event.call))):
            found[event.message] = Exchange(*cause, event, at)
    return found


@dataclass(slots=True, eq=False)
class RemoteCall(CallSpan):
    """A client's Ask or Replay, with the messages that it made."""

    question: Question | None
    """None for a Replay."""
    answer: Answer
    sends: list[tuple[int, Send]] = field(default_factory=list)
    """All that its client sent meanwhile, each after its position."""
    exchanges: list[Exchange] = field(default_factory=list)
    """Its Requests whose Reply came before it returned."""

    @property
    def basis(self) -> Exchange | None:
        """The exchange whose Reply says what the call returned."""
        for exchange in self.exchanges:
            request, reply, asked = exchange.request, exchange.reply, self.question
            same = not asked or (request.interface, request.text) == (asked.interface, asked.text)
            if same and (reply.code, reply.result) == (self.answer.code, self.answer.result):
                return exchange
        return None

    @property
    def messages(self) -> int:
        """The number of its requests and of their replies."""
        return 2 * sum(send.call > 0 for _, send in self.sends)

    def __str__(self) -> str:
        if not self.question:
            return f"node {self.node}'s Replay"
        return f"node {self.node}'s call {brief(self.question.text)} to {self.question.interface}"


@per_history
def remote_calls_of(history: History) -> list[RemoteCall]:
    calls = list(map(_remote_call, history.calls("Ask", "Replay")))
    open_calls, exchanges = OpenCalls(calls), exchanges_of(history)
    sent_by: dict[int, RemoteCall] = {}
    for at, event in history.merged(Send, Deliver):
        if isinstance(event, Send) and (call := open_calls.at(event.node, at)):
            call.sends.append((at, event))
            sent_by[event.message] = call
        elif isinstance(event, Deliver) and (exchange := exchanges.get(event.message)):
            call = sent_by.get(exchange.asked.message)
            if call and exchange.answer.type == "Reply" and call is open_calls.at(event.node, at):
                call.exchanges.append(exchange)
    return calls


def _remote_call(call: Call[Question, Answer]) -> RemoteCall:
    question = call.request if call.rpc == "Ask" else None
    answer = call.response or Answer()
    return RemoteCall(call.at, call.node, question, answer, returned_at=call.returned_at)


@per_history
def returned_calls_of(history: History) -> list[RemoteCall]:
    """Returns the calls that returned, in that order."""
    returned = (each for each in remote_calls_of(history) if each.returned_at)
    return sorted(returned, key=lambda call: call.until)
