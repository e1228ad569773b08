"""What the machines' own clocks did in a run, and when the machines were up."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from math import inf, isnan

from partita.kit import Clock, History, parse
from partita.kit.trace import NODE_MOVES, Epoch, Inject, Invoke, Return
from partita.v1.clock_sync.clock_sync_pb2 import ReadResult


class _Course:
    """One clock's settings, and how far it had wandered before each."""

    def __init__(self, clock: Clock) -> None:
        self.clocks, self.times, self._totals = [clock], [-inf], [0.0]

    def set(self, clock: Clock) -> None:
        time = clock.since_s
        step_s = abs(clock.read(time) - self.clocks[-1].read(time))
        self._totals.append(self.total(len(self.clocks) - 1, time) + step_s)
        self.clocks.append(clock)
        self.times.append(time)

    def total(self, index: int, time: float) -> float:
        clock = self.clocks[index]
        return self._totals[index] + abs(clock.drift) * (time - clock.since_s)


class Machines:
    def __init__(self, history: History) -> None:
        self._epoch = next((epoch for _, epoch in history.all(Epoch)), Epoch(0, 0))
        self._courses: defaultdict[int, _Course] = defaultdict(lambda: _Course(Clock()))
        self._moves: defaultdict[int, list[tuple[int, bool]]] = defaultdict(list)
        self._lags: dict[int, float] = {}
        self.calibrated = history.from_boot
        """True time is known, so that readings can be held against it."""
        booted_s = dict.fromkeys(history.scenario.nodes if history.from_boot else (), 0.0)
        if not history.from_boot:
            self._calibrate(history)
        called = False
        for at, event in history.merged(Inject, Invoke, Return):
            if isinstance(event, Invoke):
                called = True
            elif isinstance(event, Return) and event.node in booted_s:
                lag_s = event.time - booted_s.pop(event.node)
                self._lags[event.node] = max(lag_s, self.lag(event.node))
            elif isinstance(event, Inject) and (node := (fault := event.fault).node):
                if fault.clock and called:
                    self._courses[node].set(replace(fault.clock, since_s=event.time))
                elif fault.clock:
                    self._courses[node] = _Course(replace(fault.clock, since_s=event.time))
                elif fault.kind in NODE_MOVES:
                    self._moves[node].append((at, NODE_MOVES[fault.kind][1] == "running"))
                    if fault.kind == "restart":
                        booted_s[node] = event.time

    def _calibrate(self, history: History) -> None:
        """A load sees no Epoch, so the first node's first reading stands for true time."""
        first = history.scenario.nodes[0]
        for reply, took_s in history.latencies:
            if reply.node == first and reply.rpc == "Read":
                true_s = reply.time - took_s / 2
                self._epoch = Epoch(0, parse(ReadResult, reply.data).seconds - true_s)
                self._lags[first], self.calibrated = took_s / 2, True
                return

    def duration(self, seconds: float) -> float:
        """One that a node gave, in the run's seconds."""
        return inf if isnan(seconds) else seconds / self._epoch.rate

    def time(self, seconds: float) -> float:
        """One that a node gave, as a time of the run."""
        return self.duration(seconds - self._epoch.seconds)

    def error(self, node: int, time: float) -> float:
        course = self._courses[node]
        return course.clocks[bisect_right(course.times, time) - 1].read(time) - time

    def wander(self, node: int, since_s: float, until_s: float) -> float:
        """The most that the clock's error changed by in between, through drift and faults."""
        course = self._courses[node]
        first, last = bisect_left(course.times, since_s), bisect_right(course.times, until_s)
        return course.total(last - 1, until_s) - course.total(first - 1, since_s)

    def set_by(self, node: int, since_s: float, until_s: float) -> float:
        """The same if a fault set the clock in between, and else 0."""
        times = self._courses[node].times
        was_set = bisect_left(times, since_s) < bisect_right(times, until_s)
        return self.wander(node, since_s, until_s) if was_set else 0

    def lag(self, node: int) -> float:
        """A real node's clock starts when word of its start reaches it: up to this much late."""
        return self._lags.get(node, 0)

    def ran(self, node: int, first_at: int, last_at: int) -> bool:
        """It was neither down nor paused anywhere between these two positions."""
        moves = self._moves[node]
        before = bisect_left(moves, (first_at, False))
        return before == bisect_left(moves, (last_at, False)) and (
            not before or moves[before - 1][1]
        )
