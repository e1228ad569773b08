"""Lists the calls that a program's nodes had not answered when a run failed on liveness.

The threads of a real process cannot be seen, so this is the nearest thing to `waits`.
"""

from collections import defaultdict
from collections.abc import Iterator

from rich.text import Text

from partita.engine.history import History
from partita.model.trace import Waiting
from partita.model.units import name_nodes, plural
from partita.model.verdict import Violation
from partita.report.text import printable, shorten

_MAX_NODES = 7
_LINE_CHARS = 220


def open_calls(history: History, violation: Violation) -> Iterator[Text]:
    """Yields a line for each node with open calls.

    Nodes that wait for no peer come first, since the others may only be waiting for them.
    """
    if not (violation.at_end and history.unanswered_requests) or history.all(Waiting):
        return
    callers = {send.node for send in history.unanswered_requests}
    counts = {node: _count(history, node) for node in history.running}
    nodes = sorted(filter(counts.get, counts), key=lambda node: (node in callers, -counts[node]))
    yield Text("Calls still open at the end:")
    for node in nodes[:_MAX_NODES]:
        what = shorten(printable(_describe(history, node)), _LINE_CHARS)
        yield Text.assemble(("│ ", "dim"), (f"node {node}", "bold"), f" {what}")
    if len(nodes) > _MAX_NODES:
        yield Text(f"│ and {plural(len(nodes) - _MAX_NODES, 'other')}", "dim")
    if (count := counts[nodes[0]]) > 1:
        yield Text(
            f"Node {nodes[0]} has {count} calls open. A handler keeps its thread while it waits, "
            f"so a pool of fewer than {count} threads is full. If there is no such pool, look for "
            "a wait that nothing ends."
        )


def _count(history: History, node: int) -> int:
    of_clients = sum(invoke.node == node for _, invoke in history.open_calls)
    return of_clients + sum(send.to == node for send in history.unanswered_requests)


def _describe(history: History, node: int) -> str:
    callers: defaultdict[str, set[int]] = defaultdict(set)
    awaited = set()
    for send in history.unanswered_requests:
        if send.to == node:
            callers[send.type].add(send.node)
        if send.node == node:
            awaited.add(send.to)
    of_clients = {invoke.rpc for _, invoke in history.open_calls if invoke.node == node}
    calls = [f"{rpc} from a client" for rpc in sorted(of_clients)]
    calls += [f"{rpc} from {name_nodes(sorted(nodes))}" for rpc, nodes in callers.items()]
    waits = f"has no reply from {name_nodes(sorted(awaited))}" if awaited else "waits for no peer"
    return f"{waits}, and has not answered {'; '.join(calls)}"
