"""What reports and sweeps show of view changes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase
from partita.kit.trace import Send
from partita.problems.multicast.dynamic_calls import requests
from partita.problems.multicast.views import Stay, view_phases, views


def _flushes(history: History) -> dict[Stay, int]:
    """Where its node first answered a Flush."""
    answers, found = defaultdict(list), {}
    for position, send in history.all(Send):
        if send.type == "Flushed":
            answers[send.node].append(position)
    for member, stays in views(history).of.items():
        own = answers[member.node]
        ends = [*(stay.at for stay in stays[1:]), len(history.events)]
        for stay, end in zip(stays, ends, strict=False):
            if (index := bisect_left(own, stay.at)) < bisect_left(own, end):
                found[stay] = own[index]
    return found


def _stops(history: History) -> Iterator[Phase]:
    """Where a node's suspicions left it no majority of its last view."""
    for stay in (stays[-1] for stays in views(history).of.values() if stays):
        known = requests(history).known[stay.node]
        lost = sorted(at for node, at in known.items() if node in stay.members)
        for at in lost[(len(stay.members) - 1) // 2 :][:1]:
            yield Phase(max(at, stay.at), stay.node, "no majority")


def _exits(history: History) -> Iterator[Phase]:
    """Where the group first went on without a node that had asked to leave."""
    for old, new in pairwise(views(history).sequence.values()):
        for node in sorted((old.members - new.members) & requests(history).leaves.keys()):
            yield Phase(new.at, node)


def figures(history: History) -> Iterator[Figure]:
    flushing = (Phase(at, stay.node, "flushing") for stay, at in _flushes(history).items())
    phases = [*view_phases(history), *flushing, *_stops(history), *_exits(history)]
    yield from sorted(phases, key=lambda phase: phase.at)
    for stay in views(history).stays:
        yield Caption(stay.at, f"view {stay.number}")


def measures(history: History) -> dict[str, float]:
    """A node is blocked from its first answer to a Flush until its next view."""
    book, flushes, events = views(history), _flushes(history), history.events
    blocked_s = [
        events[new.at].time - events[flushes[old]].time
        for stays in book.of.values()
        for old, new in pairwise(stays)
        if old in flushes
    ]
    blocked = {"blocked in a flush (ms)": 1000 * fmean(blocked_s)} if blocked_s else {}
    return {"views": len(book.sequence), **blocked}
