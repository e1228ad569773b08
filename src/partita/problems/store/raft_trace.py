"""A run of Raft as its checkers read it: each message parsed once, each step named."""

from typing import Any, Literal, NamedTuple

from google.protobuf.message import Message

from partita.kit import History, parse, per_history
from partita.kit.trace import Deliver, Inject, Report, Send
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, Applied, Leader, RequestVote, Vote

_KINDS: dict[str, type[Message]] = {
    kind.__name__: kind for kind in (RequestVote, Vote, AppendEntries, AppendReply, Leader, Applied)
}


class Step(NamedTuple):
    at: int
    node: int
    verb: Literal["sends", "receives", "reports", "crashes"]
    type: str = ""
    message: Any = None
    peer: int = 0


@per_history
def steps_of(history: History) -> list[Step]:
    """Without pre-votes, which bind nobody, and without what a node sends to itself."""
    steps, sent = [], dict[int, Step]()
    for at, event in enumerate(history.events):
        if isinstance(event, Send):
            if event.type in _KINDS and event.node != event.to:
                message = parse(_KINDS[event.type], event.data)
                if not (isinstance(message, RequestVote | Vote) and message.pre_vote):
                    steps.append(Step(at, event.node, "sends", event.type, message, event.to))
                    sent[event.message] = steps[-1]
        elif isinstance(event, Deliver):
            if send := sent.get(event.message):
                steps.append(Step(at, event.node, "receives", send.type, send.message, send.node))
        elif isinstance(event, Report) and event.type in _KINDS:
            report = parse(_KINDS[event.type], event.data)
            steps.append(Step(at, event.node, "reports", event.type, report))
        elif isinstance(event, Inject) and event.fault.kind == "crash" and event.fault.node:
            steps.append(Step(at, event.fault.node, "crashes"))
    return steps


def several_nodes(history: History) -> str | None:
    """A need of the properties that read votes and replies."""
    return None if len(history.scenario.nodes) > 1 else "a single node sends no messages"
