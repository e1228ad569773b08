"""The properties of a lock. A node holds it from Acquire's return until Release is invoked.

These checks run on each of a search's many short runs. They read the trace's own events, which is
quicker than `history.calls`, and loses nothing where calls and returns are empty.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from partita.kit import (
    CheckResult,
    Finding,
    Formula,
    History,
    NotJudged,
    Property,
    Scenario,
    calls_return,
    formula_cost,
    kept_if,
    parse,
    safety,
)
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Abort, Inject, Invoke, Return, Send
from partita.v1.mutex import lamport_mutex_pb2, ricart_agrawala_pb2


def _mutual_exclusion(history: History) -> CheckResult:
    """No two nodes hold the lock at the same time."""
    entered_at: dict[int, int] = {}
    waiting_or_holding: set[int] = set()
    contested = False
    for at, event in history.merged(Invoke, Return, Inject):
        if isinstance(event, Return) and event.rpc == "Acquire":
            entered_at[event.node] = at
            if len(entered_at) > 1:
                who = name_nodes(sorted(entered_at))
                return Finding(f"{who} held the lock at the same time", tuple(entered_at.values()))
        elif isinstance(event, Invoke) and event.rpc == "Acquire":
            waiting_or_holding.add(event.node)
        elif isinstance(event, Invoke) and event.rpc == "Release":
            entered_at.pop(event.node, None)
            waiting_or_holding.discard(event.node)
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            entered_at.pop(event.fault.node or 0, None)
            waiting_or_holding.discard(event.fault.node or 0)
        if entered_at and len(waiting_or_holding) > 1:
            contested = True
    return kept_if(contested, "no node asked for the lock while another held it")


MUTUAL_EXCLUSION = safety("mutual-exclusion")(_mutual_exclusion)
LIVENESS = calls_return("liveness", "Every Acquire and every Release returns.")


@dataclass(slots=True)
class _Requests:
    """The Requests of one Acquire. If their timestamps differ, the node gets the kinder one."""

    node: int
    sent_at: int
    lowest: int
    highest: int
    entered_at: int = 0


def timestamp_order(
    request_type: type[lamport_mutex_pb2.Request | ricart_agrawala_pb2.Request],
) -> Property:
    """Returns the property that nodes enter in the order of these Requests' timestamps."""

    @lru_cache(maxsize=1024)
    def timestamp_in(data: bytes) -> int:
        return parse(request_type, data).timestamp

    @safety("ordering")
    def ordering(history: History) -> CheckResult:
        """Of two Requests, the lower timestamp enters first."""
        entries = _entries(history, timestamp_in)
        if len(entries) < 2:
            return NotJudged("fewer than two Requests led to an entry")
        newest = entries[0]
        for entry in entries:
            if entry.highest < newest.lowest:
                return Finding(
                    f"node {newest.node} entered with timestamp {newest.lowest} before "
                    f"node {entry.node}, whose Request had timestamp {entry.highest}",
                    (newest.sent_at, entry.sent_at, newest.entered_at, entry.entered_at),
                )
            if entry.lowest > newest.lowest:
                newest = entry
        return None

    return ordering


def _entries(history: History, timestamp_in: Callable[[bytes], int]) -> list[_Requests]:
    """Returns the Requests of each Acquire that sent any, in the order in which nodes entered."""
    entries = []
    waiting: dict[int, _Requests | None] = {}
    leftovers = set() if history.certain else _leftover_requests(history)
    for at, event in history.merged(Invoke, Send, Return, Abort):
        if isinstance(event, Send):
            if event.type == "Request" and event.node in waiting and at not in leftovers:
                timestamp = timestamp_in(event.data)
                requests = waiting[event.node]
                if requests is None:
                    waiting[event.node] = _Requests(event.node, at, timestamp, timestamp)
                elif timestamp != requests.lowest:
                    requests.lowest = min(requests.lowest, timestamp)
                    requests.highest = max(requests.highest, timestamp)
        elif isinstance(event, Abort):
            waiting.pop(event.node, None)
        elif isinstance(event, Invoke) and event.rpc == "Acquire":
            waiting[event.node] = None
        elif isinstance(event, Return) and event.rpc == "Acquire":
            requests = waiting.pop(event.node, None)
            if requests:
                requests.entered_at = at
                entries.append(requests)
    return entries


def _leftover_requests(history: History) -> set[int]:
    """Returns the positions of Requests that may belong to an earlier Acquire.

    A plain gRPC node's sends can wait in a queue of its own, and so show late.
    """
    acquires = Counter[int]()
    sent = Counter[tuple[int, int]]()
    leftovers = set()
    for at, event in history.merged(Invoke, Send):
        if isinstance(event, Invoke) and event.rpc == "Acquire":
            acquires[event.node] += 1
        elif isinstance(event, Send) and event.type == "Request":
            sent[event.node, event.to] += 1
            if sent[event.node, event.to] < acquires[event.node]:
                leftovers.add(at)
    return leftovers


def per_entry(
    text: str, types: Iterable[str], of_each: Callable[[int], int], remark: str = ""
) -> Formula:
    """Returns the formula by which an entry on N nodes takes `of_each(N)` messages of each type."""

    def by_type(scenario: Scenario) -> dict[str, int]:
        return dict.fromkeys(types, of_each(len(scenario.nodes)))

    return Formula(text, "entry", _count_acquires, by_type, remark)


def cost_within(formula: Formula) -> Property:
    """Returns the property that a run sends no more than the formula allows for its entries."""
    return formula_cost(formula, describe=_describe_run)


def _describe_run(history: History, acquires: int) -> str:
    return f"{plural(acquires, 'Acquire')} on {len(history.nodes)} nodes"


def _count_acquires(history: History) -> int:
    return sum(invoke.rpc == "Acquire" for _, invoke in history.all(Invoke))
