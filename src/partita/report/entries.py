"""Puts each event into one flat form, with its message decoded, for the page and the exports."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from partita.engine.spec import Algorithm
from partita.model import trace
from partita.model.trace import Event
from partita.report.own_rpcs import protos_in
from partita.report.text import (
    before_forging,
    body,
    failed_text,
    message_text,
    preempted_text,
    printable,
    waiting_text,
)
from partita.report.waits import may_be_stuck

SAYS = {
    "invoke": "is called: {label}",
    "serve": "begins to handle {label}",
    "return": "returns from {name}",
    "abort": "gives no answer, so {label}",
    "send": "sends {label} to node {peer}",
    "deliver": "gets {label} from node {peer}",
    "drop": "never gets {label} from node {peer}",
    "report": "reports {label}",
    "write": "{label}",
    "log": "logs: {label}",
    "state": "changes {label}",
    "waiting": "{label}",
    "preempted": "{label}",
    "remark": "{label}",
    "failure": "fails: {label}",
    "inject": "fault: {label}",
}
"""How each kind of event reads in a sentence. Any other kind is just its label."""
_LOST = {
    "loss": "lost",
    "cut": "lost on a cut link",
    "crashed": "lost to a crash",
    "withheld": "withheld by a traitor",
    "deadline": "still under way when its caller gave up",
}


class Entry(NamedTuple):
    time: float
    kind: str
    """As in trace.jsonl."""
    node: int | None
    name: str
    """A message type, an rpc or a kind of fault."""
    label: str
    """A line for a diagram."""
    detail: str = ""
    """All of it: a message's fields as JSON, or a text."""
    peer: int | None = None
    cause: int | None = None
    """The position of a delivery's send, or of a return's call."""
    note: str = ""
    request: int | None = None
    """For the send of a reply, the position of the send of its request."""

    def __str__(self) -> str:
        return SAYS.get(self.kind, "{label}").format_map(self._asdict())


def entries(algorithm: Algorithm, events: Sequence[Event], span: range) -> Iterator[Entry]:
    """Yields an entry for each position in `span`."""
    sends: dict[int, int] = {}
    calls: dict[int, int] = {}
    requests: dict[tuple[int, int], int] = {}
    decoded: dict[tuple[type, str, str, bytes], tuple[str, str, str]] = {}
    protos = protos_in(events)

    def carried(event: Any) -> tuple[str, str, str]:
        """The name, label and detail of an event that has a message."""
        name = event.type if isinstance(event, trace.Send | trace.Report) else event.rpc
        if isinstance(event, trace.Send) and event.status:
            detail = json.dumps({"status": event.status}, ensure_ascii=False)
            return printable(name), failed_text(name, event.status), detail
        if truth := before_forging(algorithm.contract, event):
            sent = body(algorithm.contract, event) or {}
            both = json.dumps({**sent, "before forging": truth}, ensure_ascii=False)
            return printable(name), f"forged {message_text(name, sent)}", both
        if (key := (type(event), name, getattr(event, "rpc", ""), event.data)) not in decoded:
            fields = body(algorithm.contract, event, protos)
            detail = json.dumps(fields, ensure_ascii=False) if fields else ""
            decoded[key] = printable(name), message_text(name, fields), detail
        return decoded[key]

    def entry(event: Event) -> Entry:
        time, kind = event.time, type(event).__name__.lower()
        match event:
            case trace.Send():
                note = printable(event.where or event.rpc)
                asked = requests.get((event.to, -event.call))
                return Entry(time, kind, event.node, *carried(event), event.to, None, note, asked)
            case trace.Deliver() | trace.Drop():
                why = _LOST[event.reason] if isinstance(event, trace.Drop) else ""
                if (cause := sends.get(event.message)) is None:
                    return Entry(time, kind, event.node, "", "an earlier message", note=why)
                sender = getattr(send := events[cause], "node", None)
                return Entry(time, kind, event.node, *carried(send), sender, cause, why)
            case trace.Invoke() | trace.Report():
                return Entry(time, kind, event.node, *carried(event))
            case trace.Return():
                name, label, detail = carried(event)
                label = label.replace(name, "returns ", 1) if detail else ""
                label = algorithm.problem.display.outcomes.get(event.rpc, label)
                cause = calls.get(event.call)
                return Entry(time, kind, event.node, name, label, detail, cause=cause)
            case trace.Serve() | trace.Abort() | trace.Waiting():
                cause = calls.get(event.call)
                name = label = "a call"
                if cause is not None:
                    name, label, _ = carried(events[cause])
                if isinstance(event, trace.Waiting):
                    label = waiting_text(event) if may_be_stuck(event) else ""
                elif isinstance(event, trace.Abort):
                    label = failed_text(name, event.status, 400)
                return Entry(time, kind, event.node, name, label, cause=cause)
        node, name, label, detail = _plain(event)
        return Entry(time, kind, node, name, printable(label), detail)

    for position in range(span.stop):
        event = events[position]
        if isinstance(event, trace.Send):
            sends[event.message] = position
            if event.call > 0:
                requests.setdefault((event.node, event.call), position)
        elif isinstance(event, trace.Invoke):
            calls[event.call] = position
        if position >= span.start:
            yield entry(event)


def _plain(event: Event) -> tuple[int | None, str, str, str]:
    """The node, name, label and detail of an event that has no message."""
    match event:
        case trace.Log() | trace.Remark():
            return event.node, "", event.text, ""
        case trace.Write():
            return event.node, "", f"writes {', '.join(event.keys)}", ""
        case trace.Preempted():
            return event.node, "", preempted_text(event), ""
        case trace.State():
            return event.node, "", ", ".join(event.changes), json.dumps(event.changes)
        case trace.Failure():
            blame = event.blame
            lines = (*(f"{frame}  {frame.text}" for frame in blame.frames), blame.message)
            return event.node or None, blame.kind, blame.kind, "\n".join(map(printable, lines))
        case trace.Inject():
            return event.fault.node, event.fault.kind, str(event.fault), ""
        case trace.Lift():
            return None, event.fault.kind, f"{event.fault} ends", ""
        case trace.Epoch():
            return None, "", "the clocks are set", ""
        case trace.Protos():
            return None, "", "the program starts", ""
        case trace.Calm():
            return None, "", "the network turns calm", ""
        case trace.Stall():
            return None, "", f"the machine stalls for {event.seconds:.3f}s", ""
        case trace.Trouble():
            return None, "", f"the testbed cannot go on: {event.message}", ""
    return None, "", "the run ends", ""
