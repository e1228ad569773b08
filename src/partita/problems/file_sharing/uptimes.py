"""Tells when each node was up, and when the run kept to the model, so that timeouts held."""

from dataclasses import replace
from functools import cached_property
from math import inf

from partita.kit import History, Injected, per_history
from partita.kit.quiet import Quiet
from partita.kit.trace import RATE_FAULTS
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.settings import settings_of

_HOLDING = ("pause", "cut", "partition")


class Uptimes:
    """The history's uptimes, without the moment for which a latecomer seems up at the start."""

    def __init__(self, history: History) -> None:
        self.latecomers = layout_of(history.scenario).latecomers if history.from_boot else ()
        """In a cluster that stays up, all nodes start at once."""
        self._by_node = {
            node: [each for each in uptimes if each.at > 0 or node not in self.latecomers]
            for node, uptimes in history.uptimes.items()
        }
        crashes = (self.crash_after(node, -1) for node in history.nodes)
        self.first_crash_at = min(
            (at for at in crashes if at is not None), default=len(history.events) - 1
        )
        """If no node crashed, this is the run's end."""

    def boots(self, node: int) -> list[int]:
        """Returns the position at which each of the node's boots began."""
        return [each.at for each in self._by_node.get(node, ())]

    def is_up(self, node: int, since: int, until: int | None = None) -> bool:
        """Returns True if the node was up at one position, or all the way to another."""
        last = until or since
        return any(u.at <= since and last < u.crashed_at for u in self._by_node.get(node, ()))

    def crash_after(self, node: int, position: int) -> int | None:
        """Returns the position of the node's next crash, if it has one."""
        crashes = (each.crashed_at for each in self._by_node.get(node, ()))
        return next((int(at) for at in crashes if position < at < inf), None)


uptimes_of = per_history(Uptimes)


class _Timeliness:
    def __init__(self, history: History) -> None:
        self._history = history
        scenario = history.scenario
        self._timeout_s: float = history.params["timeout"]
        model = settings_of(scenario).model
        self._network_is_timely = not model.departures(replace(scenario, faults=()))
        self._departed_at = len(history.events)
        """The position of the first fault that the model leaves out."""
        held_s = 0.0
        for injected in history.faults():
            if injected.kind in _HOLDING:
                held_s += injected.fault.lasts_s or inf
            if not self._is_harmless(injected, held_s):
                self._departed_at = injected.at
                break

    def _is_harmless(self, injected: Injected, held_s: float) -> bool:
        """Returns True if the model allows the fault, after pauses and cuts of `held_s` in all."""
        fault, uptimes = injected.fault, uptimes_of(self._history)
        if fault.kind == "restart":  # That is how a latecomer first starts.
            is_first_boot = uptimes.boots(injected.node)[:1] == [injected.at]
            return is_first_boot and injected.node in uptimes.latecomers
        if fault.delay:
            return 2 * max(fault.delay) < self._timeout_s
        if fault.kind in _HOLDING:  # Short ones only make a round trip somewhat longer.
            return held_s + 2 * self._history.scenario.longest_delay_s < self._timeout_s / 2
        if fault.kind in RATE_FAULTS:
            return not fault.rate
        return fault.kind in ("crash", "clock", "heal", "resume")

    def between(self, since: int, until: int) -> bool:
        if not self._network_is_timely:
            return False
        events = self._history.events
        return until < self._departed_at or (
            since > self._departed_at
            and self._quiet.between(events[since].time, events[until].time)
        )

    @cached_property
    def _quiet(self) -> Quiet:
        return Quiet(self._history, self._timeout_s / 2)


_timeliness_of = per_history(_Timeliness)


def is_timely(history: History, since: int = 0, until: int | None = None) -> bool:
    """Returns True if the run kept to the model between two positions, so silence meant a crash.

    By default the stretch is the whole run.
    """
    last = len(history.events) - 1 if until is None else until
    return _timeliness_of(history).between(since, last)


def inside_the_model(history: History) -> str | None:
    """The need of a property that rests on timeouts from boot to the end."""
    return None if is_timely(history) else "the run left the model"
