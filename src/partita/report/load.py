"""What `load` prints."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from partita.engine.history import History
from partita.engine.judge import blamed
from partita.engine.spec import Algorithm, Problem
from partita.model.trace import Abort, Failure, Invoke, Return
from partita.model.units import name_nodes, plural
from partita.model.verdict import Violation
from partita.report.text import printable


def load_data(algorithm: Algorithm, history: History) -> dict[str, Any]:
    invoked = {invoke.call: invoke.time for _, invoke in history.all(Invoke)}
    waits: dict[str, list[float]] = {}
    for _, event in history.all(Return):
        if event.call in invoked:
            waits.setdefault(event.rpc, []).append(event.time - invoked[event.call])
    promised = algorithm.judged_by(history.scenario)
    judged = [each for each in promised if not (each.from_boot or each.at_end)]
    violations = [
        *(blamed(*pair) for pair in history.all(Failure)[:1]),
        *filter(None, (each.violation(history) for each in judged)),
    ]
    retried = _requests_data(algorithm.problem, history)
    if retried and not retried["operations"]:
        message = "no request was answered; `partita status` shows any fault"
        violations.append(Violation("liveness", message))
    elif not retried and (stuck := sorted({invoke.node for _, invoke in history.open_calls})):
        message = f"calls are still open at {name_nodes(stuck)}; `partita status` shows any fault"
        violations.append(Violation("liveness", message))
    return {
        "operations": len(history.all(Return)),
        "refused": len(history.all(Abort)),
        "messages": len(history.peer_sends),
        "calls": {
            rpc: {"count": len(times), "median": median(times), "longest": max(times)}
            for rpc, times in waits.items()
        },
        "violations": [{"property": v.property, "message": v.message} for v in violations],
        "not_judged": [each.name for each in promised if each not in judged],
        "undecided": algorithm.problem.stranded(history),
        **retried,
    }


def _requests_data(problem: Problem, history: History) -> dict[str, Any]:
    if not problem.requests:
        return {}
    spans = problem.requests(history)
    waits = [ended - began for began, ended in spans if ended is not None]
    return {
        "operations": len(waits),
        "unanswered": len(spans) - len(waits),
        "longest_wait": max(waits, default=0),
    }


def load_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    refused = f", {data['refused']:,} met a crashed node" if data["refused"] else ""
    returned, messages = plural(data["operations"], "call"), plural(data["messages"], "message")
    if "unanswered" in data:
        yield (
            f"{plural(data['operations'], 'request')} answered, the slowest in "
            f"{data['longest_wait']:.2f}s, and {data['unanswered']:,} not; {messages}"
        )
    else:
        yield f"{returned} returned{refused}; {messages}"
    for rpc, calls in data["calls"].items():
        times = f"median {calls['median'] * 1e3:.1f}ms, longest {calls['longest'] * 1e3:.1f}ms"
        yield f"  {rpc}: {calls['count']:,}, {times}"
    for violation in data["violations"]:
        yield Text(printable(f"✗ {violation['property']}: {violation['message']}"), "red")
    if data["not_judged"]:
        yield Text(f"Only a whole run shows {', '.join(data['not_judged'])}.", "dim")
    if data["undecided"]:
        yield Text(f"? inconclusive: {data['undecided']}", "yellow")
