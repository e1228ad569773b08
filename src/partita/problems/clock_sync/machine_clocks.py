"""Reads from a trace what the machines' own clocks did, and when the machines were up."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from math import inf, isnan
from operator import attrgetter
from typing import Any

from partita.kit import Clock, History, Injected, Returned, group_by, in_order, last_before
from partita.kit.trace import Epoch


class _ClockSettings:
    """The successive settings of one clock, with how far it had wandered before each."""

    def __init__(self, clock: Clock) -> None:
        self.clocks = [clock]
        self.times = [-inf]
        self._wandered_s = [0.0]

    def add(self, clock: Clock) -> None:
        time = clock.since_s
        step_s = abs(clock.read(time) - self.clocks[-1].read(time))
        self._wandered_s.append(self.wandered_s(len(self.clocks) - 1, time) + step_s)
        self.clocks.append(clock)
        self.times.append(time)

    def wandered_s(self, index: int, time: float) -> float:
        """Returns the sum of all drift and steps up to a time under the setting at `index`."""
        clock = self.clocks[index]
        return self._wandered_s[index] + abs(clock.drift) * (time - clock.since_s)


class MachineClocks:
    """The clocks that the nodes read, before any correction by the algorithm."""

    def __init__(self, history: History) -> None:
        self.knows_true_time = history.from_boot
        """False for a load in which the first node was never read."""
        self._epoch = next((epoch for _, epoch in history.all(Epoch)), Epoch(0, 0))
        self._settings = defaultdict[int, _ClockSettings](lambda: _ClockSettings(Clock()))
        moves = history.faults("crash", "restart", "pause", "resume")
        self._stops_and_starts = group_by(moves, attrgetter("node"))
        self._boot_lags_s: dict[int, float] = {}
        if not history.from_boot:
            self._calibrate(history)
        self._read_clock_faults(history)
        self._read_boot_lags(history)

    def _calibrate(self, history: History) -> None:
        """Takes the first node's first reading for true time, since a load sees no Epoch."""
        for read in history.returns("Read"):
            if read.node == history.nodes[0]:
                half_s = read.took_s / 2
                self._epoch = Epoch(0, read.response.seconds - (read.time - half_s))
                self._boot_lags_s[read.node] = half_s
                self.knows_true_time = True
                return

    def _read_clock_faults(self, history: History) -> None:
        first_call_at = min((call.at for call in history.calls()), default=inf)
        for injected in history.faults("clock"):
            if injected.node and injected.fault.clock:
                clock = replace(injected.fault.clock, since_s=injected.time)
                if injected.at < first_call_at:  # The node boots with this clock.
                    self._settings[injected.node] = _ClockSettings(clock)
                else:
                    self._settings[injected.node].add(clock)

    def _read_boot_lags(self, history: History) -> None:
        booted_s = dict.fromkeys(history.nodes if history.from_boot else (), 0.0)
        records: list[Injected | Returned[Any, Any]] = in_order(
            history.faults("restart"), history.returns()
        )
        for record in records:
            if isinstance(record, Injected):
                booted_s[record.node] = record.time
            elif record.node in booted_s:
                lag_s = record.time - booted_s.pop(record.node)
                self._boot_lags_s[record.node] = max(lag_s, self.boot_lag_s(record.node))

    def run_duration(self, seconds: float) -> float:
        """Converts a duration that a node gave into the run's seconds."""
        return inf if isnan(seconds) else seconds / self._epoch.rate

    def run_time(self, seconds: float) -> float:
        """Converts a time that a node gave into a time of the run."""
        return self.run_duration(seconds - self._epoch.seconds)

    def error_s(self, node: int, time: float) -> float:
        """Returns how far the machine's clock was ahead of true time."""
        settings = self._settings[node]
        return settings.clocks[bisect_right(settings.times, time) - 1].read(time) - time

    def wander_s(self, node: int, since_s: float, until_s: float) -> float:
        """Returns the most by which drift and faults changed the clock's error in this time."""
        settings = self._settings[node]
        first, last = bisect_left(settings.times, since_s), bisect_right(settings.times, until_s)
        return settings.wandered_s(last - 1, until_s) - settings.wandered_s(first - 1, since_s)

    def was_set(self, node: int, since_s: float, until_s: float) -> bool:
        """Returns True if a fault set the clock in this time."""
        times = self._settings[node].times
        return bisect_left(times, since_s) < bisect_right(times, until_s)

    def boot_lag_s(self, node: int) -> float:
        """Returns how late a real node's clock may have started, on hearing of its own boot."""
        return self._boot_lags_s.get(node, 0)

    def was_running(self, node: int, first_at: int, last_at: int) -> bool:
        """Returns True if the node was neither down nor paused anywhere between two positions."""
        faults = self._stops_and_starts[node]
        latest = last_before(faults, first_at)
        if latest is not last_before(faults, last_at):
            return False
        return not latest or latest.kind in ("restart", "resume")
