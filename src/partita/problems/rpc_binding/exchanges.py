"""Replies, each with the request that it answers, and the client calls that they belong to."""

from collections import defaultdict
from dataclasses import dataclass, field

from partita.kit import History, parse, per_history
from partita.kit.text import brief
from partita.kit.trace import Deliver, Invoke, Return, Send
from partita.v1.rpc_binding.rpc_binding_pb2 import Answer, Code, Question, Reply, Request


def code_name(code: int) -> str:
    return str(Code.Name(code)) if code in Code.values() else f"code {code}"


@dataclass(frozen=True, slots=True)
class Exchange:
    asked: Send
    heard_at: int
    """Where the request was delivered."""
    answer: Send
    answered_at: int

    @property
    def request(self) -> Request:
        return parse(Request, self.asked.data)

    @property
    def reply(self) -> Reply:
        return parse(Reply, self.answer.data)


@per_history
def exchanges_of(history: History) -> dict[int, Exchange]:
    """By the number of the reply."""
    heard: dict[tuple[int, int, int], tuple[Send, int]] = {}
    found = {}
    for position, event in history.merged(Send, Deliver):
        if isinstance(event, Deliver) and (send := history.send_by_number.get(event.message)):
            if send.call > 0:
                heard[send.node, send.to, send.call] = send, position
        elif isinstance(event, Send) and (cause := heard.get((event.to, event.node, -event.call))):
            found[event.message] = Exchange(*cause, event, position)
    return found


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    question: Question | None
    """None for a Replay."""
    sends: list[tuple[int, Send]] = field(default_factory=list)
    """All that its client sent meanwhile."""
    exchanges: list[Exchange] = field(default_factory=list)
    """Its Requests whose Reply came before it returned."""
    returned_at: int | None = None
    answer: Answer = field(default_factory=Answer)

    @property
    def basis(self) -> Exchange | None:
        """The Reply that it returned."""
        for exchange in self.exchanges:
            request, reply, asked = exchange.request, exchange.reply, self.question
            same = not asked or (request.interface, request.text) == (asked.interface, asked.text)
            if same and (reply.code, reply.result) == (self.answer.code, self.answer.result):
                return exchange
        return None

    def __str__(self) -> str:
        if not self.question:
            return f"node {self.node}'s Replay"
        return f"node {self.node}'s call {brief(self.question.text)} to {self.question.interface}"


@per_history
def calls_of(history: History) -> list[Call]:
    exchanges = exchanges_of(history)
    by_id: dict[int, Call] = {}
    waiting: dict[int, Call] = {}
    own: defaultdict[Call, set[int]] = defaultdict(set)
    for position, event in history.merged(Invoke, Return, Send, Deliver):
        if isinstance(event, Invoke) and event.rpc in ("Ask", "Replay"):
            question = parse(Question, event.data) if event.rpc == "Ask" else None
            by_id[event.call] = waiting[event.node] = Call(position, event.node, question)
        elif isinstance(event, Return) and (call := by_id.get(event.call)):
            call.returned_at, call.answer = position, parse(Answer, event.data)
            waiting.pop(call.node, None)
        elif isinstance(event, Send) and (call := waiting.get(event.node)):
            call.sends.append((position, event))
            own[call].add(event.message)
        elif isinstance(event, Deliver) and (call := waiting.get(event.node)):
            exchange = exchanges.get(event.message)
            if exchange and exchange.answer.type == "Reply" and exchange.asked.message in own[call]:
                call.exchanges.append(exchange)
    return list(by_id.values())
