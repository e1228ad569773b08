"""The protocol steps that a run took, as triggers that would fire at each of them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from partita.model.choices import Stream
from partita.model.faults import Step, Trigger
from partita.model.trace import Deliver, Event, Inject, Report, Return, Send, Write


def aim(events: Sequence[Event], choices: Stream) -> Trigger | None:
    """A step after the last crash or restart.

    Every kind of step is as likely as any other, however rare it is, and the first few of a kind
    are likelier than the rest: they are the ones that the fault set off.
    """
    since_fault: dict[tuple[Step, str], list[Trigger]] = {}
    for step in _steps(events):
        if step:
            since_fault.setdefault((step.step, step.name), []).append(step)
        elif choices.chance(0.8):
            since_fault.clear()
    if not since_fault:
        return None
    of_one_kind = choices.pick(list(since_fault.values()))
    return choices.pick(of_one_kind[: choices.pick([1, 3, 10, len(of_one_kind)])])


def _steps(events: Sequence[Event]) -> Iterator[Trigger | None]:
    """None stands for a crash or a restart."""
    counts: Counter[tuple[int, Step, str]] = Counter()
    types: dict[int, str] = {}
    for event in events:
        taken: list[tuple[int, Step, str]] = []
        if isinstance(event, Send):
            types[event.message] = event.type
            taken = [(event.node, "sends", event.type)]
        elif isinstance(event, Deliver):
            taken = [(event.node, "receives", types.get(event.message, ""))]
        elif isinstance(event, Report):
            taken = [(event.node, "reports", event.type)]
        elif isinstance(event, Return):
            taken = [(event.node, "returns", event.rpc)]
        elif isinstance(event, Write):
            taken = [(event.node, "writes", key) for key in event.keys]
        elif isinstance(event, Inject) and event.fault.kind in ("crash", "restart"):
            yield None
        for key in taken:
            counts[key] += 1
            yield Trigger(*key, counts[key])
