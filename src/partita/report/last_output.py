"""Picks the lines of an ordinary program's output that may explain a violation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
_FAILED_CALL = re.compile(r"(RpcError|Rendezvous|CancelledError)\b")
_CAUGHT = re.compile(r"\((its handler for .+|.+ raised .+)\)")
"""The testbed's own line about an error that gRPC, a pool or asyncio has caught."""
_MAX_CAUGHT = 2
_OTHER_STACK = re.compile(r"panic: |Exception in thread \"|SEVERE: |[\w.]+\.\w+Exception\b")


def last_output(events: Sequence[Event], violation: Violation) -> Iterator[Text]:
    """Yields the errors that a library caught, the latest stack trace that a node logged, and the
    blamed nodes' last lines. Failed calls are routine, so any other error is quoted first."""
    marked = [events[position] for position in violation.events]
    failures = [event for event in marked if isinstance(event, Failure)]
    if protos_in(events) is None:
        return
    if marked and not violation.at_end:
        events = events[: max(violation.events) + 1]
    logs: defaultdict[int, list[Log]] = defaultdict(list)
    caught: dict[tuple[int, float], Log] = {}
    for event in events:
        if isinstance(event, Log) and _CAUGHT.fullmatch(event.text):
            caught.setdefault((event.node, event.time), event)  # The first says the most.
        elif isinstance(event, Log) and event.text.strip():
            logs[event.node].append(event)
    yield from _first_errors(caught.values())
    stacks = {node: stack for node, lines in logs.items() if (stack := _last_stack(lines))}
    latest = sorted(stacks, key=lambda node: _weight(stacks[node]))[-1:]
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


def _first_errors(caught: Iterable[Log]) -> Iterator[Text]:
    by_text: defaultdict[str, list[Log]] = defaultdict(list)
    for log in caught:
        by_text[log.text].append(log)
    mistakes = [same for same in by_text.values() if not _is_of_a_failed_call(same)]
    for same in mistakes[:_MAX_CAUGHT] or list(by_text.values())[:1]:
        first, again = same[0], f" ({len(same):,} times in all)" if len(same) > 1 else ""
        yield Text(f"Node {first.node} had an error at {first.time:.3f}s:")
        yield _line(first.text[1:-1]).append(again, "dim")


def _is_of_a_failed_call(lines: list[Log]) -> bool:
    return bool(_FAILED_CALL.search(lines[-1].text))


def _weight(stack: list[Log]) -> tuple[bool, float]:
    return not _is_of_a_failed_call(stack), stack[0].time


def _last_stack(logs: list[Log]) -> list[Log]:
    return max(_stacks(logs), key=_weight, default=[])


def _stacks(logs: list[Log]) -> Iterator[list[Log]]:
    """Yields each stack trace, latest first: Python's last lines, or another language's first."""
    for start in reversed(range(len(logs))):
        first = logs[start]
        if _PYTHON_STACK in first.text:
            end = start + 1
            while end < len(logs) - 1 and logs[end].text.startswith(" "):
                end += 1
            yield logs[start : end + 1][-_STACK_LINES:]
        elif _OTHER_STACK.match(first.text):
            lines = logs[start : start + _STACK_LINES]
            yield [line for line in lines if line.time - first.time < _STACK_S]


def _last_lines(logs: list[Log]) -> Iterator[Text]:
    runs = [list(same) for _, same in groupby(logs, lambda log: log.text)]
    for same in runs[-_LAST_LINES:]:
        again = f" ({len(same):,} times)" if len(same) > 1 else ""
        yield _line(f"{same[-1].time:.3f}s {same[-1].text}").append(again, "dim")


def _line(text: str) -> Text:
    return Text.assemble(("│ ", "dim"), shorten(printable(text), _LINE_CHARS))
