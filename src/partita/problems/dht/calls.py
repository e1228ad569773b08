"""Each client call of a run, with the peer messages that carry its ticket."""

from dataclasses import dataclass, field

from partita.engine.history import M
from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Invoke, Return, Send
from partita.v1.dht.chord_pb2 import Fetch, Find, Keep
from partita.v1.dht.dht_pb2 import Entry, Query

_TICKETED: dict[str, type[Find | Fetch | Keep]] = {"Find": Find, "Fetch": Fetch, "Keep": Keep}


@dataclass(slots=True)
class Call:
    at: int
    invoke: Invoke
    key: int = 0
    ticket: int = 0
    ended_at: int | None = None
    response: bytes | None = None
    """None unless it returned."""
    hops: list[tuple[int, int]] = field(default_factory=list)
    """The position and the receiver of each Find."""
    messages: int = 0
    """Requests and their replies. For a Join, all that its node sent or was sent meanwhile."""

    def __str__(self) -> str:
        return f"{self.invoke.rpc} of key {self.key} at node {self.invoke.node}"

    @property
    def path(self) -> list[int]:
        return [self.invoke.node, *(node for _, node in self.hops)]

    def answer(self, kind: type[M]) -> M:
        return parse(kind, self.response or b"")


@per_history
def calls_of(history: History) -> dict[int, Call]:
    """By number."""
    calls: dict[int, Call] = {}
    by_ticket: dict[int, Call] = {}
    joining: dict[int, Call] = {}
    awaited: dict[tuple[int, int], Call] = {}
    for position, event in history.merged(Invoke, Return, Abort, Send):
        if isinstance(event, Invoke):
            calls[event.call] = new = Call(position, event)
            if event.rpc == "Join":
                joining[event.node] = new
            elif event.rpc in ("Lookup", "Get", "Put"):
                request = (
                    parse(Entry, event.data) if event.rpc == "Put" else parse(Query, event.data)
                )
                new.key, new.ticket = request.key, request.ticket
                by_ticket[new.ticket] = new
        elif isinstance(event, Return | Abort) and (call := calls.get(event.call)):
            call.ended_at = position
            call.response = event.data if isinstance(event, Return) else None
            if call.invoke.rpc == "Join":
                joining.pop(event.node, None)
        elif isinstance(event, Send) and event.node != event.to:
            call = None
            if event.call < 0:
                call = awaited.pop((event.to, -event.call), None)
            elif event.type in _TICKETED and (ticket := _ticket(event)):
                call = by_ticket.get(ticket)
                if call and event.call:
                    awaited[event.node, event.call] = call
                if call and event.type == "Find" and call.ended_at is None:
                    call.hops.append((position, event.to))
            if call := call or joining.get(event.node) or joining.get(event.to):
                call.messages += 1
    return calls


def _ticket(send: Send) -> int:
    return parse(_TICKETED[send.type], send.data).ticket
