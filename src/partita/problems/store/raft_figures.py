"""Each node's part in each term, for reports and sweeps."""

from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Figure, Phase, Reading
from partita.problems.store.raft_elections import leaders_of
from partita.problems.store.raft_trace import steps_of

_PARTS = {"AppendEntries": "leads term {}", "RequestVote": "stands in term {}"}


def figures(history: History) -> Iterator[Figure]:
    shown: dict[int, tuple[int, str]] = {}
    for at, node, verb, type, message, _ in steps_of(history):
        if verb == "crashes":
            shown.pop(node, None)
        elif type == "Applied":
            yield Reading("Applied (index)", f"node {node}", history.events[at].time, message.index)
        elif verb == "sends":
            term, before = shown.get(node, (0, ""))
            follows = message.term > term or (type == "AppendReply" and message.success)
            text = _PARTS.get(type, "" if follows else before).format(message.term)
            shown[node] = max(term, message.term), text
            if text != before:
                yield Phase(at, node, text, strong=type == "AppendEntries")


def measures(history: History) -> dict[str, float]:
    return {"leaders": len(leaders_of(history))}
