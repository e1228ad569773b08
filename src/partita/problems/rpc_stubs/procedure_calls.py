"""Each call of a procedure, with the effect that it must have and the messages that it made."""

from dataclasses import dataclass, field
from math import inf
from typing import TypeVar

from google.protobuf.message import Message

from partita.kit import Call, Delivered, History, parse, per_history
from partita.kit.client_nodes import OpenCalls
from partita.kit.trace import Send
from partita.problems.rpc_stubs.semantics import Definition, Effect, definitions, effect
from partita.problems.rpc_stubs.values import Value, value_of
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Invocation, Outcome, Reply

M = TypeVar("M", bound=Message)


@dataclass(slots=True, eq=False)
class ProcedureCall:
    """A call of Run whose arguments fit its procedure."""

    call: Call[Invocation, Outcome]
    local: bool
    definition: Definition
    memory: list[Value]
    """The caller's variables before the call."""
    arguments: list[int]
    effect: Effect | None
    """None if the server lacks the procedure."""
    sends: list[tuple[int, Send]] = field(default_factory=list)
    """All that went between its client and the server, each after its position."""
    reply: Delivered[Reply] | None = None
    """The first Reply to reach the client."""
    after_crash: bool = False
    """Whether one of its nodes had crashed by its return, and so may have lost the interface."""

    @property
    def name(self) -> str:
        return self.call.request.procedure

    @property
    def error(self) -> str:
        return self.call.response.error if self.call.response else ""

    @property
    def memory_after(self) -> list[Value | None]:
        """The caller's variables, as the call returned them."""
        return list(map(value_of, self.call.response.memory)) if self.call.response else []

    def sent(self, kind: type[M]) -> list[tuple[int, M]]:
        """Returns its messages of one type, each after its position."""
        name = kind.DESCRIPTOR.name
        return [(at, parse(kind, send.data)) for at, send in self.sends if send.type == name]

    def __str__(self) -> str:
        kind = "local call" if self.local else "call"
        return f"node {self.call.node}'s {kind} of {self.definition.signature}"


@per_history
def procedure_calls_of(history: History) -> list[ProcedureCall]:
    server = history.nodes[0]
    first_crash_at = {crash.node: crash.at for crash in reversed(history.faults("crash"))}
    defined: dict[int, dict[str, Definition]] = {}
    by_call: dict[object, ProcedureCall] = {}
    for call in history.calls():
        if call.rpc == "Define":
            defined[call.node] = definitions(call.request)
        elif found := _procedure_call(call, server, defined):
            by_call[call] = found
            crashed_at = min(first_crash_at.get(node, inf) for node in (server, call.node))
            found.after_crash = call.returned_at is not None and crashed_at < call.returned_at
    open_calls = OpenCalls(history.calls("Run"))
    for at, send in history.peer_sends:
        client = send.to if send.node == server else send.node
        if found := by_call.get(open_calls.at(client, at)):
            found.sends.append((at, send))
    for reply in history.deliveries(Reply):
        found = by_call.get(open_calls.at(reply.node, reply.at))
        if found and not found.reply and _answers(reply, found):
            found.reply = reply
    return list(by_call.values())


def _procedure_call(
    call: Call[Invocation, Outcome], server: int, defined: dict[int, dict[str, Definition]]
) -> ProcedureCall | None:
    """Returns None if the arguments do not fit, or the server has another signature."""
    name, arguments = call.request.procedure, list(call.request.arguments)
    memory = [value for value in map(value_of, call.request.memory) if value is not None]
    at_caller, at_server = defined.get(call.node, {}).get(name), defined.get(server, {}).get(name)
    if not (at_caller and at_caller.takes(memory, arguments)):
        return None
    if at_server and at_server.signature != at_caller.signature:
        return None
    local = call.node == server
    expected = effect(at_server, memory, arguments, local=local) if at_server else None
    return ProcedureCall(call, local, at_server or at_caller, memory, arguments, expected)


def _answers(reply: Delivered[Reply], run: ProcedureCall) -> bool:
    """Returns True if the Reply answers one of the call's own Requests."""
    return any(
        send.type == "Request" and send.call == -reply.sent.event.call and at < reply.at
        for at, send in run.sends
    )
