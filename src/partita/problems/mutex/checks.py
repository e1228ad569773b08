"""What every lock promises. It is held from Acquire's return until Release is invoked."""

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
    message_cost,
    parse,
)
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Abort, Inject, Invoke, Return, Send
from partita.v1.mutex import lamport_mutex_pb2, ricart_agrawala_pb2

StampedRequest = type[lamport_mutex_pb2.Request | ricart_agrawala_pb2.Request]


def _two_holders(history: History) -> CheckResult:
    holders: dict[int, int] = {}
    contested = False
    asking: set[int] = set()
    for position, event in history.merged(Invoke, Return, Inject):
        if isinstance(event, Return) and event.rpc == "Acquire":
            holders[event.node] = position
            if len(holders) > 1:
                who = name_nodes(sorted(holders))
                return Finding(f"{who} held the lock at the same time", tuple(holders.values()))
        elif isinstance(event, Invoke) and event.rpc == "Acquire":
            asking.add(event.node)
        elif isinstance(event, Invoke) and event.rpc == "Release":
            holders.pop(event.node, None)
            asking.discard(event.node)
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            holders.pop(event.fault.node or 0, None)
            asking.discard(event.fault.node or 0)
        if holders and len(asking) > 1:
            contested = True
    return None if contested else NotJudged("no node asked for the lock while another held it")


MUTUAL_EXCLUSION = Property(
    "mutual-exclusion", "No two nodes hold the lock at the same time.", _two_holders
)
LIVENESS = calls_return("liveness", "Every Acquire and every Release returns.")


def _acquires(history: History) -> int:
    return sum(invoke.rpc == "Acquire" for _, invoke in history.all(Invoke))


def per_entry(
    text: str, types: Iterable[str], each: Callable[[int], int], remark: str = ""
) -> Formula:
    """An entry takes as many messages of one type as of another: `each`, on that many nodes."""

    def by_type(scenario: Scenario) -> dict[str, int]:
        return dict.fromkeys(types, each(len(scenario.nodes)))

    return Formula(text, "entry", _acquires, by_type, remark)


def cost_per_entry(formula: str, messages: Callable[[int], int]) -> Property:
    def allowance(history: History) -> tuple[int, str]:
        acquires, nodes = _acquires(history), len(history.scenario.nodes)
        return acquires * messages(nodes), f"{plural(acquires, 'Acquire')} on {nodes} nodes"

    return message_cost(f"{formula} messages per entry", allowance)


@dataclass(slots=True)
class _Asked:
    """One Acquire's Requests. If their timestamps differ, the benefit of the doubt is given."""

    node: int
    position: int
    lowest: int
    highest: int


def _stray_requests(history: History) -> set[int]:
    """Those that may have waited in their node's own queue since an earlier Acquire."""
    acquires, sent, strays = Counter[int](), Counter[tuple[int, int]](), set()
    for position, event in history.merged(Invoke, Send):
        if isinstance(event, Invoke):
            acquires[event.node] += event.rpc == "Acquire"
        elif isinstance(event, Send) and event.type == "Request":
            sent[event.node, event.to] += 1
            if sent[event.node, event.to] < acquires[event.node]:
                strays.add(position)
    return strays


def timestamp_order(request: StampedRequest) -> Property:
    @lru_cache(maxsize=1024)
    def stamp_in(data: bytes) -> int:
        return parse(request, data).timestamp

    def check(history: History) -> CheckResult:
        entries = 0
        asking: dict[int, _Asked | None] = {}
        latest: tuple[_Asked, int] | None = None
        strays = set() if history.certain else _stray_requests(history)
        for position, event in history.merged(Invoke, Send, Return, Abort):
            if isinstance(event, Send):
                if event.type == "Request" and event.node in asking and position not in strays:
                    stamp = stamp_in(event.data)
                    if (asked := asking[event.node]) is None:
                        asking[event.node] = _Asked(event.node, position, stamp, stamp)
                    elif stamp != asked.lowest:
                        asked.lowest = min(asked.lowest, stamp)
                        asked.highest = max(asked.highest, stamp)
            elif isinstance(event, Abort):
                asking.pop(event.node, None)
            elif isinstance(event, Invoke) and event.rpc == "Acquire":
                asking[event.node] = None
            elif isinstance(event, Return) and event.rpc == "Acquire":
                if (entering := asking.pop(event.node, None)) is None:
                    continue
                entries += 1
                if latest and entering.highest < latest[0].lowest:
                    first, entered_at = latest
                    return Finding(
                        f"node {first.node} entered with timestamp {first.lowest} before "
                        f"node {entering.node}, whose Request had timestamp {entering.highest}",
                        (first.position, entering.position, entered_at, position),
                    )
                if not latest or entering.lowest > latest[0].lowest:
                    latest = entering, position
        return None if entries > 1 else NotJudged("fewer than two Requests led to an entry")

    return Property("ordering", "Of two Requests, the lower timestamp enters first.", check)
