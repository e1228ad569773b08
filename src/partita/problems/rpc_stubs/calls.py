"""Each call, with what it must do and the messages that it made."""

from dataclasses import dataclass, field

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Inject, Invoke, Return, Send
from partita.problems.rpc_stubs.semantics import Definition, Effect, definitions, effect
from partita.problems.rpc_stubs.values import Value, value_of
from partita.v1.rpc_stubs.rpc_stubs_pb2 import Interface, Invocation, Outcome


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    local: bool
    name: str
    definition: Definition
    memory: list[Value]
    arguments: list[int]
    effect: Effect | None
    """None if the server lacks the procedure."""
    sends: list[tuple[int, Send]] = field(default_factory=list)
    """Between its client and the server."""
    reply: tuple[int, Send] | None = None
    """The first to reach the client, with the position of its delivery."""
    returned_at: int | None = None
    outcome: Outcome = field(default_factory=Outcome)
    shaken: bool = False
    """One of its nodes had crashed, and may have lost the interface."""

    def sent(self, kind: str) -> list[tuple[int, Send]]:
        return [pair for pair in self.sends if pair[1].type == kind]

    def __str__(self) -> str:
        return f"node {self.node}'s {'local ' * self.local}call of {self.definition.signature}"


def _read(history: History) -> list[Call]:
    server = history.scenario.nodes[0]
    known: dict[int, dict[str, Definition]] = {}
    crashed: set[int | None] = set()
    by_id: dict[int, Call] = {}
    waiting: dict[int, Call] = {}
    for position, event in history.merged(Invoke, Return, Send, Deliver, Inject):
        if isinstance(event, Invoke) and event.rpc == "Define":
            known[event.node] = definitions(parse(Interface, event.data))
        elif isinstance(event, Invoke) and event.rpc == "Run":
            waiting.pop(event.node, None)
            if call := _begin(position, event, server, known):
                by_id[event.call] = waiting[event.node] = call
        elif isinstance(event, Return) and (call := by_id.get(event.call)):
            call.returned_at, call.outcome = position, parse(Outcome, event.data)
            call.shaken = not crashed.isdisjoint((server, call.node))
            waiting.pop(call.node, None)
        elif isinstance(event, Send) and event.node != event.to:
            if call := waiting.get(event.to if event.node == server else event.node):
                call.sends.append((position, event))
        elif isinstance(event, Deliver) and (call := waiting.get(event.node)):
            send = history.send_by_number.get(event.message)
            asked = send and send.type == "Reply" and [s.call for _, s in call.sent("Request")]
            if send and asked and -send.call in asked:
                call.reply = call.reply or (position, send)
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            crashed.add(event.fault.node)
    return list(by_id.values())


def _begin(
    position: int, invoke: Invoke, server: int, known: dict[int, dict[str, Definition]]
) -> Call | None:
    asked, local = parse(Invocation, invoke.data), invoke.node == server
    name, arguments = asked.procedure, list(asked.arguments)
    memory = [value for value in map(value_of, asked.memory) if value is not None]
    own, real = known.get(invoke.node, {}).get(name), known.get(server, {}).get(name)
    if not (own and own.takes(memory, arguments)) or (real and real.signature != own.signature):
        return None
    done = effect(real, memory, arguments, local=local) if real else None
    return Call(position, invoke.node, local, name, real or own, memory, arguments, done)


calls_of = per_history(_read)
