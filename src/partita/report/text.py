"""Puts events and messages into words."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from partita.engine.history import parse
from partita.model.trace import (
    Event,
    Failure,
    Inject,
    Invoke,
    Lift,
    Log,
    Preempted,
    Report,
    Return,
    Send,
    Waiting,
)
from partita.model.units import format_duration
from partita.node.contract import Contract
from partita.node.messages import to_data
from partita.report.own_rpcs import own_fields

MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "inconclusive": ("?", "yellow"),
    "not-judged": ("-", "yellow"),
    "not reached": ("-", "dim"),
}
"""The sign and the style of each verdict."""
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != 9}


def printable(text: str) -> str:
    """Escapes control characters, so a node's text cannot steer the terminal or add lines."""
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def body(contract: Contract, event: Event, protos: bytes | None = None) -> dict[str, Any] | None:
    """The fields of the message that an event carries, if it carries one.

    `protos` describes an ordinary program's own rpcs.
    """
    kind = None
    if isinstance(event, Send):
        if event.rpc or event.status:
            return own_fields(contract, protos or b"", event)
        kind = contract.peer_messages.get(event.type)
    elif isinstance(event, Report):
        kind = contract.reports.get(event.type)
    elif isinstance(event, Invoke | Return):
        if rpc := contract.client_rpcs.get(event.rpc):
            kind = rpc.request if isinstance(event, Invoke) else rpc.response
    else:
        return None
    return to_data(parse(kind, event.data)) if kind else None


def before_forging(contract: Contract, event: Event) -> dict[str, Any]:
    """The fields that a traitor's lie changed, as its code wrote them."""
    if not isinstance(event, Send) or event.meant is None:
        return {}
    sent, meant = body(contract, event) or {}, body(contract, replace(event, data=event.meant))
    return {name: value for name, value in (meant or {}).items() if sent.get(name) != value}


def _fields_text(fields: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {_value_text(value)}" for key, value in fields.items())


def _value_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value_text, value))}]"
    # Any other key of a map keeps its quotes.
    if isinstance(value, dict) and all(key.isidentifier() for key in value):
        return f"{{{_fields_text(value)}}}"
    return json.dumps(value)


def _without_defaults(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_defaults, value))
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_defaults(item))}
    return value


def message_text(name: str, fields: dict[str, Any] | None, width: int = 80) -> str:
    """Formats a message like `Request{timestamp: 1}`, or just `Reply`.

    If it is too wide, the fields that are zero or empty are left out first.
    """
    inside = _fields_text(fields or {})
    if len(inside) > width:
        inside = _fields_text(_without_defaults(fields))
    return printable(f"{name}{{{shorten(inside, width)}}}" if inside else name)


def failed_text(name: str, status: str, width: int = 100) -> str:
    """Formats a failed call or reply like `Ping fails: NOT_FOUND: no such key`."""
    why = f": {shorten(status, width)}" if status else ""
    return printable(f"{name.removesuffix(' reply')} fails{why}")


def by_reason(reasons: Mapping[str, str | None]) -> dict[str, list[str]]:
    """Groups the names of the properties that were not judged by their reason."""
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if reason:
            names.setdefault(reason, []).append(name)
    return names


def shorten(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


class LogLine(NamedTuple):
    node: int | None
    """None for a line of the network's."""
    text: str


def log_line(event: Event) -> LogLine | None:
    """Returns the line that an event adds to a log, if any."""
    if isinstance(event, Log):
        return LogLine(event.node, printable(event.text))
    if isinstance(event, Failure):
        place = "".join(f"{frame}: " for frame in event.blame.frames[-1:])
        return LogLine(event.node, printable(f"[{event.blame.kind}] {place}{event.blame.message}"))
    if isinstance(event, Inject):
        return LogLine(event.fault.node, f"[{event.fault}]")
    if isinstance(event, Lift):
        return LogLine(event.fault.node, f"[{event.fault} ends]")
    return None


def log_prefix(time: float, node: int | None) -> str:
    """Returns the start of a line in a log that all nodes share."""
    who = "network" if node is None else f"node {node}"
    return f"{time:9.3f}s {who:<8} "


def log_lines(events: Iterable[Event]) -> defaultdict[int | None, list[str]]:
    lines = defaultdict(list)
    for event in events:
        if line := log_line(event):
            lines[line.node].append(f"{event.time:9.3f}s {line.text}")
    return lines


def waiting_text(event: Waiting) -> str:
    if not event.what:
        return printable(f"still waits at {event.where}")
    return printable(f"{event.where}: {event.what}" if event.where else event.what)


def preempted_text(event: Preempted) -> str:
    length = f" for {format_duration(round(event.seconds, 6))}" if event.seconds else ""
    place = f" at {event.where}" if event.where else ""
    return printable(f"{event.thread} is held up{place}{length}")
