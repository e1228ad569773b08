"""Counts what passes through the hub in one run. Every message comes by here, so it stays cheap."""

from bisect import bisect_left
from collections import Counter, defaultdict

from partita.cluster.wire import Traffic
from partita.engine.fabric import Fabric
from partita.model.faults import Fault
from partita.model.metrics import BoundedNames
from partita.model.trace import Deliver, Drop, Event, Failure, Inject, Send

DELAY_BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0)


class Meter:
    """The message and fault counts of one run.

    Like a node's own, they leave out what it sends to itself.
    """

    def __init__(self) -> None:
        self.injected: Counter[str] = Counter()
        self.failures: Counter[int] = Counter()
        self.delays = [0] * (len(DELAY_BOUNDS_S) + 1)
        self.total_delay_s = 0.0
        self._sent: defaultdict[int, int] = defaultdict(int)
        self._received: defaultdict[int, int] = defaultdict(int)
        self._types: defaultdict[str, int] = defaultdict(int)
        self._names = BoundedNames()
        self._dropped: Counter[str] = Counter()
        self._in_flight: dict[int, Send] = {}
        self._clocks: dict[int, Fault] = {}

    def hear(self, event: Event) -> None:
        if isinstance(event, Send):
            self._in_flight[event.message] = event
            if event.node != event.to:
                self._sent[event.node] += 1
                self._types[self._names.of(event.type)] += 1
        elif isinstance(event, Deliver):
            if (send := self._in_flight.pop(event.message, None)) is None:
                self._received[event.node] += 1  # A duplicate.
            elif send.node != send.to:
                self._received[event.node] += 1
                self.total_delay_s += (delay_s := event.time - send.time)
                self.delays[bisect_left(DELAY_BOUNDS_S, delay_s)] += 1
        elif isinstance(event, Drop):
            send = self._in_flight.pop(event.message, None)
            if send is None or send.node != send.to:
                self._dropped[event.reason] += 1
        elif isinstance(event, Inject):
            self.injected[event.fault.kind] += 1
            if event.fault.clock and event.fault.node:
                self._clocks[event.fault.node] = event.fault
        elif isinstance(event, Failure):
            self.failures[event.node] += 1

    def faults(self, fabric: Fabric) -> tuple[Fault, ...]:
        """Returns the faults that hold now, on nodes and on the network."""
        states = {n: each.state for n, each in sorted(fabric.incarnations.items()) if not each.over}
        return (
            *(active.fault for active in (*fabric.links.faults, *fabric.traitors.faults)),
            *(Fault("crash", node) for node, state in states.items() if state == "crashed"),
            *(Fault("pause", node) for node, state in states.items() if state == "paused"),
            *(fault for fault in self._clocks.values() if not fault.mends),
        )

    def traffic(self, fabric: Fabric) -> Traffic:
        links = Counter((s.node, s.to) for s in self._in_flight.values() if s.node != s.to)
        held = sum(
            count
            for (source, target), count in links.items()
            if fabric.incarnations[target].state == "paused"
            or fabric.links.between(source, target).cuts
        )
        return Traffic(
            sent=dict(self._sent),
            received=dict(self._received),
            types=dict(self._types),
            dropped=dict(self._dropped),
            open_calls={node: len(each.calls) for node, each in fabric.incarnations.items()},
            in_flight=links.total() - held,
            held=held,
        )
