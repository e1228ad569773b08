"""Translates between the fabric and the frames on a real node's stream."""

from dataclasses import replace

from partita.engine.incarnation import Incarnation
from partita.model.codec import from_json, to_json
from partita.model.faults import Clock
from partita.model.setup import Boot
from partita.model.trace import Blame, Invoke, Send
from partita.v1.hub.hub_pb2 import ClientCall, Envelope, FromNode, ToNode


def boot(boot: Boot) -> ToNode:
    return ToNode(boot_json=to_json(replace(boot, solution=boot.solution.for_nodes)))


def deliver(send: Send) -> ToNode:
    return ToNode(deliver=Envelope(peer=send.node, type=send.type, data=send.data, call=send.call))


def invoke(invoke: Invoke) -> ToNode:
    return ToNode(invoke=ClientCall(call=invoke.call, rpc=invoke.rpc, data=invoke.data))


def set_clock(clock: Clock) -> ToNode:
    return ToNode(clock_json=to_json(clock))


def pass_on(incarnation: Incarnation, kind: str | None, frame: FromNode) -> bool:
    """Hands a node's output to its incarnation. Returns False for any other kind of frame."""
    match kind:
        case "send" if frame.send.lan:
            incarnation.send_shared(
                frame.send.lan, frame.send.type, frame.send.data, frame.send.where
            )
        case "send":
            send = frame.send
            incarnation.send(send.peer, send.type, send.data, send.call, send.where)
        case "report":
            incarnation.report(frame.report.type, frame.report.data)
        case "returned":
            incarnation.returned(frame.returned.call, frame.returned.data)
        case "write":
            incarnation.write(dict(frame.write.changes))
        case "log":
            incarnation.log(frame.log)
        case "blame_json":
            incarnation.fail(from_json(Blame, frame.blame_json))
        case "doubt_json":
            incarnation.doubt(from_json(Blame | None, frame.doubt_json))
        case _:
            return False
    return True
