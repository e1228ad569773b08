"""Shows a logical clock's stamps in reports, and the size of its messages in sweeps."""

from collections.abc import Callable, Iterator

from partita.kit import History
from partita.kit.figures import Caption
from partita.problems.logical_time.timeline import timeline_of


def stamp_captions(history: History, stamp_at: Callable[[int], str]) -> Iterator[Caption]:
    """Yields each event's name and stamp. A receipt has a name of its own only in a script."""
    names = {line.key: line.event for line in history.scenario.workload.script or ()}
    for at, event in timeline_of(history).reported.items():
        name = names.get((event.node, event.name), "" if event.send else event.name)
        yield Caption(at, f"{name}: {stamp_at(at)}" if name else stamp_at(at))


def mean_note_size(history: History, count_integers: Callable[[bytes], int]) -> dict[str, float]:
    sizes = [count_integers(send.data) for _, send in history.peer_sends]
    return {"integers per message": sum(sizes) / len(sizes)} if sizes else {}
