"""What reports and sweeps show of a logical clock."""

from collections.abc import Callable, Iterator

from partita.kit import History
from partita.kit.figures import Caption
from partita.problems.logical_time.timeline import timeline


def captions(history: History, stamp: Callable[[int], str]) -> Iterator[Caption]:
    """Each event's name and stamp. A receipt has a name of its own only in a script."""
    names = {line.key: line.event for line in history.scenario.workload.script or ()}
    for position, event in timeline(history).events.items():
        name = names.get((event.node, event.name), "" if event.post else event.name)
        yield Caption(position, f"{name}: {stamp(position)}" if name else stamp(position))


def note_size(history: History, integers: Callable[[bytes], int]) -> dict[str, float]:
    sizes = [integers(send.data) for _, send in history.peer_sends]
    return {"integers per message": sum(sizes) / len(sizes)} if sizes else {}
