"""Client calls that never returned, and what their nodes were doing."""

from partita.engine.history import History
from partita.engine.spec import Finding
from partita.model.trace import Deliver, Waiting

_NAMED = 4


def unfinished_calls(history: History) -> Finding | None:
    stuck = [pair for pair in history.open_calls if pair[1].node in history.running]
    if not stuck:
        return None
    waits = {event.call: event.where for _, event in history.all(Waiting)}
    heard = {event.node: history.sends.get(event.message) for _, event in history.all(Deliver)}
    parts = []
    for _, invoke in stuck[:_NAMED]:
        place = f"it waits at {waits[invoke.call]} and " if invoke.call in waits else "it "
        last = heard.get(invoke.node)
        news = f"last heard {last.type} from node {last.node}" if last else "has heard nothing"
        parts.append(f"{invoke.rpc} at node {invoke.node} never returned: {place}{news}")
    if len(stuck) > _NAMED:
        parts.append(f"{len(stuck) - _NAMED} more wait too")
    return Finding("; ".join(parts), tuple(position for position, _ in stuck))
