"""What a report draws of a ring, and what a sweep measures."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Literal

from partita.kit import History, parse
from partita.kit.figures import Edge, Figure, Phase
from partita.kit.trace import Inject, Report
from partita.problems.dht.calls import calls_of
from partita.problems.dht.story import story_of
from partita.v1.dht.dht_pb2 import Joined, Table

_MOST_WITH_FINGERS = 64
_STYLES: dict[str, Literal["thin", "dashed"]] = {"successor": "thin", "finger": "dashed"}


def figures(history: History) -> Iterator[Figure]:
    yield from _pointers(history)
    for call in calls_of(history).values():
        node, rpc = call.invoke.node, call.invoke.rpc
        for before, (at, to) in zip(call.path, call.hops, strict=False):
            yield Edge(at, call.ended_at, before, to, "lookup", "strong")
        if rpc in ("Join", "Leave"):
            yield Phase(call.at, node, "joining" if rpc == "Join" else "leaving", strong=True)
            if call.ended_at is not None and call.response is not None:
                member = rpc == "Join" and call.answer(Joined).ok
                yield Phase(call.ended_at, node, "" if member else "outside")


def _pointers(history: History) -> Iterator[Edge]:
    """On a large ring, fingers would hide all else."""
    with_fingers = len(history.scenario.nodes) <= _MOST_WITH_FINGERS
    drawn: defaultdict[int, dict[tuple[int, str], int]] = defaultdict(dict)
    for position, event in history.merged(Report, Inject):
        if isinstance(event, Report) and event.type == "Table":
            node, table = event.node, parse(Table, event.data)
            texts = dict.fromkeys(table.fingers[:32] if with_fingers else (), "finger")
            texts |= dict.fromkeys(table.successors[:1], "successor")
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            node, texts = event.fault.node or 0, {}
        else:
            continue
        old = drawn[node]
        drawn[node] = {line: old.pop(line, position) for line in texts.items() if line[0] != node}
        for (to, text), since in old.items():
            yield Edge(since, position, node, to, text, _STYLES[text])
    for node, lines in drawn.items():
        for (to, text), since in lines.items():
            yield Edge(since, None, node, to, text, _STYLES[text])


def measures(history: History) -> dict[str, float]:
    """A search whose own node crashed is left out. One that never returned has failed."""
    if history.scenario.own_protocol:
        return {}  # These all come from Chord's messages and reports.
    calls, story = calls_of(history).values(), story_of(history)
    returned = [call for call in calls if call.response is not None]
    unended = [call for call in calls if call.ended_at is None]
    searches = [call for call in (*returned, *unended) if call.invoke.rpc == "Get"]
    samples: dict[str, list[float]] = {
        "hops per lookup": [len(call.hops) for call in returned if call.ticket],
        "messages per search": [call.messages for call in searches],
        "searches that succeed (%)": [100 * (call.invoke.call in story.found) for call in searches],
        "messages per join": [call.messages for call in returned if call.invoke.rpc == "Join"],
        "time to heal (s)": [] if story.healing_s is None else [story.healing_s],
    }
    return {name: fmean(values) for name, values in samples.items() if values}
