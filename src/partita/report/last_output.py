"""Picks the lines of an ordinary program's output that may explain a violation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from partita.model.trace import Event, Failure, Log
from partita.model.verdict import Violation
from partita.report.own_rpcs import protos_in
from partita.report.text import printable, shorten

_MAX_NODES = 2
_LAST_LINES = 4
_STACK_LINES = 6
_LINE_CHARS = 160
_STACK_S = 0.2
"""The lines of one stack trace come within this time."""
_PYTHON_STACK = "Traceback (most recent call last)"
_OTHER_STACK = re.compile(r"panic: |Exception in thread \"|SEVERE: |[\w.]+\.\w+Exception\b")


def last_output(events: Sequence[Event], violation: Violation) -> Iterator[Text]:
    """Yields the latest stack trace that a node logged, and the blamed nodes' last lines."""
    marked = [events[position] for position in violation.events]
    failures = [event for event in marked if isinstance(event, Failure)]
    if protos_in(events) is None:
        return
    if marked and not violation.at_end:
        events = events[: max(violation.events) + 1]
    logs: defaultdict[int, list[Log]] = defaultdict(list)
    for event in events:
        if isinstance(event, Log) and event.text.strip():
            logs[event.node].append(event)
    stacks = {node: stack for node, lines in logs.items() if (stack := _last_stack(lines))}
    latest = sorted(stacks, key=lambda node: stacks[node][0].time)[-1:]
    blamed = [getattr(event, "node", 0) for event in reversed(marked)] or sorted(logs)
    for node in list(dict.fromkeys(n for n in [*latest, *blamed] if n in logs))[:_MAX_NODES]:
        lines = stacks[node] if node in latest else logs[node]
        told = node in latest and any(failure.blame.frames for failure in failures)
        quoted = lines[-1:] if told else lines[-_LAST_LINES:]
        if all(any(line.text.strip() in f.blame.message for f in failures) for line in quoted):
            continue  # The failure says it already.
        if node in latest:
            yield Text(f"Node {node} logged an exception at {lines[0].time:.3f}s:")
            yield from (_line(line.text) for line in lines)
        else:
            yield Text(f"Node {node}'s last output:")
            yield from _last_lines(lines)


def _last_stack(logs: list[Log]) -> list[Log]:
    """Returns the telling end of the last stack trace: Python's last lines, or another's first."""
    for start in reversed(range(len(logs))):
        first = logs[start]
        if _PYTHON_STACK in first.text:
            end = start + 1
            while end < len(logs) - 1 and logs[end].text.startswith(" "):
                end += 1
            return logs[start : end + 1][-_STACK_LINES:]
        if _OTHER_STACK.match(first.text):
            lines = logs[start : start + _STACK_LINES]
            return [line for line in lines if line.time - first.time < _STACK_S]
    return []


def _last_lines(logs: list[Log]) -> Iterator[Text]:
    runs = [list(same) for _, same in groupby(logs, lambda log: log.text)]
    for same in runs[-_LAST_LINES:]:
        again = f" ({len(same):,} times)" if len(same) > 1 else ""
        yield _line(f"{same[-1].time:.3f}s {same[-1].text}").append(again, "dim")


def _line(text: str) -> Text:
    return Text.assemble(("│ ", "dim"), shorten(printable(text), _LINE_CHARS))
