"""What a report shows of a lock: who waits, and who holds it."""

from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Phase
from partita.kit.trace import Abort, Invoke, Return


def phases(history: History) -> Iterator[Phase]:
    for position, event in history.merged(Invoke, Return, Abort):
        if isinstance(event, Invoke):
            yield Phase(position, event.node, "waits" if event.rpc == "Acquire" else "")
        elif isinstance(event, Return) and event.rpc == "Acquire":
            yield Phase(position, event.node, "holds the lock", strong=True)
        elif isinstance(event, Abort):
            yield Phase(position, event.node)
