"""Shows view changes in reports and sweeps."""

from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from statistics import fmean

from partita.kit import History, group_by, in_order, last_before
from partita.kit.figures import Caption, Figure, Phase
from partita.problems.multicast.views import InstalledView, membership_calls, view_phases, views_of
from partita.v1.multicast.virtual_synchrony_pb2 import Flushed


def _flush_starts(history: History) -> dict[InstalledView, int]:
    """Returns, for each view, the position at which its node first answered a Flush."""
    answers_by_node = group_by(history.sends(Flushed), attrgetter("node"))
    starts: dict[InstalledView, int] = {}
    for member, own in views_of(history).by_member.items():
        for answer in answers_by_node[member.node]:
            if view := last_before(own, answer.at):
                starts.setdefault(view, answer.at)
    return starts


def _minority_phases(history: History) -> Iterator[Phase]:
    """Marks where a node's suspicions left it no majority of its last view."""
    for view in (own[-1] for own in views_of(history).by_member.values() if own):
        suspicions = membership_calls(history).suspicions[view.node]
        positions = sorted(at for node, at in suspicions.items() if node in view.members)
        bearable = max(0, (len(view.members) - 1) // 2)
        if len(positions) > bearable:
            yield Phase(max(positions[bearable], view.at), view.node, "no majority")


def _exit_phases(history: History) -> Iterator[Phase]:
    """Marks where the group first went on without a node that had asked to leave."""
    for old, new in pairwise(views_of(history).sequence.values()):
        for node in sorted((old.members - new.members) & membership_calls(history).leaves.keys()):
            yield Phase(new.at, node)


def figures(history: History) -> Iterator[Figure]:
    flushes = (Phase(at, view.node, "flushing") for view, at in _flush_starts(history).items())
    yield from in_order(
        view_phases(history), flushes, _minority_phases(history), _exit_phases(history)
    )
    for view in views_of(history).installed:
        yield Caption(view.at, f"view {view.number}")


def measures(history: History) -> dict[str, float]:
    """Returns the number of views, and the mean time from an answer to a Flush to the next view."""
    views, starts = views_of(history), _flush_starts(history)
    blocked_s = [
        history.events[new.at].time - history.events[starts[old]].time
        for own in views.by_member.values()
        for old, new in pairwise(own)
        if old in starts
    ]
    blocked = {"blocked in a flush (ms)": 1000 * fmean(blocked_s)} if blocked_s else {}
    return {"views": len(views.sequence), **blocked}
