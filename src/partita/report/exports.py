"""Exports a run's events for other tools: a spreadsheet, and ShiViz."""

import json
from collections import defaultdict
from collections.abc import Iterator

from partita.report.csv_file import as_text, csv_bytes
from partita.report.entries import Entry, entries
from partita.report.record import Record
from partita.report.text import printable

SHIVIZ_PATTERN = r"(?<host>\S+) (?<clock>\{[^}]*\}) (?<time>\S+) (?<event>.*)"
_COLUMNS = ("position", "time", "event", "node", "peer", "name", "cause", "text", "fields", "note")


def _entries(record: Record, span: range) -> Iterator[tuple[int, Entry]]:
    return zip(span, entries(record.algorithm, record.events, span), strict=True)


def events_csv(record: Record, span: range) -> bytes:
    def row(position: int, each: Entry) -> list[object]:
        name, *texts = (
            as_text(printable(t)) for t in (each.name, str(each), each.detail, each.note)
        )
        time = round(each.time, 9)
        return [position, time, each.kind, each.node, each.peer, name, each.cause, *texts]

    return csv_bytes([_COLUMNS, *(row(*pair) for pair in _entries(record, span))], bom=False)


def shiviz_log(record: Record, span: range) -> bytes:
    """Returns the events as a log for ShiViz.

    The first line is the parser's pattern, and the second, empty, says that it is one run.

    The vector clocks come from the messages. A lost message is no event of its receiver's.
    """
    lines = [SHIVIZ_PATTERN, ""]
    clocks: defaultdict[str, dict[str, int]] = defaultdict(dict)
    sent: dict[int | None, dict[str, int]] = {}
    for position, each in _entries(record, span):
        if each.kind in ("serve", "state", "stall", "epoch", "end", "protos"):
            continue
        host, text = f"node{each.node}", str(each)
        if each.node is None or each.kind == "drop":
            host, text = "network", f"node {each.node} {text}" if each.node else text
        clock = clocks[host]
        if each.kind == "deliver":
            for other, count in sent.get(each.cause, {}).items():
                clock[other] = max(count, clock.get(other, 0))
        clock[host] = clock.get(host, 0) + 1
        if each.kind == "send":
            sent[position] = dict(clock)
        stamp = json.dumps(clock, separators=(",", ":"))
        lines.append(f"{host} {stamp} {each.time:.6f}s {' '.join(text.split())}")
    return "\n".join([*lines, ""]).encode()
